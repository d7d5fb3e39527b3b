"""The loop's statistical targets, over many seeds.

Each scenario is played as `spamloop simulate` plays it. Scores are for the first-seen messages of
the second half of the stream.
"""

import argparse
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.corpora import CONFIG, collection
from spamloop.report.truth import Scores
from spamloop.simulate.run import Player
from spamloop.simulate.scenario import load_scenario
from spamloop.simulate.scoring import Scorecard
from spamloop.simulate.traffic import build_traffic

SCENARIOS = (
    *("calm", "stacked", "unicode", "padding", "careless"),
    *("balanced", "youtube", "smishing", "business"),
)
ALARM_DEADLINE = 600
SERIOUS_RECALL_LOSS = 0.2


@dataclass(frozen=True)
class LoopResult:
    live: Scores
    frozen: Scores
    cost: float
    frozen_cost: float
    no_filter_cost: float
    covered: tuple[bool, bool]
    widths: tuple[float, float]
    alarmed: bool
    # None unless the change cost the frozen model enough recall to call for an alarm.
    alarmed_in_time: bool | None


def run(name: str, seed: int) -> LoopResult:
    scenario = load_scenario(name)
    config = scenario.configure(CONFIG).updated({"seed": seed})
    traffic = build_traffic(scenario, collection(), config, seed)
    player, total = Player(scenario, traffic), len(traffic.stream)
    half = total // 2 + 1, total
    with player.live(config, probed=True) as (spam_filter, table):
        estimate, alarms = spam_filter.estimate(*half), spam_filter.overview().alarms
    live, frozen = Scorecard(table, config.costs), Scorecard(player.frozen(config), config.costs)

    truth = live.scores(*half, repeats=True)
    pairs = (
        (estimate.recall, truth.spam_blocked + truth.spam_held),
        (estimate.spam_rate, truth.spam_rate),
    )
    calm, in_time = scenario.phases[0].length or total, None
    if calm < total and any(arrival.attacked for arrival in traffic.stream):
        loss = frozen.scores(1, calm).spam_blocked - frozen.scores(calm + 1, total).spam_blocked
        if loss >= SERIOUS_RECALL_LOSS:
            in_time = any(calm < alarm.message <= calm + ALARM_DEADLINE for alarm in alarms)
    scores = live.scores(*half)
    return LoopResult(
        live=scores,
        frozen=frozen.scores(*half),
        cost=scores.cost,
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
            *mean(lambda r: (r.cost, r.frozen_cost, r.no_filter_cost))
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
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print(
        "| Scenario | Spam blocked + held | Frozen: blocked | Ham blocked: live / frozen "
        "| Calibration error | Cost: live / frozen / no filter "
        "| Coverage: recall, spam rate | Interval widths | Runs with an alarm | Alarm in time |"
    )
    print("|---" * 10 + "|")
    with ProcessPoolExecutor(options.workers) as pool:
        for name in options.scenarios:
            print(row(name, list(pool.map(partial(run, name), seeds))), flush=True)


if __name__ == "__main__":
    main()
