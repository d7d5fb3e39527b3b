"""An episode in sentences."""

from spamloop.monitor.episodes import EpisodeDetails
from spamloop.monitor.estimates import Estimate
from spamloop.report.formats import counted, excerpt, listed, number, percent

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
_NAMED_VERSIONS = 4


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


def sources(episode: EpisodeDetails) -> str:
    """Names those that account for much of it, if any do."""
    largest = {"host": episode.hosts, "sender": episode.senders, "account": episode.accounts}
    named = [
        f"{kind} {excerpt(found[0].name, 60)}"
        for kind, found in largest.items()
        if found and 4 * found[0].messages >= episode.size
    ]
    return f"Behind it: {listed(named)}." if named else ""


def response(episode: EpisodeDetails) -> str:
    period = episode.period
    sentences = [
        f"On arrival it blocked {number(period.blocked)} and held {number(period.held)} of the "
        f"{counted(period.last - period.first + 1, 'message')} of that time.",
        f"Reviewers answered {counted(period.labels, 'item')} drawn from them.",
    ]
    learnt = [one for one in episode.changes if not one.rollback]
    if len(learnt) > _NAMED_VERSIONS:
        start = learnt[0].first_message - 1
        sentences.append(f"It retrained {len(learnt)} times, first after message {start:,}.")
    elif learnt:
        versions = [
            f"version {one.version} after message {one.first_message - 1:,}" for one in learnt
        ]
        sentences.append(f"It activated {listed(versions)}.")
    else:
        sentences.append("No new model was activated.")
    sentences += (
        f"It was rolled back to version {one.version} after message {one.first_message - 1:,}."
        for one in episode.changes
        if one.rollback
    )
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
