"""The report's opening, in plain words: what changed, since when, what it cost, what to do."""

from dataclasses import dataclass

from spamloop.monitor.episodes import EpisodeDetails
from spamloop.monitor.estimates import WIDE, Period, labels_to_settle
from spamloop.monitor.overview import FEWEST_LABELS, FEWEST_MESSAGES, Overview
from spamloop.report.advice import next_steps, often_unanswered
from spamloop.report.episode_text import about, rises, sources
from spamloop.report.formats import counted, excerpt, listed, moment, number, whole_range
from spamloop.report.truth import Truth
from spamloop.report.truth_verdict import (
    LEAST_RECALL,
    MOST_HAM_BLOCKED,
    Tone,
    true_cost,
    true_headline,
)

_NAMED = 3
_MOST_LATE = 0.01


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
        return _without_traffic(overview)
    tone, headline = true_headline(truth) if truth else _headline(overview, recent)
    # A scenario is told from its beginning.
    episode = overview.episodes[0] if truth and overview.episodes else overview.episode
    return Verdict(
        tone,
        headline,
        changed=_changed(overview, episode),
        since=_since(overview, episode, truth),
        cost=true_cost(truth) if truth else _cost(overview, recent),
        action=next_steps(overview, tone),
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
    if overview.enough_labels and not recent.outcomes.has_spam:
        return "watch" if changed else "unknown", f"{opening}, and no spam was seen"
    if not overview.enough_labels or (stopped.value is None and stopped.labels < FEWEST_LABELS):
        return "watch" if changed else "unknown", (
            f"{joined} there are too few labels to measure the filter"
            + " lately" * overview.enough_labels
        )
    seems_poor = stopped.value is not None and stopped.value < LEAST_RECALL
    if stopped.is_wide or stopped.value is None:
        tone: Tone = "watch" if changed or seems_poor else "unknown"
        span = whole_range(stopped.low, stopped.high)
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
    if recent.ham_lost.low > MOST_HAM_BLOCKED:
        return "too much ham is lost"
    if recent.ham_late.low > _MOST_LATE:
        return "too much ham is late"
    if (
        recent.missed_spam.value
        and recent.missed_spam.low
        and recent.spam_stopped.high < LEAST_RECALL
    ):
        return "too much spam gets through"
    if earlier and recent.error_cost.low > earlier.error_cost.high:
        return "the filter makes more mistakes than before"
    return None


def _changed(overview: Overview, episode: EpisodeDetails | None) -> str:
    if episode:
        sentences = [*rises(episode)[:_NAMED], sources(episode)]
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


def _cost(overview: Overview, recent: Period) -> str:
    if not overview.enough_labels:
        labels = counted(overview.overall.labels if overview.overall else 0, "label")
        return (
            f"Not known: estimates need {FEWEST_LABELS} labels on messages that the filter drew "
            f"for review, and have {labels}. Other labels are no random sample."
        )
    sentences = [_mistakes("Of the last" if recent.first > overview.first else "Of these", recent)]
    if (episode := overview.episode) and episode.last < recent.first:
        sentences.insert(0, _mistakes("Of the episode’s", episode.period))
    if recent.spam_rate.value is None and recent.labels >= FEWEST_LABELS:
        sentences.append("Much of that traffic had no audit label, which widens the ranges.")
    elif to_settle := labels_to_settle(recent):
        sentences.append(
            f"About {counted(to_settle, 'more label')} on such traffic would narrow the share of "
            f"spam stopped to {100 * WIDE:.0f} points."
        )
    elif recent.error_cost.value is not None:
        before = overview.earlier.error_cost.value if overview.earlier else None
        against = "" if before is None else f", against {number(before, 1)} before"
        cost = number(recent.error_cost.value, 1)
        sentences.append(f"The best estimate of their cost is {cost} per 1,000 messages{against}.")
    if often_unanswered(overview):
        sentences.append(
            f"It may be far off: {counted(overview.queue.expired, 'queue item')} expired "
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
