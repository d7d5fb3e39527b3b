"""Plays each seed's plan to each arm, on as many cores as pays."""

import math
import shutil
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from spamloop.clock import HOUR, ManualClock, SystemClock
from spamloop.config import Config
from spamloop.errors import InputError
from spamloop.filter import Filter
from spamloop.model import starter
from spamloop.monitor.overview import Overview
from spamloop.records import Message
from spamloop.simulate.arms import FROZEN, NO_REVIEWER, Arm, baselines
from spamloop.simulate.fair_start import LOG_OVERLAP, fair_start
from spamloop.simulate.plan import Plan
from spamloop.simulate.replay import IN_MEMORY, batches, replay
from spamloop.simulate.reviewer import ReviewerSettings, one_person
from spamloop.simulate.traffic import ProbingSpammer
from spamloop.storage import replays

# A process takes about as long to start as this many batches do, or their messages to learn from.
_BATCHES_PER_START, _MESSAGES_PER_BATCH = 800, 10
# Each process holds its whole log, at a little over 1 GB for a million messages.
_MOST_IN_MEMORY = 7_000_000
_ONLY_OF_THE_FIRST = ("id", "text", "sender", "account", "reason")


@dataclass(frozen=True)
class Job:
    """One arm on one seed. `notice` is about its starter."""

    plan: Plan
    config: Config
    reviewer: ReviewerSettings
    frozen: bool
    notice: str | None


@dataclass(frozen=True)
class Played(Job):
    """The first job with its `overview`, and for each seed the replay's table of each arm."""

    arms: list[Arm]
    tables: dict[int, dict[str, pl.DataFrame]]
    overview: Overview

    @property
    def results(self) -> dict[str, pl.DataFrame]:
        return self.tables[self.config.seed]

    @property
    def live(self) -> pl.DataFrame:
        return self.results[self.arms[0].name].with_row_index("number", self.plan.first)


def job_of(plan: Plan, config: Config, arm: Arm) -> Job:
    changes = arm.settings()
    of_reviewer = {**plan.reviewer, **changes.pop("reviewer", {})}
    config = config.updated(changes)
    # A database's model keeps what it has learnt from the packaged starter, so an overlap is
    # only reported.
    tolerance = math.inf if plan.origin else 0.0 if plan.originals else LOG_OVERLAP
    texts = plan.originals or [message.text for message in plan.log.messages]
    config, notice = fair_start(config, texts, tolerance, plan.folders)
    return Job(plan, config, one_person(config, of_reviewer), arm.frozen, notice)


