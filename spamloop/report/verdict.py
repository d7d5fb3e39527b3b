"""The report in plain words: what changed, since when, what it cost and what to do."""

from dataclasses import dataclass

from spamloop.monitor.episodes import EpisodeDetails
from spamloop.monitor.estimates import WIDE, Estimate, Period
from spamloop.monitor.overview import FEWEST_LABELS, FEWEST_MESSAGES, Overview
from spamloop.plural import counted
from spamloop.report.notation import (
    excerpt,
    listed,
    moment,
    number,
    percent,
    whole_range,
)
from spamloop.report.truth import Truth
from spamloop.report.truth_verdict import (
    LEAST_STOPPED,
    MOST_LATE,
    MOST_LOST,
    Tone,
    true_cost,
    true_headline,
)

SIGNAL_NAMES = {
    "disguises": "disguised messages",
    "novel words": "messages full of new words",
    "long messages": "long messages",
    "ambiguous scores": "doubtful messages",
    "spam-like scores": "spam-like messages",
    "rising words": "messages with the rising words",
    "new campaigns": "messages with a new wording",
    "new hosts": "links to new hosts",
    "new senders": "messages from new senders",
    "campaign bursts": "copies of a few texts",
    "host bursts": "links to a few hosts",
    "sender bursts": "messages from a few senders",
    "account bursts": "messages from a few accounts",
    "errors": "mistakes among reviewed messages",
}
_NAMED, _NAMED_VERSIONS = 3, 4


@dataclass(frozen=True, slots=True)
class Verdict:
    tone: Tone
    headline: str
    changed: str
    since: str
    cost: str
    action: str


def verdict(overview: Overview, truth: Truth | None = None) -> Verdict:
    recent, overall = overview.recent, overview.overall
    if recent is None or overall is None:
        return _without_traffic(overview)
    tone, headline = true_headline(truth) if truth else _headline(overview, recent)
    # A scenario is told from its beginning.
    episode = overview.episodes[0] if truth and overview.episodes else overview.episode
    return Verdict(
        tone,
        headline,
        changed=_changed(overview, episode),
        since=_since(overview, episode, truth),
        cost=true_cost(truth) if truth else _cost(overview, recent, overall.labels),
        action=_next_steps(overview, recent, overall.labels, tone),
    )


def _without_traffic(overview: Overview) -> Verdict:
    send = "messages through `spamloop stream FILE` or `spamloop serve`."
    if overview.status.messages:
        headline, action = "No messages arrived in this period", "Choose another period."
    elif overview.status.model or overview.thresholds:
        headline, action = "No messages have been filtered yet", f"Send {send}"
    else:
        headline, action = "There is no model yet", f"Run `spamloop train`, then send {send}"
    return Verdict(
        "unknown", headline, "Nothing to compare.", "Not applicable.", "Nothing.", action
    )


def _headline(overview: Overview, recent: Period) -> tuple[Tone, str]:
    opening, stopped, changed = _opening(overview), recent.spam_stopped, overview.state == "changed"
    is_calm = overview.state in ("steady", "recovered")
    joined = f"{opening}, {'but' if is_calm else 'and'}"
    if overview.enough_labels and (fault := _fault(overview.earlier, recent)):
        return "bad", f"{joined} {fault}"
    unsure: Tone = "watch" if changed else "unknown"
    if overview.enough_labels and not recent.outcomes.has_spam:
        return unsure, f"{opening}, and no spam was seen"
    if not overview.enough_labels or (stopped.value is None and stopped.labels < FEWEST_LABELS):
        lately = " lately" * overview.enough_labels
        return unsure, f"{joined} there are too few labels to measure the filter{lately}"
    seems_poor = stopped.value is not None and stopped.value < LEAST_STOPPED
    if stopped.is_wide or stopped.value is None:
        tone, span = "watch" if seems_poor else unsure, whole_range(stopped.low, stopped.high)
        return tone, f"{joined} the labels only show that {span} of spam is stopped"
    if seems_poor:
        return "watch", f"{joined} the reviewed sample suggests that spam gets through"
    if changed:
        return "watch", f"{opening}, with no clear harm so far"
    if recent.ham_lost.value is None:
        return "unknown", f"{joined} too few blocked messages have been reviewed"
    return "good" if is_calm else "unknown", opening


def _opening(overview: Overview) -> str:
    if overview.episode and overview.episode.only_labels:
        verb = "contradict" if overview.state == "changed" else "no longer contradict"
        return f"Reviewers {verb} the scores unusually often"
    if overview.state == "steady" and _rising(overview):
        return "No sudden change"
    return {
        "too few": "Too few messages to tell drift",
        "steady": "No sign of drift",
        "changed": "Traffic has changed",
        "recovered": "The change in traffic is over",
    }[overview.state]


