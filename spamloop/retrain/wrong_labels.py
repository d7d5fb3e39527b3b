"""Tells a run of wrong labels from honest labels that the model did not expect.

Wrong labels agree with each other, so no score on them can show them up. A run is suspect when one
reviewer keeps contradicting confident scores. It is wrong when the same kind of text has the other
label elsewhere, and learning from the run undoes those other labels. Honest labels on a new kind
of traffic differ from what was labelled before, and pass.
"""

import math
import shlex
import statistics
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from spamloop.clock import iso
from spamloop.config import Config
from spamloop.datasets.written import reference_texts
from spamloop.model import adaptation
from spamloop.model.calibration import Bools, Floats, logit, sigmoid
from spamloop.model.linear import Linear
from spamloop.model.starter import configured
from spamloop.model.version import Model
from spamloop.retrain.candidate import Candidate
from spamloop.retrain.examples import Examples, Positions

# A score is confident from this probability on, either way.
_CONFIDENT = 0.9
# A run scores 1 for each contradiction and loses this for each agreement, so it grows only where
# more than a quarter of the confident scores are contradicted. A careless reviewer stays below.
_AGREEMENT = 0.35
_SHORTEST_RUN, _SHORTEST_SWEEP = 3.9, 6
_FEWEST_OTHERS, _MOST_OTHERS = 20, 200
# The run is a new kind of text if a model can tell it from the other labels with this AUC.
_SEPARABLE = 0.9
# The share of the other labels that a candidate may newly get wrong, and of the reference texts.
_DAMAGE, _REFERENCE_DAMAGE = 0.15, 0.5
# A first queue of this many items with no spam is suspect if the starter is sure of such a share
# of the traffic. With less it may be right, and with more the starter does not fit the traffic.
_LONG_QUEUE, _USUAL_SPAM = 25, (0.05, 0.5)
# A label is worth a second look if everything else gives it less than this chance.
_DOUBTFUL = 0.02


@dataclass(frozen=True, slots=True)
class _Run:
    reviewer: str
    is_spam: bool
    contradictions: Positions


def objection(
    candidate: Candidate, active_label_id: int, examples: Examples, config: Config
) -> str:
    """Why the candidate must be rejected, with the remedy, or nothing."""
    runs = list(_runs(examples, active_label_id))
    for run in runs:
        others = _other_labels(examples, candidate, run, runs)
        if len(others) >= _FEWEST_OTHERS:
            harm = _harm_to_labels(candidate, examples, run, others, config)
        else:
            harm = _harm_to_reference(candidate.model, run, config)
        if harm:
            given, scored = ("spam", "ham") if run.is_spam else ("ham", "spam")
            what = f"{len(run.contradictions):,} call {given} what scored clearly as {scored}."
            return _in_words(run, f"{what} {harm}", examples)
    return _first_queue_all_ham(candidate, active_label_id, examples, config)


def doubtful(candidate: Candidate, examples: Examples) -> list[int]:
    """The label events of traffic that disagree most with all other labels, worst first."""
    rows = candidate.scored
    chance = sigmoid(np.where(examples.is_spam[rows], 1, -1) * candidate.held_out)
    found = np.flatnonzero((chance < _DOUBTFUL) & ~examples.imported[rows])
    return [examples.rows[row].event for row in rows[found[np.argsort(chance[found])]]]


def _runs(examples: Examples, active_label_id: int) -> Iterator[_Run]:
    """Each reviewer's strongest run in each direction that ends in a new label (Kadane).

    Scores are those of arrival, and a run reaches back past promotions, so small steps add up.
    """
    runs: dict[tuple[str, bool], tuple[float, list[int]]] = {}
    best: dict[tuple[str, bool], tuple[float, list[int], int]] = {}
    counted = set()
    for position, row in enumerate(examples.rows):
        is_spam = row.label == "spam"
        if row.p_spam is None or 1 - _CONFIDENT < row.p_spam < _CONFIDENT:
            continue
        if (campaign := (examples.groups[position], is_spam)) in counted:
            continue
        counted.add(campaign)
        key = row.reviewer, row.p_spam < 0.5
        score, members = runs.get(key, (0.0, []))
        if is_spam == key[1]:
            members.append(position)
            runs[key] = score + 1, members
            if row.event > active_label_id and score + 1 > best.get(key, (_SHORTEST_RUN,))[0]:
                best[key] = score + 1, members, len(members)
        else:
            runs[key] = (score - _AGREEMENT, members) if score > _AGREEMENT else (0.0, [])
    for (reviewer, is_spam), (_, members, length) in best.items():
        yield _Run(reviewer, is_spam, np.array(members[:length], np.intp))


def _other_labels(
    examples: Examples, candidate: Candidate, run: _Run, runs: list[_Run]
) -> Positions:
    """The newest labels of the class that `run` denies, one for each campaign, and none suspect."""
    known = np.union1d(candidate.base_rows, candidate.scored)[::-1]
    known = known[examples.is_spam[known] != run.is_spam]
    known = known[~np.isin(known, np.concatenate([each.contradictions for each in runs]))]
    newest = np.sort(np.unique(examples.groups[known], return_index=True)[1])
    return np.asarray(known[newest[:_MOST_OTHERS]], np.intp)


