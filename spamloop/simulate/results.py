"""Turns a run into the truth that the report and the terminal show."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import fields

import numpy as np
import polars as pl

from spamloop.report.truth import (
    WHOLE_RUN,
    ArmResults,
    ArmScores,
    Escape,
    PhaseSpan,
    ResultsRow,
    ResultsTable,
    Truth,
)
from spamloop.simulate.arms import FROZEN, FROZEN_EIGHT, LIVE, NO_REVIEWER
from spamloop.simulate.comparison import comparison_of
from spamloop.simulate.run import Played
from spamloop.simulate.scoring import DELIVERED, SPAM, mean_of, outcomes_of, scorer
from spamloop.text.codes import mask_codes

_WINDOW, _SHORT_WINDOW = 300, 50
_WINDOWS = 60
_ESCAPES_PER_PHASE, _ESCAPES_OF_A_LOG = 4, 10

TIME = pl.from_epoch((1000 * pl.col("at")).round().cast(pl.Int64), "ms")


def truth_of(run: Played) -> Truth:
    plan, scenario, live = run.plan, run.plan.scenario, run.live
    repeats, number = not scenario or scenario.count_repeats, pl.col("number")
    told = "Each message was judged on arrival, and is counted here by the file's label."
    notices = (plan.notice, run.notice, varied_notice(run))
    return Truth(
        scenario=scenario.name if scenario else "back-test",
        description=scenario.description if scenario else told,
        seed=run.config.seed,
        corpus=plan.source,
        phases=_phases(run, live),
        arms=tuple(_arm(run, name, key, repeats) for name, key in _shown(run).items()),
        escapes=tuple(_escapes(run, live.filter(SPAM, DELIVERED), repeats)),
        tables=(_results_table(run, repeats),),
        # A back-test has these among its notes.
        notice=(scenario and " ".join(filter(None, notices))) or None,
        live_with_repeats=None if repeats else _arm(run, LIVE, run.arms[0].name, repeats=True),
        missed_spam=len(live.filter(SPAM, DELIVERED)),
        outcomes=outcomes_of(live),
        frozen=outcomes_of(run.results[FROZEN]),
        no_reviewer=None if scenario else outcomes_of(run.results[NO_REVIEWER]),
        episodes={
            one.first: outcomes_of(live.filter(number.is_between(one.first, one.last)))
            for one in run.overview.episodes
        },
        comparison=comparison_of(run),
    )


def varied_notice(run: Played) -> str | None:
    return f"The {LIVE} had {run.arms[0].name}." if run.arms[0].varied else None


def _shown(run: Played) -> dict[str, str]:
    """The names of the first arm and of those without varied values, and their keys in the run."""
    return {LIVE: run.arms[0].name} | {arm.name: arm.name for arm in run.arms if not arm.varied}


def _phases(run: Played, table: pl.DataFrame) -> tuple[PhaseSpan, ...]:
    if not run.plan.scenario:
        return ()
    ends = [0, *table["phase"].rle().struct["len"].cum_sum()]
    spans = zip(run.plan.scenario.phases, ends, ends[1:], strict=False)
    return tuple(PhaseSpan(one.name, start + 1, end, one.description) for one, start, end in spans)


def _arm(run: Played, name: str, key: str, repeats: bool) -> ArmResults:
    table, length = run.results[key], len(run.results[key])
    scores = scorer(table, run.config.costs, repeats, run.plan.first - 1)
    width = min(max(_WINDOW, length // 20), max(_SHORT_WINDOW, length // 6), length)
    starts = np.unique(np.linspace(1, length - width + 1, _WINDOWS).astype(int)).tolist()
    series = tuple(scores(start, start + width - 1) for start in starts)
    phases = tuple(scores(one.first, one.last) for one in _phases(run, table))
    return ArmResults(name, series, phases, overall=scores(1, length))


def _parts(run: Played, table: pl.DataFrame, repeats: bool) -> list[tuple[str, ArmScores]]:
    """Each phase or the first half, the second half and the whole; then the whole with repeats."""
    scores, length = scorer(table, run.config.costs, repeats), len(table)
    parts = [(one.name, scores(one.first, one.last)) for one in _phases(run, table)]
    parts = parts or [("first half", scores(1, length // 2))]
    parts += [("second half", scores(length // 2 + 1, length)), (WHOLE_RUN, scores(1, length))]
    if not repeats:
        parts.append(("all, with repeats", scorer(table, run.config.costs)(1, length)))
    return parts


def _results_table(run: Played, repeats: bool) -> ResultsTable:
    by_seed = {
        name: [_parts(run, tables[key], repeats) for tables in run.tables.values()]
        for name, key in _shown(run).items()
    }
    rows = [
        _row(name, part, [parts[at][1] for parts in seeds])
        for at, (part, _) in enumerate(by_seed[LIVE][0])
        for name, seeds in by_seed.items()
    ]
    title, note = "True results", "Every labelled message counts, repeats too."
    if not repeats:
        note = "First-seen messages (with no earlier near-duplicate), except in the last part."
    note += (
        f" Cost is per 1,000, waits and reviews included. The {FROZEN} is the live loop's first "
        "model, never reviewed or retrained."
    )
    if FROZEN_EIGHT in by_seed:
        note += (
            f" “{FROZEN_EIGHT.capitalize()}” is the textbook filter, likewise frozen: logistic "
            "regression on a constant, length, digits, and the words free, call, txt, www and win "
            "or prize."
        )
    if len(run.tables) > 1:
        title += f", pooled over {len(run.tables)} seeds"
        note += f" Means and 95% intervals of seeds {min(run.tables)} to {max(run.tables)}."
    return ResultsTable(title, tuple(rows), note)


def _row(arm: str, part: str, seeds: Sequence[ArmScores]) -> ResultsRow:
    means = {
        name: mean_of([getattr(one, name) for one in seeds], math.inf if name == "cost" else 1.0)
        for name in (field.name for field in fields(ResultsRow)[2:])
    }
    return ResultsRow(arm, part, **means)


def _escapes(run: Played, missed: pl.DataFrame, repeats: bool) -> Iterator[Escape]:
    """Evenly spaced in each phase, or among a log's distinct texts."""
    if run.plan.scenario:
        missed = missed if repeats else missed.filter("first_seen")
        parts, most = missed.partition_by("phase"), _ESCAPES_PER_PHASE
    else:
        when = TIME.dt.strftime("%F") if run.plan.is_dated else pl.lit("")
        varied = missed.unique("text", keep="first", maintain_order=True)
        parts, most = [varied.with_columns(phase=when)], _ESCAPES_OF_A_LOG
    for part in parts:
        for one in part.gather_every(math.ceil(len(part) / most) or 1).iter_rows(named=True):
            text = mask_codes(one["text"], one["category"])
            yield Escape(one["number"], one["phase"], text, one["p_spam"])