def _fault(earlier: Period | None, recent: Period) -> str | None:
    """What the intervals, and not only the estimates, show to be wrong."""
    if recent.ham_lost.low > MOST_LOST:
        return "too much ham is lost"
    if recent.ham_late.low > MOST_LATE:
        return "too much ham is late"
    missed = recent.missed_spam
    if missed.value and missed.low and recent.spam_stopped.high < LEAST_STOPPED:
        return "too much spam gets through"
    if earlier and recent.error_cost.low > earlier.error_cost.high:
        return "the filter makes more mistakes than before"
    return None


def _changed(overview: Overview, episode: EpisodeDetails | None) -> str:
    if episode:
        sentences = [*rises(episode)[:_NAMED], _sources(episode)]
    elif overview.state == "too few":
        sentences = [f"There is too little to tell: the monitors need {FEWEST_MESSAGES} messages."]
    elif overview.episodes:
        sentences = ["Nothing lately. The episodes below ended long ago."]
    else:
        sentences = ["The monitors have looked at this traffic, and found no wave."]
    if episode is overview.episode:
        sentences += _rising(overview)
    return " ".join(filter(None, sentences))


def _rising(overview: Overview) -> list[str]:
    disguises = [trend.name for trend in overview.disguises if trend.rising]
    words = [f"“{excerpt(trend.name, 30)}”" for trend in overview.rising_words]
    named = {"disguises": disguises, "words": words}
    return [f"Rising {kind}: {listed(names[:_NAMED])}." for kind, names in named.items() if names]


def _since(overview: Overview, episode: EpisodeDetails | None, truth: Truth | None) -> str:
    if episode is None:
        size = counted(overview.last - overview.first + 1, "message")
        return "Not applicable." if overview.episodes else f"No change has been dated in {size}."
    when = f"on {moment(episode.started_at)}"
    for phase in truth.phases if truth else ():
        if phase.first <= episode.alarms[0].message:
            when = f"noticed in the phase “{phase.name}”"
    sentence = f"From about message {episode.first:,} of {overview.last:,}, {when}"
    if episode.status == "over":
        sentence += f", to about message {episode.last:,}"
    sentence += f". The first alarm came at message {episode.alarms[0].message:,}."
    if episode.status == "settled":
        sentence += " It has lasted, and is now the baseline."
    if (count := len(overview.episodes) + overview.episodes_left_out) > 1:
        place = overview.episodes_left_out + overview.episodes.index(episode) + 1
        sentence += f" This is episode {place} of {count}."
    return sentence


def _cost(overview: Overview, recent: Period, labels: int) -> str:
    if not overview.enough_labels:
        return (
            f"Not known: estimates need {FEWEST_LABELS} labels on messages that the filter drew "
            f"for review, and have {counted(labels, 'label')}. Other labels are no random sample."
        )
    sentences = [_mistakes("Of the last" if recent.first > overview.first else "Of these", recent)]
    if (episode := overview.episode) and episode.last < recent.first:
        sentences.insert(0, _mistakes("Of the episode’s", episode.period))
    if recent.spam_rate.value is None and recent.labels >= FEWEST_LABELS:
        sentences.append("Much of that traffic had no audit label, which widens the ranges.")
    elif to_settle := recent.labels_to_settle():
        sentences.append(
            f"About {counted(to_settle, 'more label')} on such traffic would narrow the share of "
            f"spam stopped to {100 * WIDE:.0f} points."
        )
    elif recent.error_cost.value is not None:
        before = overview.earlier.error_cost.value if overview.earlier else None
        against = "" if before is None else f", against {number(before, 1)} before"
        cost = number(recent.error_cost.value, 1)
        sentences.append(f"The best estimate of their cost is {cost} per 1,000 messages{against}.")
    if _often_unanswered(overview):
        sentences.append(
            f"It may be far off: {counted(overview.queue['expired'], 'queue item')} expired "
            "unanswered, so little is known of their time."
        )
    return " ".join(sentences)


def _mistakes(opening: str, period: Period) -> str:
    is_wide = period.spam_stopped.is_wide
    return (
        f"{opening} {counted(period.last - period.first + 1, 'message')}, "
        f"{about(period.missed_spam, is_wide)} were spam that reached the inbox, and "
        f"{about(period.blocked_ham, is_wide)} were ham that never did."
    )


