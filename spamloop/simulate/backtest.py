"""A real log through the production loop, on the log's own clock."""

import math
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from spamloop.clock import ManualClock
from spamloop.config import Config
from spamloop.errors import InputError, NoModelError
from spamloop.files import Log
from spamloop.filter import Filter
from spamloop.monitor.overview import Overview
from spamloop.records import Label, Message
from spamloop.simulate.fair_start import LOG_OVERLAP, fair_start
from spamloop.simulate.replay import IN_MEMORY, PER_HOUR, PROMPT_REVIEWER, for_replay, replay
from spamloop.simulate.reviewer import ReviewerSettings
from spamloop.simulate.run import FROZEN, LIVE, NO_REVIEW, STRATEGIES, clock_ending_now
from spamloop.storage import ledger, messages
from spamloop.storage.database import Database
from spamloop.storage.snapshot import snapshot

# With fewer labels there are no true figures, and so nothing to compare.
FEWEST_LABELS = 20


@dataclass(frozen=True, slots=True)
class Plan:
    """`start` is a database to begin from. `per_hour` is the pace of a log without times.
    `folders` are further places to look for the starter's corpora."""

    source: str
    log: Log
    start: str | None = None
    reviewer: ReviewerSettings = PROMPT_REVIEWER
    per_hour: float = PER_HOUR
    folders: tuple[Path, ...] = ()
    originals: Sequence[str] = ()

    @property
    def is_dated(self) -> bool:
        return any(message.sent_at is not None for message in self.log.messages)

    @property
    def has_truth(self) -> bool:
        return len(self.log.labels) - self.log.labels.count(None) >= FEWEST_LABELS


@dataclass(frozen=True, slots=True)
class Origin:
    """The database that a back-test began from. `known` counts the log's messages whose text it
    had a label for."""

    name: str
    messages: int
    known: int


@dataclass(frozen=True, slots=True)
class BacktestRun:
    """`results` has the replay's table for each arm. `notice` is about the starter."""

    plan: Plan
    config: Config
    origin: Origin | None
    results: dict[str, pl.DataFrame]
    overview: Overview
    notice: str | None

    @property
    def first(self) -> int:
        """The number of the log's first message: they go on from the database's own."""
        return self.origin.messages + 1 if self.origin else 1


def run_backtests(
    plan: Plan,
    config: Config,
    seeds: int = 1,
    database: str = IN_MEMORY,
    compare: bool = False,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Iterator[BacktestRun]:
    """One run for each seed from `config.seed` on. Only the first is kept in `database`, which
    must be a file if the plan has a start."""
    # A database's model keeps what it has learnt from the packaged starter, so an overlap is
    # only reported.
    tolerance = math.inf if plan.start else 0.0 if plan.originals else LOG_OVERLAP
    texts = plan.originals or [message.text for message in plan.log.messages]
    config, notice = fair_start(config, texts, tolerance, plan.folders)
    arms = {FROZEN: NO_REVIEW, **(STRATEGIES if compare else {})} if plan.has_truth else {}
    done, total = 0, seeds * (1 + len(arms)) * len(plan.log.messages)

    def advance(count: int) -> None:
        nonlocal done
        on_progress(done := done + count, total)

    # Beside the run's own database: the copies are as private, and may be as large.
    beside = Path(database).parent if plan.start else None
    with TemporaryDirectory(dir=beside) as folder:
        player = _Player(plan, config, Path(folder), advance)
        for seed in range(config.seed, config.seed + seeds):
            seeded = for_replay(config).updated({"seed": seed})
            with player.play(seeded, database if seed == config.seed else None) as (live, table):
                results = {LIVE: table}
                overview = live.overview(first=live.status().messages - len(table) + 1)
            for name, changes in arms.items():
                with player.play(seeded.updated(changes), frozen=name == FROZEN) as (_, table):
                    results[name] = table
            yield BacktestRun(plan, seeded, player.origin, results, overview, notice)


def in_time_order(log: Log) -> tuple[list[Message], list[Label | None]]:
    """Equal times keep the file's order, and a message without one stays by its neighbour."""
    times = pl.Series("at", [message.sent_at for message in log.messages], pl.Float64)
    rows = times.forward_fill().backward_fill().to_frame().with_row_index("row")
    order = rows.sort("at", maintain_order=True)["row"].to_list()
    return [log.messages[row] for row in order], [log.labels[row] for row in order]


class _Player:
    """Plays the log to one arm at a time, each from the same start."""

    def __init__(
        self, plan: Plan, config: Config, folder: Path, on_progress: Callable[[int], None]
    ) -> None:
        self._plan, self._folder, self._on_progress = plan, folder, on_progress
        self._messages, self._truths = in_time_order(plan.log)
        self.origin = None
        taken: set[str] = set()
        if plan.start:
            name = snapshot(plan.start, start := folder / "start.db")
            with Filter.open(start, config) as before:
                labelled, count = set(before.examples()[0]), before.status().messages
            self.origin = Origin(name, count, sum(m.text in labelled for m in self._messages))
            with closing(Database(start)) as database, database.read() as connection:
                taken = set(messages.numbers(connection, [m.id for m in self._messages if m.id]))
        self._messages = list(_with_new_ids(self._messages, taken))

    @contextmanager
    def play(
        self, config: Config, database: str | None = None, *, frozen: bool = False
    ) -> Iterator[tuple[Filter, pl.DataFrame]]:
        plan, sent = self._plan, self._messages
        if plan.start:
            database = database or str(self._folder / "arm.db")
            shutil.copy(self._folder / "start.db", database)
            # Savings from earlier traffic would buy reviews that this log has not earned.
            with closing(Database(database)) as copy, copy.write() as connection:
                ledger.update(connection, balance=0.0)
        clock = clock_ending_now(config, 3600 * len(sent) / plan.per_hour)
        if plan.is_dated:
            clock = ManualClock(min(m.sent_at for m in sent if m.sent_at is not None))
        with Filter.open(database or IN_MEMORY, config, clock=clock) as spam_filter:
            _require_model(spam_filter, plan)
            table = replay(
                spam_filter,
                clock,
                sent,
                self._truths,
                plan.reviewer,
                per_hour=plan.per_hour,
                frozen=frozen,
                on_progress=self._on_progress,
            )
            yield spam_filter, table


def _with_new_ids(sent: Sequence[Message], taken: set[str]) -> Iterator[Message]:
    """The filter would answer a known id with its first decision, so such a row gets a new id."""
    for message in sent:
        if message.id in taken:
            yield message._replace(id=None)
            continue
        if message.id:
            taken.add(message.id)
        yield message


def _require_model(spam_filter: Filter, plan: Plan) -> None:
    try:
        spam_filter.thresholds()
    except NoModelError:
        if plan.start:
            raise
        raise InputError(
            "These settings use no starter model, so a new database cannot score. "
            "Name a trained one with --from."
        ) from None
