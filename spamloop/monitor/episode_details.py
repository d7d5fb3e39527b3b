"""What an episode was made of, and what the loop did about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

import numpy as np

from spamloop.monitor import trends
from spamloop.monitor.activations import Activation
from spamloop.monitor.drift import ALERT_MESSAGES
from spamloop.monitor.episodes import Episode
from spamloop.monitor.estimates import Period
from spamloop.monitor.label_alarms import ERRORS
from spamloop.monitor.sample import Sample, Source, first_host
from spamloop.monitor.scan import HISTORY
from spamloop.records import FLAG_SIGNALS, Alarm
from spamloop.storage import totals, traffic
from spamloop.storage.alarms import Status
from spamloop.storage.database import Connection
from spamloop.storage.messages import INBOX
from spamloop.storage.traffic import Arrival

_MOST_LISTED, _MOST_EXAMPLES = 5, 3
_FEWEST_MESSAGES = 3


@dataclass(frozen=True, slots=True)
class Contributor:
    """A campaign, host, sender or account that grew. A campaign's `name` is one of its texts.

    In a long episode the counts are scaled up from a sample.
    """

    name: str
    message_id: str
    messages: int
    delivered: int


@dataclass(frozen=True, slots=True)
class EpisodeDetails:
    """`ended_at` is None unless it is over. `changes` are the models activated during it or just
    after. `examples` are texts that show its signs, since a wave need not repeat any text."""

    first: int
    last: int
    size: int
    status: Status
    started_at: float
    ended_at: float | None
    alarms: tuple[Alarm, ...]
    period: Period
    changes: list[Activation]
    campaigns: list[Contributor]
    hosts: list[Contributor]
    senders: list[Contributor]
    accounts: list[Contributor]
    words: list[trends.Trend]
    examples: list[Contributor]

    @property
    def only_labels(self) -> bool:
        return all(alarm.signal == ERRORS for alarm in self.alarms)


def details(
    connection: Connection, episode: Episode, period: Period, changes: Sequence[Activation]
) -> EpisodeDetails:
    first, last = episode.first, episode.last
    earliest = max(first - max(HISTORY, last - first), 1)
    before = traffic.sample(connection, earliest, first - 1)
    during = traffic.sample(connection, first, last)
    sample, words = Sample(before + during), trends.rising_words(before, during)
    kept = last - max(first - 1, traffic.erased_to(connection))

    def grown(source: Source) -> list[Contributor]:
        return _contributors(sample, len(before), source, kept) if during else []

    return EpisodeDetails(
        first,
        last,
        episode.size,
        episode.status,
        totals.arrival_time(connection, first),
        totals.arrival_time(connection, last) if episode.status == "over" else None,
        episode.alarms,
        period,
        [one for one in changes if first < one.first_message <= last + ALERT_MESSAGES],
        grown("campaign"),
        grown("host"),
        grown("sender"),
        grown("account"),
        words,
        [_contributor([row], "campaign", 1) for row in _examples(episode, during, words)],
    )


def _examples(
    episode: Episode, during: Sequence[Arrival], words: Sequence[trends.Trend]
) -> list[Arrival]:
    """Honest messages show the signs too, so those with the highest scores are taken."""
    bits = reduce(or_, (FLAG_SIGNALS.get(alarm.signal, 0) for alarm in episode.alarms))
    worded = {text for word in words for text in word.examples}
    found = {
        row.text: row for row in during if row.text and (row.flags & bits or row.text in worded)
    }
    return sorted(found.values(), key=lambda row: -(row.p_spam or 0))[:_MOST_EXAMPLES]


def _contributors(sample: Sample, start: int, source: Source, length: int) -> list[Contributor]:
    """The largest of those that are commoner from row `start` on than before it."""
    keys, size = sample.keys[source], len(sample) - start
    before, now = (
        np.bincount(part[part >= 0], minlength=len(keys)) for part in np.split(keys, [start])
    )
    has_grown = trends.has_risen(now, size, before, start) if start else True
    chosen = np.flatnonzero(has_grown & (now >= _FEWEST_MESSAGES))
    largest = chosen[np.argsort(-now[chosen], kind="stable")][:_MOST_LISTED]
    members = ((start + np.flatnonzero(keys[start:] == key)).tolist() for key in largest)
    found = (
        _contributor([sample.rows[at] for at in its], source, length / size) for its in members
    )
    return [one for one in found if one.name]


def _contributor(rows: Sequence[Arrival], source: Source, scale: float) -> Contributor:
    row = rows[-1]
    names = {"campaign": row.text, "host": first_host(row), "sender": row.sender}
    delivered = sum(one.route == INBOX for one in rows)
    name = names.get(source, row.account) or ""
    return Contributor(name, row.id, round(scale * len(rows)), round(scale * delivered))