def _often_unanswered(overview: Overview) -> bool:
    return bool(4 * overview.queue["expired"] > overview.queue["answered"])


def _next_steps(overview: Overview, recent: Period, labels: int, tone: Tone) -> str:
    status, episode, steps = overview.status, overview.episode, []
    if status.waiting:
        steps.append(f"Label the {counted(status.waiting, 'item')} waiting: `spamloop review`.")
    if episode and episode.status == "open" and episode.only_labels:
        steps.append("Check that those labels are right: `spamloop review list --in labelled`.")
    elif overview.state == "changed":
        steps.append("Label the commonest campaigns that no label covers: `spamloop templates`.")
    if status.new_labels:
        changes = counted(status.new_labels, "change")
        steps.append(f"Learn from {changes} to the labels: `spamloop retrain`.")
    lacking = recent.labels_to_settle() if overview.enough_labels else FEWEST_LABELS - labels
    if _often_unanswered(overview):
        steps.append("Many items expire unanswered, so review more often.")
    elif tone == "bad" or (overview.state != "too few" and lacking > status.waiting):
        steps.append("For more labels, raise `review.per_day` or `review.budget`.")
    if overview.imitations or (episode and episode.accounts):
        steps.append("See which accounts deserve a look: `spamloop accounts`.")
    if rules := len(overview.contradicted_rules):
        steps.append(f"Reviewers contradict {counted(rules, 'rule')}: `spamloop rules list`.")
    if (run := status.last_run) and run.verdict in ("failed", "refused", "rejected", "missed"):
        steps.append(f"The last retraining was not used ({run.verdict}): `spamloop models`.")
    if overview.state == "too few":
        steps.append(f"Report on more traffic: the monitors need {FEWEST_MESSAGES} messages.")
    if tone == "good":
        return " ".join(steps) or "Nothing now. Answer the review queue as it fills."
    return " ".join(steps) or "Answer the queue as it fills, then report again: `spamloop review`."


def rises(episode: EpisodeDetails) -> list[str]:
    """A sentence for each signal, the largest move first."""
    moves: dict[str, tuple[float, float]] = {}
    for alarm in episode.alarms:
        moves[alarm.signal] = moves.get(alarm.signal, (alarm.before,))[0], alarm.after
    return [
        f"{SIGNAL_NAMES[signal].capitalize()} {'rose' if after > before else 'fell'} "
        f"from {percent(before)} to {percent(after)}."
        for signal, (before, after) in sorted(moves.items(), key=lambda m: m[1][0] - m[1][1])
    ]


def _sources(episode: EpisodeDetails) -> str:
    """Names those that account for much of it, if any do."""
    largest = {"host": episode.hosts, "sender": episode.senders, "account": episode.accounts}
    named = [
        f"{kind} {excerpt(found[0].name, 60)}"
        for kind, found in largest.items()
        if found and 4 * found[0].messages >= episode.size
    ]
    return f"Behind it: {listed(named)}." if named else ""


def response(episode: EpisodeDetails) -> str:
    """What the loop did."""
    period = episode.period
    sentences = [
        f"On arrival it blocked {number(period.blocked)} and held {number(period.held)} of the "
        f"{counted(period.last - period.first + 1, 'message')} of that time.",
        f"Reviewers answered {counted(period.labels, 'item')} drawn from them.",
    ]
    told = {
        a: f"version {a.version} after message {a.first_message - 1:,}" for a in episode.changes
    }
    learnt = [one for one in told if not one.rollback]
    if len(learnt) > _NAMED_VERSIONS:
        start = learnt[0].first_message - 1
        sentences.append(f"It retrained {len(learnt)} times, first after message {start:,}.")
    elif learnt:
        sentences.append(f"It activated {listed([told[one] for one in learnt])}.")
    else:
        sentences.append("No new model was activated.")
    sentences += (f"It was rolled back to {told[one]}." for one in told if one.rollback)
    return " ".join(sentences)


def about(count: Estimate, is_wide: bool) -> str:
    """A wide interval is given alone, since its best guess would be taken for the answer.

    >>> count = Estimate(16.2, 3.0, 140.0, 58)
    >>> about(count, is_wide=False), about(count, is_wide=True)
    ('about 16 (likely 3 to 140)', '3 to 140')
    """
    span = f"{number(count.low)} to {number(count.high)}"
    if round(count.low) == round(count.high):
        return number(count.low)
    if is_wide or count.value is None:
        return span
    if count.value < 0.5:
        return f"perhaps none (likely up to {number(count.high)})"
    return f"about {number(count.value)} (likely {span})"
