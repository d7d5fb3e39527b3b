"""The loop's statistical targets, over many seeds.

A plain `Filter` with default settings and the real clock is fed 250 messages at a time. After each
batch the queue is answered and `retrain()` is called. Scores are for the first-seen messages of
the second half of the stream.
"""

import argparse
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from random import Random

import numpy as np

from spamloop import Config, Filter, Message
from spamloop.datasets.corpus import load_collection
from spamloop.report.truth import Scores
from spamloop.simulate.replay import IN_MEMORY, Replay
from spamloop.simulate.scenario import load_scenario
from spamloop.simulate.scoring import Result, Scorecard
from spamloop.simulate.traffic import Traffic, build_traffic

SCENARIOS = (
    *("calm", "stacked", "unicode", "padding", "careless"),
    *("balanced", "youtube", "smishing", "business"),
)
BATCH = 250
ALARM_DEADLINE = 600
SERIOUS_RECALL_LOSS = 0.2


@dataclass(frozen=True)
class LoopResult:
    live: Scores
    frozen: Scores
    error_cost: float
    frozen_cost: float
    no_filter_cost: float
    covered: tuple[bool, bool]
    widths: tuple[float, float]
    alarmed: bool
    # None unless the change cost the frozen model enough recall to call for an alarm.
    alarmed_in_time: bool | None


def feed(spam_filter: Filter, traffic: Traffic, error_rate: float, seed: int) -> list[Result]:
    rng, decisions = Random(seed), []
    spam_filter.train(traffic.seed_texts, traffic.seed_labels)
    for start in range(0, len(traffic.stream), BATCH):
        batch = enumerate(traffic.stream[start : start + BATCH], start)
        decisions += spam_filter.process([Message(one.text, str(row)) for row, one in batch])
        for item in spam_filter.queue():
            says_spam = (traffic.stream[int(item.id)].truth == "spam") != (
                rng.random() < error_rate
            )
            spam_filter.label(item.id, "spam" if says_spam else "ham")
        spam_filter.retrain()
    folders = {stored.id: stored.folder for stored in spam_filter.messages(limit=None)}
    return [Result(d.p_spam, d.route, d.model_version, folders[d.id]) for d in decisions]


def run(name: str, seed: int) -> LoopResult:
    config, scenario = Config(), load_scenario(name)
    traffic = build_traffic(scenario, load_collection(config), config, seed)
    total = len(traffic.stream)
    half = total // 2 + 1, total
    with Filter.open(IN_MEMORY) as spam_filter:
        fates = feed(spam_filter, traffic, scenario.reviewer.error_rate, seed)
        estimate, alarms = spam_filter.estimate(*half), spam_filter.overview().alarms
    live = Scorecard(traffic.stream, fates, config.costs)
    frozen_fates = Replay(scenario, traffic, seed, print).frozen(config)
    frozen = Scorecard(traffic.stream, frozen_fates, config.costs)

    truth = live.scores(*half, repeats=True)
    pairs = (
        (estimate.recall, truth.spam_blocked + truth.spam_held),
        (estimate.spam_rate, truth.spam_rate),
    )
    calm, in_time = scenario.phases[0].length or total, None
    if calm < total and any(arrival.attacked for arrival in traffic.stream):
        loss = frozen.scores(1, calm).spam_blocked - frozen.scores(calm + 1, total).spam_blocked
        if loss >= SERIOUS_RECALL_LOSS:
            # An alarm counts from the check that raised it, at the end of its batch.
            raised = (-(-alarm.message // BATCH) * BATCH for alarm in alarms)
            in_time = any(calm < message <= calm + ALARM_DEADLINE for message in raised)
    scores = live.scores(*half)
    return LoopResult(
        live=scores,
        frozen=frozen.scores(*half),
        error_cost=scores.cost,
        frozen_cost=frozen.scores(*half).cost,
        no_filter_cost=1000 * scores.spam_rate * config.costs.missed_spam,
        covered=tuple(figure.low <= true <= figure.high for figure, true in pairs),
        widths=tuple(figure.high - figure.low for figure, _ in pairs),
        alarmed=bool(alarms),
        alarmed_in_time=in_time,
    )


def row(name: str, results: Sequence[LoopResult]) -> str:
    def mean(figure):
        return np.mean([figure(result) for result in results], axis=0)

    timely = [r.alarmed_in_time for r in results if r.alarmed_in_time is not None]
    cells = (
        name,
        f"{mean(lambda r: r.live.spam_blocked):.1%} + {mean(lambda r: r.live.spam_held):.1%}",
        f"{mean(lambda r: r.frozen.spam_blocked):.1%}",
        f"{mean(lambda r: r.live.ham_blocked):.2%} / {mean(lambda r: r.frozen.ham_blocked):.2%}",
        f"{mean(lambda r: r.live.calibration_error):.3f}",
        "{:.0f} / {:.0f} / {:.0f}".format(
            *mean(lambda r: (r.error_cost, r.frozen_cost, r.no_filter_cost))
        ),
        "{:.0%}, {:.0%}".format(*mean(lambda r: r.covered)),
        "{:.2f}, {:.2f}".format(*mean(lambda r: r.widths)),
        f"{sum(r.alarmed for r in results)}/{len(results)}",
        f"{sum(timely)}/{len(timely)}" if timely else "",
    )
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=SCENARIOS)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0, help="tune on 1000 and above")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    if load_collection(Config()).is_builtin:
        raise SystemExit("This benchmark needs the real collection.")
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print(
        "| Scenario | Spam blocked + held | Frozen: blocked | Ham blocked: live / frozen "
        "| Calibration error | Error cost: live / frozen / no filter "
        "| Coverage: recall, spam rate | Interval widths | Runs with an alarm | Alarm in time |"
    )
    print("|---" * 10 + "|")
    with ProcessPoolExecutor(options.workers) as pool:
        for name in options.scenarios:
            print(row(name, list(pool.map(partial(run, name), seeds))), flush=True)


if __name__ == "__main__":
    main()
