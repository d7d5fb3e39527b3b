"""The parts of the verdict that a replay can count, where a database has only estimates."""

from typing import Any, Literal

from spamloop.report.backtest import Backtest
from spamloop.report.formats import counted, number, percent
from spamloop.report.truth import WHOLE_RUN, Truth

Tone = Literal["good", "watch", "bad", "unknown"]

_CLEAR_LOSS = 0.1
_MOSTLY_LABELLED = 0.9
# A filter that keeps out less of the spam, or blocks more of the ham, is never called healthy.
LEAST_RECALL, MOST_HAM_BLOCKED = 0.85, 0.01


def true_headline(truth: Truth) -> tuple[Tone, str]:
    """Judges the last phase against the first."""
    live, frozen = truth.arms[:2]
    start, end = frozen.phases[0].kept_out, live.phases[-1].kept_out
    frozen_end, ham_blocked = frozen.phases[-1].kept_out, live.phases[-1].ham_blocked or 0
    cheaper = live.overall.cost < frozen.overall.cost
    frozen_blocked = frozen.phases[-1].ham_blocked or 0
    lost_recall = start is not None and end is not None and end <= start - _CLEAR_LOSS
    if ham_blocked > MOST_HAM_BLOCKED or (frozen_blocked > MOST_HAM_BLOCKED and not lost_recall):
        tone: Tone = "good" if ham_blocked <= MOST_HAM_BLOCKED else "watch" if cheaper else "bad"
        return tone, (
            f"In the last phase the live loop blocked {percent(ham_blocked)} of legitimate "
            f"messages, and the frozen model {percent(frozen_blocked)}"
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
        f"{story}. In the last phase it kept out {percent(end)} of spam, "
        f"and the frozen model {percent(frozen_end)}"
    )


def true_cost(truth: Truth) -> str:
    """As the table's rows for the whole run have it."""
    live, frozen = (arm.overall.cost for arm in truth.arms[:2])
    pooled = [row.cost.value for one in truth.tables for row in one.rows if row.part == WHOLE_RUN]
    live, frozen = (pooled[0] or 0, pooled[1] or 0) if pooled else (live, frozen)
    return (
        f"Mistakes and reviews cost {number(live, 1)} per 1,000 messages over the whole run, "
        f"against {number(frozen, 1)} for the frozen model."
    )


def backtest_verdict(backtest: Backtest, truth: Truth | None) -> dict[str, Any]:
    """The parts of a verdict that differ in a back-test. `truth` is None with too few labels."""
    total = backtest.total
    if truth is None:
        return {
            "tone": "unknown",
            "headline": f"It would have blocked {percent(total.blocked / total.messages)} of these "
            f"messages, and held {percent(total.held / total.messages)} for review",
            "cost": f"Not known: the file has {counted(total.spam + total.ham, 'label')}.",
            "action": "Read the blocked and held rows of messages.csv. For true figures, and to "
            "see the loop learn, give the file a `label` column and run it again.",
        }
    live = truth.arms[0].overall
    deeds = []
    if live.spam:
        deeds.append(f"kept out {percent(live.kept_out)} of spam")
    if live.ham:
        deeds.append(f"blocked {percent(live.ham_blocked)} of legitimate messages")
    headline = f"It would have {' and '.join(deeds)}"
    tone: Tone = "good" if (live.kept_out or 0) >= LEAST_RECALL else "watch"
    action = "To try it on live traffic with nothing blocked, set `routing.shadow = true`."
    if tone == "watch":
        action = "To learn faster, raise `review.budget` and run it again."
    if (live.ham_blocked or 0) > MOST_HAM_BLOCKED:
        tone, action = "bad", "To block less, raise `costs.blocked_ham` and run it again."
    if live.spam + live.ham < _MOSTLY_LABELLED * total.messages:
        headline += f", among the {live.spam + live.ham:,} that have a label"
        tone, action = "unknown", "Those may not be typical. Label more of the file, at random."
    elif not live.spam or not live.ham:
        tone, action = "unknown", "The file has one label only. Run it with both spam and ham."
    return {"tone": tone, "headline": headline, "cost": true_cost(truth), "action": action}