def run_arms(
    plan_for: Callable[[Config], Plan],
    config: Config,
    arms: Sequence[Arm] = (Arm(),),
    seeds: int = 1,
    database: str = IN_MEMORY,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Played:
    """From `config.seed` on, with the baselines. Only the first is kept in `database`, which must
    be a file if the plan has an origin."""
    jobs: dict[tuple[int, str], Job] = {}
    for seed in range(config.seed, config.seed + seeds):
        plan = plan_for(seeded := config.updated({"seed": seed}))
        if plan.scenario and any(phase.probes for phase in plan.scenario.phases):
            plan = _probed(job_of(plan, seeded, arms[0]))
        beside = baselines(bool(plan.scenario), arms[0].varied) if plan.has_truth else []
        played = [arms[0], *beside, *arms[1:]]
        for arm in played:
            if plan.scenario or arm.name != FROZEN:
                jobs[seed, arm.name] = job_of(plan, seeded, arm)
    first, *others = jobs.values()
    done, total = 0, sum(len(job.plan.log.messages) for job in jobs.values())

    def advance(messages: int) -> None:
        nonlocal done
        on_progress(done := done + messages, total)

    with _in_background(others, advance) as rest:
        with play(first, database, on_progress=advance) as (live, table):
            overview = live.overview(first=first.plan.first)
        tables: dict[int, dict[str, pl.DataFrame]] = {}
        for (seed, name), one in zip(jobs, (table, *rest), strict=True):
            tables.setdefault(seed, {})[name] = one
            if name == NO_REVIEWER:  # Here a hold only delays, which spares a third replay.
                at_once = 0 * pl.col("delivered_after")
                tables[seed][FROZEN] = one.with_columns(route="folder", delivered_after=at_once)
    return Played(**vars(first), arms=played, tables=tables, overview=overview)


@contextmanager
def _in_background(
    jobs: Sequence[Job], advance: Callable[[int], None]
) -> Iterator[Iterator[pl.DataFrame]]:
    """Their tables in order. Short jobs run here, as the tables are asked for."""
    from joblib import Parallel, cpu_count, delayed

    logs = [job.plan.log.messages for job in jobs if job.config.review.budget != 0]
    steps = sum(len(batches([one.sent_at or 0 for one in log])) for log in logs)
    work = steps + sum(map(len, logs)) / _MESSAGES_PER_BATCH
    room = _MOST_IN_MEMORY // max(map(len, logs), default=1)
    workers = min(cpu_count(), len(jobs) + 1, room, int(work / _BATCHES_PER_START) + 1)
    if workers < 2:
        yield (table_of(job, advance) for job in jobs)
        return

    def counted(table: pl.DataFrame) -> pl.DataFrame:
        advance(len(table))
        return table

    # An interrupted run says so itself.
    warnings.filterwarnings("ignore", module="joblib.parallel")
    pool = Parallel(workers, return_as="generator", batch_size=1)
    with closing(pool(delayed(table_of)(job) for job in jobs)) as tables:
        yield map(counted, tables)


def table_of(job: Job, on_progress: Callable[[int], None] = lambda messages: None) -> pl.DataFrame:
    """Without the messages themselves, which all arms share."""
    origin = job.plan.origin
    with TemporaryDirectory(dir=origin.parent if origin else None) as folder:
        database = str(Path(folder, "arm.db")) if origin else IN_MEMORY
        with play(job, database, on_progress=on_progress) as (_, table):
            return table.drop(_ONLY_OF_THE_FIRST)


@contextmanager
def play(
    job: Job, database: str = IN_MEMORY, **options: Any
) -> Iterator[tuple[Filter, pl.DataFrame]]:
    """The filter after the plan, and the replay's table."""
    plan, sent = job.plan, job.plan.log.messages
    if plan.origin:
        shutil.copy(plan.origin, database)
    clock = _clock_for(plan, job.config)
    with Filter.open(database, job.config, clock=clock) as spam_filter:
        replays.skip_syncs(spam_filter.database)
        if plan.traffic:
            seeds = plan.traffic.seeds
            spam_filter.train([one.text for one in seeds], [one.truth for one in seeds])
        elif not (plan.origin or starter.configured(job.config.model)):
            raise InputError(
                "These settings use no starter model, so a new database cannot score. "
                "Name a trained one with --from."
            )
        options |= {"per_hour": plan.per_hour, "away": plan.away, "frozen": job.frozen}
        table = replay(spam_filter, clock, sent, plan.log.labels, job.reviewer, **options)
        yield spam_filter, table.with_columns(pl.Series(*one) for one in plan.known.items())


def _probed(job: Job) -> Plan:
    """The plan with the texts that a spammer who probes this job's filter settles on."""
    plan, scenario, traffic = job.plan, job.plan.scenario, job.plan.traffic
    assert scenario
    assert traffic
    phases = {phase.name: phase for phase in scenario.phases}
    spammer, sent = ProbingSpammer(traffic.innocent_texts, job.config.seed), [*plan.log.messages]

    def probe(spam_filter: Filter, row: int) -> Message:
        def reaches_inbox(text: str) -> bool:
            return bool(spam_filter.probabilities([text])[0] < min(spam_filter.thresholds()))

        phase = phases[traffic.stream[row].phase]
        if phase.probes and traffic.stream[row].attacked:
            text = spammer.write(traffic.originals[row], phase, reaches_inbox)
            sent[row] = sent[row]._replace(text=text)
        return sent[row]

    with play(job, rewrite=probe):
        return replace(plan, log=replace(plan.log, messages=sent))


def _clock_for(plan: Plan, config: Config) -> ManualClock:
    """With no times the run ends by now, so that its queue is not overdue when it is served."""
    if plan.is_dated:
        return ManualClock(min(m.sent_at for m in plan.log.messages if m.sent_at is not None))
    if config.schedule.cron:  # The hour would decide the retrainings, and so the result.
        return ManualClock()
    duration = HOUR * len(plan.log.messages) / plan.per_hour + config.hold_seconds
    # Whole seconds add up exactly, so the run does not depend on when its clock starts.
    return ManualClock(float(int(SystemClock().now() - duration)))
