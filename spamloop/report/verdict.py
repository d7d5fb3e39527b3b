"""The report's opening, in plain words: what changed, since when, what it cost, what to do."""

from dataclasses import dataclass

from spamloop.monitor import drift
from spamloop.monitor.estimates import Estimate, Period
from spamloop.monitor.overview import FEWEST_LABELS, Overview
from spamloop.report.formats import counted, excerpt, listed, moment, number, percent
from spamloop.report.truth import Truth
from spamloop.report.truth_verdict import MOST_HAM_BLOCKED, Tone, true_cost, true_headline

SIGNAL_NAMES = {
    "disguises": "disguised messages",
    "novel words": "messages full of new words",
    "long messages": "long messages",
    "ambiguous scores": "doubtful messages",
    "spam-like scores": "spam-like messages",
    drift.ERRORS: "mistakes among reviewed messages",
}
# A filter that is surely worse than this is never called healthy, drift or none.
_LEAST_RECALL = 0.85
_NAMED = 3


@dataclass(frozen=True, slots=True)
class Verdict:
    tone: Tone
    headline: str
    changed: str
    since: str
    cost: str
    action: str


def verdict(overview: Overview, truth: Truth | None = None) -> Verdict:
    recent = overview.recent
    if recent is None:
        trained = overview.status.model is not None
        return Verdict(
            "unknown",
            "No messages have been filtered yet" if trained else "There is no model yet",
            changed="Nothing to compare: this database holds no traffic.",
            since="Not applicable.",
            cost="Nothing so far.",
            action=("Send" if trained else "Run `spamloop train`, then send")
            + " messages through `spamloop stream` or `spamloop serve`.",
        )
    tone, headline = true_headline(truth) if truth else _headline(overview, recent)
    return Verdict(
        tone,
        headline,
        changed=_changed(overview, recent),
        since=_since(overview, recent, truth),
        cost=true_cost(truth) if truth else _cost(overview, recent),
        action=_action(overview, tone),
    )


def _headline(overview: Overview, recent: Period) -> tuple[Tone, str]:
    changed = overview.changed or any(trend.rising for trend in overview.disguises)
    opening, joint = ("Traffic has changed", "and") if changed else ("No sign of drift", "but")
    if overview.enough_labels and (fault := _fault(overview.earlier, recent)):
        return "bad", f"{opening}, {joint} {fault}"
    if not overview.enough_labels or recent.error_cost.value is None:
        tone: Tone = "watch" if changed else "unknown"
        return tone, f"{opening}, but there are too few labels to measure the filter"
    if recent.recall.value is not None and recent.recall.value < _LEAST_RECALL:
        return "watch", f"{opening}, {joint} the reviewed sample suggests that spam gets through"
    if not changed:
        return "good", opening
    alarm = overview.status.alarm
    if alarm and recent.last >= alarm.message + drift.ALERT_MESSAGES:
        return "good", "Traffic changed earlier, and has since been steady"
    return "watch", "Traffic has changed, with no clear harm so far"


def _fault(earlier: Period | None, recent: Period) -> str | None:
    """What the intervals, and not only the estimates, show to be wrong."""
    if recent.ham_blocked.low > MOST_HAM_BLOCKED:
        return "too many legitimate messages are blocked"
    if recent.missed_spam.value and recent.recall.high < _LEAST_RECALL:
        return "too much spam gets through"
    if earlier and recent.error_cost.low > earlier.error_cost.high:
        return "the filter makes more mistakes than before"
    return None


def _changed(overview: Overview, recent: Period) -> str:
    spell = [alarm for alarm in overview.alarms if alarm.message >= recent.first]
    sentences = []
    for signal in dict.fromkeys(alarm.signal for alarm in spell):
        raised = [alarm for alarm in spell if alarm.signal == signal]
        name, before, after = SIGNAL_NAMES[signal], raised[0].before, raised[-1].after
        moved = "rose" if after > before else "fell"
        sentences.append(f"{name.capitalize()} {moved} from {percent(before)} to {percent(after)}.")
    sentences = sentences[:_NAMED] or ["The monitors have raised no alarm."]
    if disguises := [trend.name for trend in overview.disguises if trend.rising][:_NAMED]:
        sentences.append(f"Rising disguises: {listed(disguises)}.")
    if words := [f"“{excerpt(trend.name, 30)}”" for trend in overview.rising_words[:_NAMED]]:
        sentences.append(f"Rising words: {listed(words)}.")
    return " ".join(sentences)


def _since(overview: Overview, recent: Period, truth: Truth | None) -> str:
    if overview.changed_at is None:
        return f"No change has been dated in {counted(recent.last, 'message')}."
    noticed = min(alarm.message for alarm in overview.alarms if alarm.message >= recent.first)
    when = f"on {moment(overview.changed_at)}"
    for phase in truth.phases if truth else ():
        if phase.first <= recent.first:
            when = f"in the phase “{phase.name}”"
    return (
        f"From about message {recent.first:,} of {recent.last:,}, {when}. "
        f"The first alarm came at message {noticed:,}."
    )


def _cost(overview: Overview, recent: Period) -> str:
    if not overview.enough_labels:
        labels = counted(overview.overall.labels if overview.overall else 0, "label")
        return (
            f"Not known: the review queue has given {labels}, and estimates need {FEWEST_LABELS}."
        )
    sentence = (
        f"Of the last {counted(recent.last - recent.first + 1, 'message')}, "
        f"{_about(recent.missed_spam)} were spam that reached the inbox, and "
        f"{_about(recent.blocked_ham)} were legitimate but blocked."
    )
    if recent.error_cost.value is not None:
        sentence += (
            f" The best estimate of that cost is {number(recent.error_cost.value, 1)} per 1,000"
        )
        before = overview.earlier.error_cost.value if overview.earlier else None
        sentence += "." if before is None else f", against {number(before, 1)} before."
    if _often_unanswered(overview):
        sentence += (
            f" It may be far off: {counted(overview.queue.expired, 'queue item')} expired "
            "unanswered, so little is known of their time."
        )
    return sentence


def _often_unanswered(overview: Overview) -> bool:
    return 4 * overview.queue.expired > overview.queue.answered


def _about(count: Estimate) -> str:
    span = f"{number(count.low)} to {number(count.high)}"
    if count.low == count.high:
        return number(count.low)
    if count.value == 0:
        return f"perhaps none (likely up to {number(count.high)})"
    return span if count.value is None else f"about {number(count.value)} (likely {span})"


def _action(overview: Overview, tone: Tone) -> str:
    status, steps = overview.status, []
    if status.waiting:
        steps.append(f"Label the {counted(status.waiting, 'item')} waiting in `spamloop review`.")
    if status.new_labels:
        steps.append(
            f"Run `spamloop retrain` to learn from {counted(status.new_labels, 'new label')}."
        )
    if _often_unanswered(overview):
        steps.append("Many items expire unanswered, so review more often.")
    elif tone == "bad":
        steps.append("To learn faster, raise `review.budget`.")
    if status.last_run and status.last_run.verdict in ("failed", "refused", "missed"):
        steps.append("The last retraining did not go through: see `spamloop status`.")
    return " ".join(steps) or "Nothing now. Answer the review queue as it fills."
