"""One seed of a scenario: the same stream through every arm."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from spamloop.clock import ManualClock, SystemClock
from spamloop.config import Config
from spamloop.datasets.corpus import Corpus
from spamloop.filter import Filter
from spamloop.monitor.overview import Overview
from spamloop.records import Message
from spamloop.simulate.fair_start import fair_start
from spamloop.simulate.replay import IN_MEMORY, for_replay, replay
from spamloop.simulate.scenario import Scenario
from spamloop.simulate.scoring import Scorecard
from spamloop.simulate.spammer import ProbingSpammer
from spamloop.simulate.traffic import Traffic, build_traffic

LIVE, FROZEN, FROZEN_EIGHT = "live loop", "frozen model", "frozen 8 features"
# The other ways to choose what is reviewed, as changes to the settings.
STRATEGIES: dict[str, dict[str, Any]] = {
    "random review": {"review": {"audit_share": 1.0, "even_audit": True}},
    "band only": {"review": {"audit_share": 0.0}},
    "all labels": {"review": {"budget": 1.0, "audit_share": 1.0, "even_audit": True}},
}
NO_REVIEW = {"review": {"budget": 0.0, "allowance": 0}}
# The reviewer leaves this many messages before the end, so that the user finds a queue to work.
_UNATTENDED = 200


@dataclass(frozen=True, slots=True)
class SimulationRun:
    """`results` has the replay's table for each arm. `overview` is the live filter's view.
    `notice` says which starter was used, if not the packaged one."""

    scenario: Scenario
    config: Config
    traffic: Traffic
    results: dict[str, pl.DataFrame]
    overview: Overview
    notice: str | None

    def scorecard(self, arm: str) -> Scorecard:
        return Scorecard(self.results[arm], self.config.costs)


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
    config = for_replay(scenario.configure(config))
    strategies = STRATEGIES if compare else {}
    done = total = 0

    def advance(messages: int) -> None:
        nonlocal done
        on_progress(done := done + messages, total)

    for seed in range(config.seed, config.seed + seeds):
        traffic = build_traffic(scenario, corpus, config, seed)
        total = done + (config.seed + seeds - seed) * (1 + len(strategies)) * len(traffic.stream)
        player = Player(scenario, traffic, advance)
        address = database if seed == config.seed else IN_MEMORY
        yield _run(player, config.updated({"seed": seed}), address, strategies)


@dataclass(frozen=True, slots=True)
class Player:
    """Plays a scenario's traffic to one arm at a time."""

    scenario: Scenario
    traffic: Traffic
    on_progress: Callable[[int], None] = lambda messages: None

    @contextmanager
    def live(
        self, config: Config, database: str = IN_MEMORY, *, probed: bool = False
    ) -> Iterator[tuple[Filter, pl.DataFrame]]:
        """The filter after the stream, and the replay's table. Spammers may probe it."""
        stream, phases = self.traffic.stream, {one.name: one for one in self.scenario.phases}
        spammer = ProbingSpammer(self.traffic.innocent_texts, config.seed)
        away = [range(len(stream) - min(_UNATTENDED, len(stream) // 5), len(stream))]
        for phase in self.scenario.phases:
            if phase.reviewer_absent:
                rows = [row for row, one in enumerate(stream) if one.phase == phase.name]
                away.append(range(rows[0], rows[-1] + 1))

        def reaches_inbox(text: str) -> bool:
            return bool(spam_filter.probabilities([text])[0] < min(spam_filter.thresholds()))

        def probe(row: int, message: Message) -> Message:
            phase = phases[stream[row].phase]
            if not (probed and phase.probes and stream[row].attacked):
                return message
            text = spammer.write(self.traffic.originals[row], phase, reaches_inbox)
            return message._replace(text=text)

        with self._open(config, database) as (spam_filter, clock):
            options = {"away": away, "rewrite": probe, "on_progress": self.on_progress}
            yield spam_filter, self._replay(spam_filter, clock, **options)

    def frozen(self, config: Config) -> pl.DataFrame:
        """Never reviewed or retrained: every message goes by the two-way threshold."""
        with self._open(config.updated(NO_REVIEW), IN_MEMORY) as (spam_filter, clock):
            return self._replay(spam_filter, clock, frozen=True)

    @contextmanager
    def _open(self, config: Config, database: str) -> Iterator[tuple[Filter, ManualClock]]:
        duration = 3600 * len(self.traffic.stream) / self.scenario.messages_per_hour
        clock = clock_ending_now(config, duration)
        config, _ = fair_start(config, self.traffic.originals)
        with Filter.open(database, config=config, clock=clock) as spam_filter:
            spam_filter.train(self.traffic.seed_texts, self.traffic.seed_labels)
            yield spam_filter, clock

    def _replay(self, spam_filter: Filter, clock: ManualClock, **options: Any) -> pl.DataFrame:
        stream = self.traffic.stream
        table = replay(
            spam_filter,
            clock,
            [
                Message(one.text, f"m{number}", one.sender, account=one.account)
                for number, one in enumerate(stream, 1)
            ],
            [one.truth for one in stream],
            self.scenario.reviewer,
            per_hour=self.scenario.messages_per_hour,
            **options,
        )
        return table.with_columns(
            phase=pl.Series([one.phase for one in stream]),
            first_seen=pl.Series([one.first_seen for one in stream]),
            attacked=pl.Series([one.attacked for one in stream]),
        )


def _run(
    player: Player, config: Config, database: str, strategies: Mapping[str, Mapping[str, Any]]
) -> SimulationRun:
    config, notice = fair_start(config, player.traffic.originals)
    with player.live(config, database, probed=True) as (live, table):
        overview = live.overview()
    # The other arms get the texts that the probing spammer settled on.
    pairs = zip(player.traffic.stream, table["text"], strict=True)
    traffic = replace(player.traffic, stream=[one._replace(text=text) for one, text in pairs])
    player = replace(player, traffic=traffic)
    results = {
        LIVE: table,
        FROZEN: player.frozen(config),
        FROZEN_EIGHT: player.frozen(config.updated({"model": {"kind": "eight"}})),
    }
    for name, changes in strategies.items():
        with player.live(config.updated(changes)) as (_, table):
            results[name] = table
    return SimulationRun(player.scenario, config, traffic, results, overview, notice)


def clock_ending_now(config: Config, duration: float) -> ManualClock:
    """The run ends now, so that what it leaves in the queue is not overdue when it is served."""
    if config.schedule.cron:  # The hour would decide the retrainings, and so the result.
        return ManualClock()
    # Whole seconds add up exactly, so the run does not depend on when its clock starts.
    return ManualClock(float(int(SystemClock().now() - duration - config.hold_seconds)))
