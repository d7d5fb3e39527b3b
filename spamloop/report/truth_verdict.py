"""The parts of the verdict that a replay can count, where a database has only estimates."""

from typing import Any, Literal

from spamloop.plural import counted
from spamloop.report.notation import duration, listed, number, percent
from spamloop.report.truth import WHOLE_RUN, Backtest, TrueOutcomes, Truth

Tone = Literal["good", "watch", "bad", "unknown"]

_CLEAR_LOSS = 0.1
_MOSTLY_LABELLED = 0.9
# A filter that stops less of the spam, or loses or delays more ham, is never called healthy.
LEAST_STOPPED, MOST_LOST, MOST_LATE = 0.85, 0.01, 0.01


def measured(value: float | None, measure: str, signed: bool = False) -> str:
    """
    >>> measured(0.031, "ham_late", signed=True), measured(-2, "cost")
    ('+3.1%', '-2.0')
    """
    sign = "" if not value else "-" if value < 0 else "+" * signed
    decimals = {"cost": 1, "labels": 0, "calibration_error": 3}.get(measure)
    size = None if value is None else abs(value)
    return sign + (percent(size) if decimals is None else number(size, decimals))


def outcomes_told(outcomes: TrueOutcomes) -> str:
    deeds = [f"stopped {percent(outcomes.spam_stopped)} of spam"] * bool(outcomes.spam)
    if outcomes.ham:
        deeds.append(f"lost {percent(outcomes.ham_lost)} of ham")
        deeds.append(f"made {percent(outcomes.ham_late)} of ham over two hours late")
    return listed(deeds)


def waits_told(outcomes: TrueOutcomes) -> str:
    if not outcomes.ham_waited:
        return "No delivered ham waited."
    return (
        f"{number(outcomes.ham_waited)} ham waited for the inbox: the median wait was "
        f"{duration(outcomes.median_wait)}, and the 95th percentile {duration(outcomes.p95_wait)}."
    )


def imitations_told(backtest: Backtest) -> str:
    taken, accounts = backtest.total.imitations, counted(backtest.account_count, "account")
    among = f" among the traffic of {accounts}" * bool(backtest.account_count)
    told = f"It took {counted(taken, 'message')} for imitations{among}."
    if true := backtest.true_imitations:
        told += f" Of the {true.spam:,} true ones it stopped {true.spam - true.missed_spam:,}."
    return told


def true_headline(truth: Truth) -> tuple[Tone, str]:
    """Judges the last phase against the first."""
    live, frozen = (arm.phases[-1] for arm in truth.arms[:2])
    start, end = truth.arms[1].phases[0].spam_stopped, live.spam_stopped
    frozen_end, lost, frozen_lost = frozen.spam_stopped, live.ham_lost or 0, frozen.ham_lost or 0
    cheaper = truth.arms[0].overall.cost < truth.arms[1].overall.cost
    lost_recall = start is not None and end is not None and end <= start - _CLEAR_LOSS
    if lost > MOST_LOST or (frozen_lost > MOST_LOST and not lost_recall):
        tone: Tone = "good" if lost <= MOST_LOST else "watch" if cheaper else "bad"
        return tone, (
            f"In the last phase the live loop lost {percent(lost)} of ham, "
            f"and the frozen model {percent(frozen_lost)}"
        )
    if start is None or end is None or frozen_end is None:
        return "watch", "There was too little spam to follow through the phases"
    if not lost_recall:
        tone, story = "good", "The filter held its ground"
        if frozen_end <= start - _CLEAR_LOSS:
            story = "Spam changed, and the filter caught up"
    elif end > frozen_end + _CLEAR_LOSS:
        tone, story = "watch", "Spam changed, and the filter has recovered in part"
    else:
        tone, story = "bad", "Spam changed, and the filter has not recovered"
    return tone, (
        f"{story}. In the last phase it stopped {percent(end)} of spam, "
        f"and the frozen model {percent(frozen_end)}"
    )


def true_cost(truth: Truth) -> str:
    """As the table's rows for the whole run have it."""
    live, frozen = (arm.overall.cost for arm in truth.arms[:2])
    pooled = [row.cost.value for one in truth.tables for row in one.rows if row.part == WHOLE_RUN]
    live, frozen = (pooled[0] or 0, pooled[1] or 0) if pooled else (live, frozen)
    whole = truth.outcomes if truth.phases else None
    told = f"In all it {outcomes_told(whole)}. {waits_told(whole)} " if whole else ""
    return told + (
        f"Mistakes, waits and reviews cost {number(live, 1)} per 1,000 messages over the whole "
        f"run, against {number(frozen, 1)} for the frozen model."
    )


def backtest_verdict(backtest: Backtest, truth: Truth | None) -> dict[str, Any]:
    """The parts of a verdict that differ in a back-test. `truth` is None with too few labels."""
    total = backtest.total
    if truth is None or truth.outcomes is None or truth.no_reviewer is None:
        return {
            "tone": "unknown",
            "headline": f"It would have kept {percent(1 - total.delivered / total.messages)} of "
            f"these messages from the inbox, and made {percent(total.late / total.messages)} "
            "over two hours late",
            "cost": f"Not known: the file has {counted(total.spam + total.ham, 'label')}.",
            "action": "Read the blocked and held rows of messages.csv. For true figures, and to "
            "see the loop learn, give the file a `label` column and run it again.",
        }
    live = truth.outcomes
    headline = f"It would have {outcomes_told(live)}"
    tone: Tone = "good"
    action = "To try it on live traffic with nothing blocked, set `routing.shadow = true`."
    if (live.ham_lost or 0) > MOST_LOST:
        tone, action = "bad", "To block less, raise `costs.blocked_ham` and run it again."
    elif (live.spam_stopped or 0) < LEAST_STOPPED:
        tone, action = "watch", "To see what more labels buy, add `--vary reviewer.per_day=40,160`."
    elif (live.ham_late or 0) > MOST_LATE:
        tone, action = "watch", "For shorter holds, raise `costs.delayed_ham` and run it again."
    if live.spam + live.ham < _MOSTLY_LABELLED * total.messages:
        headline += f", among the {live.spam + live.ham:,} that have a label"
        tone, action = "unknown", "Those may not be typical. Label more of the file, at random."
    elif not live.spam or not live.ham:
        tone, action = "unknown", "The file has one label only. Run it with both spam and ham."
    alone = f"With no reviewer it would have {outcomes_told(truth.no_reviewer)}."
    cost = " ".join((waits_told(live), alone, true_cost(truth)))
    return {"tone": tone, "headline": headline, "cost": cost, "action": action}