def _harm_to_labels(
    candidate: Candidate, examples: Examples, run: _Run, others: Positions, config: Config
) -> str:
    model, (before, after) = candidate.model, np.zeros((2, len(examples.rows)))
    after[others] = examples.log_odds(model.classifier, model.calibration, others)
    if base := candidate.base:
        # The base has learnt its texts by heart. Only the adaptation's change to them is real.
        before[candidate.base_rows] = base.calibration.log_odds(base.margins)
        after[others] += before[others] - examples.log_odds(
            base.classifier, base.calibration, others
        )
    after[candidate.scored] = candidate.held_out
    for position in others:
        if (p_spam := examples.rows[position].p_spam) is not None:
            before[position] = logit(min(max(p_spam, 1e-9), 1 - 1e-9))
    lost = _newly_wrong(before[others], after[others], not run.is_spam)
    if lost <= _DAMAGE and not _is_sweep(examples, run):
        return ""
    if _may_be_a_new_kind(examples, run, others, config):
        return ""
    label = "ham" if run.is_spam else "spam"
    alike = f"Texts like them are labelled {label} elsewhere"
    if lost <= _DAMAGE:
        return f"{alike}, and this reviewer called nothing {label} meanwhile."
    return f"{alike}, and the candidate would no longer be sure of {lost:.0%} of that {label}."


def _is_sweep(examples: Examples, run: _Run) -> bool:
    """Whether queue items got one label whatever they were, as by "select all"."""
    period = examples.rows[run.contradictions[0] : run.contradictions[-1] + 1]
    given = {row.label for row in period if row.reviewer == run.reviewer}
    asked = sum(bool(examples.rows[position].chance) for position in run.contradictions)
    return len(given) == 1 and asked >= _SHORTEST_SWEEP


def _newly_wrong(before: Floats, after: Floats, are_spam: bool) -> float:
    """The share that was confidently right and is no longer, less the share gained."""
    sign, confident = 1 if are_spam else -1, logit(_CONFIDENT)
    return float(np.mean(sign * before >= confident) - np.mean(sign * after >= confident))


def _may_be_a_new_kind(examples: Examples, run: _Run, others: Positions, config: Config) -> bool:
    """Whether the run's texts can be told from the others.

    By a model fitted to do so, which is a classifier two-sample test (Lopez-Paz and Oquab, 2017),
    or by the starter siding with the reviewer, which needs no examples.
    """
    from sklearn.metrics import roc_auc_score

    own = run.contradictions[-_MOST_OTHERS:]
    rows = np.append(others, own)
    in_run: Bools = np.arange(len(rows)) >= len(others)
    # History would tell them apart by their dates alone.
    texts, signals = examples.texts(rows), examples.signals(rows, history=False)
    labels = adaptation.Labels(
        texts, signals, in_run, np.ones(len(rows)), examples.groups[rows], np.zeros(len(rows))
    )
    traffic = adaptation.Unlabelled([], signals[:0])
    _, held_out = adaptation.adapt([Linear.zero()], labels, traffic, config.seed)
    scores = [held_out]
    if starter := configured(config.model):
        scores.append((1 if run.is_spam else -1) * starter.classifier.margins_with(texts, signals))
    # The AUC of a short run is noisy. A reviewer who gave both labels has the benefit of its error.
    error = math.sqrt((len(rows) + 1) / (12 * len(own) * len(others)))
    least = _SEPARABLE - (0 if _is_sweep(examples, run) else error)
    return any(roc_auc_score(in_run, each) >= least for each in scores)


def _harm_to_reference(model: Model, run: _Run, config: Config) -> str:
    """With no other labels to go by: plain chat must still be ham, and plain scams spam."""
    if not configured(config.model):
        return ""
    p_spam = sigmoid(
        model.text_log_odds(reference_texts("ham" if run.is_spam else "spam")[::2], None)
    )
    wrong = float(np.mean(p_spam > 0.5 if run.is_spam else p_spam < 0.2))
    if wrong <= _REFERENCE_DAMAGE:
        return ""
    if run.is_spam:
        return f"The candidate would take {wrong:.0%} of personal texts for spam."
    return f"The candidate would deliver {wrong:.0%} of common scams."


def _first_queue_all_ham(
    candidate: Candidate, active_label_id: int, examples: Examples, config: Config
) -> str:
    """With no spam label to go by, only the starter can show that the traffic has spam."""
    starter, rows = configured(config.model), examples.rows
    asked = [at for at, row in enumerate(rows) if row.chance and row.event > active_label_id]
    if not starter or examples.is_spam.any() or len(asked) < max(_LONG_QUEUE, 0.8 * len(rows)):
        return ""
    before, after = (
        line.log_odds(classifier.margins_with(examples.traffic_texts, examples.traffic_signals))
        >= logit(_CONFIDENT)
        for classifier, line in (
            (starter.classifier, starter.evidence.calibration),
            (candidate.model.classifier, candidate.model.calibration),
        )
    )
    least, most = (share * len(before) for share in _USUAL_SPAM)
    if not max(least, _FEWEST_OTHERS) <= before.sum() <= most or after.sum() > before.sum() / 4:
        return ""
    reviewer = statistics.mode(rows[at].reviewer for at in asked)
    own = np.array([at for at in asked if rows[at].reviewer == reviewer])
    harm = (
        f"all {len(own):,} queue items are called ham, though {before.mean():.0%} of recent "
        f"campaigns score clearly as spam. The candidate would leave that at {after.mean():.0%}."
    )
    return _in_words(_Run(reviewer, False, own), harm, examples)


def _in_words(run: _Run, harm: str, examples: Examples) -> str:
    times = [examples.rows[position].at for position in run.contradictions]
    since, until = iso(math.floor(min(times))), iso(math.floor(max(times)) + 1)
    return (
        f"Labels by {run.reviewer} from {since} to {until} look wrong: {harm} If they are wrong, "
        f"run `spamloop review retract --reviewer {shlex.quote(run.reviewer)} --since {since} "
        f"--until {until}`; if they are right, `spamloop retrain --force`."
    )
