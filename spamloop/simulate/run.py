"""One seed of a scenario: the same stream through every arm."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from spamloop.clock import ManualClock, SystemClock
from spamloop.config import Config
from spamloop.datasets.corpus import Corpus
from spamloop.filter import Filter
from spamloop.monitor.overview import Overview
from spamloop.records import Status
from spamloop.simulate.replay import IN_MEMORY, Replay
from spamloop.simulate.scenario import Scenario
from spamloop.simulate.scoring import Result, Scorecard
from spamloop.simulate.traffic import Traffic, build_traffic

LIVE, FROZEN, FROZEN_EIGHT = "live loop", "frozen model", "frozen 8 features"
# The other ways to choose what is reviewed, as changes to the `review` settings.
STRATEGIES: dict[str, dict[str, Any]] = {
    "random review": {"audit_share": 1.0, "even_audit": True},
    "band only": {"audit_share": 0.0},
    "all labels": {"budget": 1.0, "audit_share": 1.0, "even_audit": True},
}


@dataclass(frozen=True, slots=True)
class SimulationRun:
    """`results` has an entry per message for each arm. `overview` is the live filter's view."""

    scenario: Scenario
    config: Config
    seed: int
    traffic: Traffic
    results: dict[str, list[Result]]
    overview: Overview
    status: Status

    def scorecard(self, arm: str) -> Scorecard:
        return Scorecard(self.traffic.stream, self.results[arm], self.config.costs)


def run_seeds(
    scenario: Scenario,
    corpus: Corpus,
    config: Config,
    seeds: int = 1,
    database: str = IN_MEMORY,
    compare: bool = False,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Iterator[SimulationRun]:
    """One run for each seed from `config.seed` on. Only the first is kept in `database`."""
    config = scenario.configure(config)
    strategies = STRATEGIES if compare else {}
    done = total = 0

    def advance(messages: int) -> None:
        nonlocal done
        done += messages
        on_progress(done, max(done, total))

    for seed in range(config.seed, config.seed + seeds):
        traffic = build_traffic(scenario, corpus, config, seed)
        total = done + (config.seed + seeds - seed) * (1 + len(strategies)) * len(traffic.stream)
        replay = Replay(scenario, traffic, seed, advance)
        address = database if seed == config.seed else IN_MEMORY
        yield _run(replay, config.updated({"seed": seed}), address, strategies)


def _run(
    replay: Replay, config: Config, database: str, strategies: Mapping[str, Mapping[str, Any]]
) -> SimulationRun:
    clock = _clock(config, replay.duration)
    with Filter.open(database, config=config, clock=clock) as live:
        replay, live_results = replay.live(live, clock, probed=True)
        overview, status = live.overview(), live.status()
    results = {
        LIVE: live_results,
        FROZEN: replay.frozen(config),
        FROZEN_EIGHT: replay.frozen(config.updated({"model": {"kind": "eight"}})),
    }
    for name, review in strategies.items():
        clock = _clock(config, replay.duration)
        with Filter.open(IN_MEMORY, config=config.updated({"review": review}), clock=clock) as arm:
            _, results[name] = replay.live(arm, clock)
    return SimulationRun(
        replay.scenario, config, replay.seed, replay.traffic, results, overview, status
    )


def _clock(config: Config, duration: int) -> ManualClock:
    """The run ends now, so that what it leaves in the queue is not overdue when it is served."""
    if config.schedule.cron:  # The hour would decide the retrainings, and so the result.
        return ManualClock()
    return ManualClock(float(int(SystemClock().now()) - duration))
