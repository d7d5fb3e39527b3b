"""Keeps one person's wrong labels from doing much harm.

Wrong labels agree with each other, so no score on them can show them up. Where a reviewer keeps
contradicting confident scores, the model is fitted again without that run, and the two are compared
on messages that the run says nothing about. A real mistake is one kind of text, and correcting it
leaves the others alone. Wrong labels look like the rest of their class, and drag it all along.
"""

import math
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from spamloop.arrays import Bools, Floats
from spamloop.clock import iso
from spamloop.errors import TrainingError
from spamloop.model import parameters
from spamloop.model.calibration import sigmoid
from spamloop.model.training import Sample
from spamloop.model.version import Model
from spamloop.retrain.candidate import Candidate, build, starter_texts
from spamloop.retrain.examples import Examples

_MOST_WITNESSES = 1_000
_SURELY_DELIVERED = 0.2


class Streak(NamedTuple):
    """`members` marks the examples to which the reviewer gave this label during the run."""

    reviewer: str
    is_spam: bool
    contradictions: int
    members: Bools


def objection(candidate: Candidate, examples: Examples, learnt: int, confirmed: int) -> str:
    """Why the candidate must wait for confirmation, and what to do; or nothing.

    The active model knew the label events up to `learnt`. Those up to `confirmed` are trusted.
    """
    for run in runs(examples, learnt, confirmed):
        with suppress(TrainingError):  # With no starter, nothing may be left to compare with.
            without = build(examples.only(~run.members), candidate.model.config)
            if harm := _harm(without, candidate, run, examples):
                return _in_words(run, harm, examples)
    return ""


def doubtful(candidate: Candidate, examples: Examples) -> list[int]:
    """The label events of traffic that disagree most with all other labels, worst first."""
    rows, log_odds = candidate.scored, candidate.model.calibration.log_odds(candidate.held_out)
    chance = sigmoid(np.where(examples.is_spam[rows], log_odds, -log_odds))
    found = np.flatnonzero((chance < parameters.DOUBTFUL) & ~examples.imported[rows])
    return [examples.rows[row].event for row in rows[found[np.argsort(chance[found])]]]


def runs(examples: Examples, learnt: int, confirmed: int) -> Iterator[Streak]:
    """Each reviewer's strongest run in each direction that ends in a new label.

    Scores are those of arrival, and a run reaches back past promotions, so small steps add up.
    """
    p_spam = np.array([0.5 if row.p_spam is None else row.p_spam for row in examples.rows])
    events = np.array([row.event for row in examples.rows])
    in_question = (events > confirmed) & ~examples.imported
    is_sure = np.maximum(p_spam, 1 - p_spam) >= parameters.CONFIDENT
    expected = is_sure & ((p_spam > 0.5) == examples.is_spam)
    # By reviewer and by the label that would contradict: each campaign's first of either label.
    sure: dict[tuple[str, bool], dict[tuple[int, str], int]] = defaultdict(dict)
    for at in np.flatnonzero(in_question & is_sure).tolist():
        row = examples.rows[at]
        sure[row.reviewer, bool(p_spam[at] < 0.5)].setdefault((examples.groups[at], row.label), at)
    for (reviewer, is_spam), firsts in sure.items():
        rows = np.array(list(firsts.values()))
        contradicts = examples.is_spam[rows] == is_spam
        totals = np.cumsum(np.append(0, np.where(contradicts, 1, -parameters.AGREEMENT)))
        is_new = contradicts & (events[rows] > learnt)
        lengths = (totals - np.minimum.accumulate(totals))[1:] * is_new
        if lengths[last := lengths.argmax()] >= parameters.SHORTEST_RUN:
            first = totals[: last + 1].argmin()
            # A bulk label has one time, and may begin or end with doubtful messages.
            since, until = examples.rows[rows[first]].at, examples.rows[rows[last]].at
            own = [row.reviewer == reviewer and since <= row.at <= until for row in examples.rows]
            members = in_question & own & (examples.is_spam == is_spam) & ~expected
            yield Streak(reviewer, is_spam, int(contradicts[first : last + 1].sum()), members)


def _harm(without: Candidate, candidate: Candidate, run: Streak, examples: Examples) -> str:
    """What the run does to the class that it denies, if that is too much."""
    denied, models = "ham" if run.is_spam else "spam", (without.model, candidate.model)
    others = np.flatnonzero(examples.is_spam != run.is_spam)[-_MOST_WITNESSES:]
    scores = np.zeros((2, len(examples.rows)))
    scores[:, others] = _log_odds(models, examples.sample(others))
    # The recent labels have been learnt by heart, so only their held-out scores tell.
    taught = np.flatnonzero(~run.members)[without.scored], candidate.scored
    for own, fitted, rows in zip(scores, (without, candidate), taught, strict=True):
        if not examples.imported[rows].any():
            own[rows] = fitted.model.calibration.log_odds(fitted.held_out)
    witnesses = {}
    if not run.is_spam:  # The inbox is no witness: a new attack is in it.
        traffic = examples.unlabelled(np.flatnonzero(run.members))
        witnesses["the other campaigns that are blocked today"] = _log_odds(models, traffic)
    witnesses[f"the {denied} that other labels vouch for"] = scores[:, others]
    effects = {name: _effect(models, run, *pair) for name, pair in witnesses.items()}
    if not any(effects.values()):
        written = starter_texts(_MOST_WITNESSES)
        pair = _log_odds(models, written)[:, written.is_spam != run.is_spam]
        effects = {f"the starter's sample {denied}": _effect(models, run, *pair)}
    for name, effect in effects.items():
        turned, shift = effect or (0.0, 0.0)
        if turned > (parameters.HARMLESS if shift > parameters.LARGEST_SHIFT else parameters.MOST):
            verb = "take for spam" if run.is_spam else "stop blocking"
            return f"On that word alone it would {verb} {turned:.0%} of {name}."
    return ""


def _log_odds(models: Sequence[Model], sample: Sample) -> Floats:
    return np.array([one.log_odds(one.margins(sample.texts), sample.signals) for one in models])


def _effect(
    models: Sequence[Model], run: Streak, before: Floats, after: Floats
) -> tuple[float, float] | None:
    """Of the witnesses that were routed as their class: the share turned, and the median shift."""
    if run.is_spam:
        was, turned, shifts = sigmoid(before) < _SURELY_DELIVERED, after > 0, after - before
    else:
        was, shifts = models[0].thresholds.blocks(sigmoid(before)), before - after
        turned = ~models[1].thresholds.blocks(sigmoid(after))
    if was.sum() < parameters.FEWEST_WITNESSES:
        return None
    return float(turned[was].mean()), float(np.median(shifts[was]))


def _in_words(run: Streak, harm: str, examples: Examples) -> str:
    times = [examples.rows[at].at for at in np.flatnonzero(run.members)]
    since, until = iso(math.floor(min(times))), iso(math.floor(max(times)) + 1)
    given, scored = ("spam", "ham") if run.is_spam else ("ham", "spam")
    return (
        f"The new model waits for confirmation. Labels by {run.reviewer} from {since} to {until} "
        f"call {given} {run.contradictions:,} campaigns that scored clearly as {scored}. {harm} If "
        f"they are wrong, run `spamloop review retract --reviewer {shlex.quote(run.reviewer)} "
        f"--since {since} --until {until}`; if they are right, `spamloop retrain --force`."
    )
