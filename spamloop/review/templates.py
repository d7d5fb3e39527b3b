"""How much of recent traffic the labels cover, and which campaigns to label next."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from spamloop.campaigns.reach import read_reach
from spamloop.records import Template, Templates
from spamloop.storage import labels
from spamloop.storage import templates as store
from spamloop.storage.database import Connection
from spamloop.storage.templates import Source

_RECENT_MESSAGES = 100_000
# A model that has seen no local label is sometimes sure and wrong, so size alone counts too.
_DOUBT_WHEN_SURE = 0.25


def templates(connection: Connection, limit: int | None, account: str | None) -> Templates:
    sources = store.sources(connection, _RECENT_MESSAGES, account)
    if not (total := _size(sources)):
        return Templates(0, 0, 0.0, ())
    uncovered = defaultdict(list)
    labelled = {one.campaign for one in sources}.intersection(
        labels.labelled_campaigns(connection, 0)
    )
    reach = read_reach(connection, labelled)
    for one in sources:
        if one.campaign not in reach or not reach[one.campaign].of_source(one.source):
            uncovered[one.campaign].append(one)
    covered = total - sum(map(_size, uncovered.values()))
    offered = sorted(uncovered.values(), key=_worth_labelling, reverse=True)[:limit]
    # Each is shown by its largest source, so that a rare imitation does not speak for the genuine.
    seqs = [max(group, key=lambda one: (one.size, one.seq)).seq for group in offered]
    shown = store.shown(connection, seqs)
    found = (
        Template(*shown[seq], size, size / total, sum(one.p_spam_sum for one in group) / size)
        for seq, group, size in zip(seqs, offered, map(_size, offered), strict=True)
    )
    return Templates(total, covered, covered / total, tuple(found))


def _worth_labelling(group: Sequence[Source]) -> tuple[float, int]:
    doubt = sum(one.doubt for one in group)
    return doubt + _DOUBT_WHEN_SURE * _size(group), max(one.seq for one in group)


def _size(sources: Iterable[Source]) -> int:
    return sum(one.size for one in sources)
