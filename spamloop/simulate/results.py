"""Turns runs into the truth that the report and the terminal show."""

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby

import numpy as np
import polars as pl
from scipy.special import stdtrit

from spamloop.report.truth import (
    WHOLE_RUN,
    Arm,
    ArmScores,
    Escape,
    Mean,
    PhaseSpan,
    Row,
    Table,
    Truth,
)
from spamloop.simulate.run import FROZEN, FROZEN_EIGHT, LIVE, STRATEGIES, SimulationRun
from spamloop.simulate.scoring import Scorecard, outcomes_of

_WINDOW, _SHORT_WINDOW = 300, 50
_WINDOWS = 60
_ESCAPES_PER_PHASE = 4

Sheet = dict[tuple[str, str], ArmScores]
"""Scores by arm and part of the stream."""


def truth_of(run: SimulationRun, sheets: Sequence[Sheet], notice: str | None) -> Truth:
    """`sheets` has the scores of each seed, starting with those of `run`."""
    phases, repeats = _phases(run), run.scenario.count_repeats
    note = (
        "Every message counts, repeats too."
        if repeats
        else "First-seen messages (with no earlier near-duplicate), except in the last part."
    )
    note += (
        f" Cost is per 1,000, reviews included. The {FROZEN} is the live loop's first model, never "
        f"reviewed or retrained. “{FROZEN_EIGHT.capitalize()}” is the textbook filter, likewise "
        "frozen: logistic regression on a constant, length, digits, and the words free, call, txt, "
        "www and win or prize."
    )
    return Truth(
        scenario=run.scenario.name,
        description=run.scenario.description,
        seed=run.config.seed,
        corpus="; ".join(run.traffic.sources),
        phases=phases,
        arms=tuple(
            arm_of(name, run.scorecard(name), phases, repeats=repeats) for name in run.results
        ),
        escapes=tuple(_escapes(run, phases)),
        tables=(results_table(sheets, run.config.seed, note),),
        notice=" ".join(filter(None, (notice, run.notice))) or None,
        live_with_repeats=arm_of(LIVE, run.scorecard(LIVE), phases, repeats=True),
        missed_spam=len(run.results[LIVE].filter(truth="spam", route="inbox")),
        outcomes=outcomes_of(run.results[LIVE]),
    )


def sheet_of(run: SimulationRun) -> Sheet:
    """Each phase, the second half and the whole; then, if they leave out repeats, with them."""
    length, repeats = len(run.traffic.stream), run.scenario.count_repeats
    parts = [(phase.name, phase.first, phase.last, repeats) for phase in _phases(run)]
    parts += [("second half", length // 2 + 1, length, repeats), (WHOLE_RUN, 1, length, repeats)]
    if not repeats:
        parts.append(("all, with repeats", 1, length, True))
    return score_parts({arm: run.scorecard(arm) for arm in run.results}, parts)


def score_parts(
    cards: Mapping[str, Scorecard], parts: Sequence[tuple[str, int, int, bool]]
) -> Sheet:
    """A part is a name, its first and last message, and whether repeats count."""
    return {
        (arm, part): card.scores(first, last, repeats=repeats)
        for part, first, last, repeats in parts
        for arm, card in cards.items()
    }


def mean_of(values: Sequence[float | None], most: float = 1.0) -> Mean:
    """The mean of what was measured, with Student's 95% interval kept inside [0, `most`]."""
    known = [value for value in values if value is not None]
    if len(known) < 2:
        return Mean(known[0] if known else None)
    mean = statistics.fmean(known)
    half = float(stdtrit(len(known) - 1, 0.975)) * statistics.stdev(known) / math.sqrt(len(known))
    return Mean(mean, max(mean - half, 0.0), min(mean + half, most))


def results_table(sheets: Sequence[Sheet], seed: int, note: str) -> Table:
    rows = []
    for arm, part in sheets[0]:
        scores = [sheet[arm, part] for sheet in sheets]
        rows.append(
            Row(
                arm,
                part,
                spam_blocked=mean_of([one.spam_blocked for one in scores]),
                spam_held=mean_of([one.spam_held for one in scores]),
                ham_blocked=mean_of([one.ham_blocked for one in scores]),
                cost=mean_of([one.cost for one in scores], math.inf),
                calibration_error=mean_of([one.calibration_error for one in scores]),
            )
        )
    compared = any(row.arm in STRATEGIES for row in rows)
    title = "Review strategies compared" if compared else "True results"
    if len(sheets) > 1:
        title += f", pooled over {len(sheets)} seeds"
        note += f" Means and 95% intervals of seeds {seed} to {seed + len(sheets) - 1}."
    return Table(title, tuple(rows), note)


def _phases(run: SimulationRun) -> tuple[PhaseSpan, ...]:
    lengths = [len(list(part)) for _, part in groupby(a.phase for a in run.traffic.stream)]
    ends = np.cumsum(lengths).tolist()
    return tuple(
        PhaseSpan(phase.name, end - length + 1, end, phase.description)
        for phase, length, end in zip(run.scenario.phases, lengths, ends, strict=True)
    )


def arm_of(name: str, card: Scorecard, phases: Sequence[PhaseSpan], *, repeats: bool) -> Arm:
    scores, length = partial(card.scores, repeats=repeats), card.length
    width = min(max(_WINDOW, length // 20), max(_SHORT_WINDOW, length // 6), length)
    starts = np.unique(np.linspace(1, length - width + 1, _WINDOWS).astype(int)).tolist()
    return Arm(
        name,
        series=tuple(scores(start, start + width - 1) for start in starts),
        phases=tuple(scores(phase.first, phase.last) for phase in phases),
        overall=scores(1, length),
    )


def _escapes(run: SimulationRun, phases: Sequence[PhaseSpan]) -> Iterator[Escape]:
    table = run.results[LIVE].with_row_index("number", 1)
    missed = table.filter(truth="spam", route="inbox")
    if not run.scenario.count_repeats:
        missed = missed.filter(first_seen=True)
    for phase in phases:
        yield from spread_escapes(missed.filter(phase=phase.name), _ESCAPES_PER_PHASE)


def spread_escapes(missed: pl.DataFrame, most: int) -> tuple[Escape, ...]:
    """Evenly spaced rows of `missed`."""
    sample = missed.gather_every(math.ceil(len(missed) / most) or 1)
    return tuple(Escape(*row) for row in sample.select("number", "phase", "text", "p_spam").rows())
