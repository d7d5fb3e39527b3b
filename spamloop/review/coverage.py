"""Which templates of recent traffic the labels cover, and which to label next."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from spamloop.records import Template, Templates
from spamloop.storage import templates as template_store
from spamloop.storage.database import Connection
from spamloop.storage.templates import Shown, Variety
from spamloop.text.duplicates import near_duplicate_groups

_RECENT_MESSAGES = 100_000
# A model that has seen no local label is sometimes sure and wrong, so size alone counts too.
_DOUBT_WHEN_SURE = 0.25


def templates(connection: Connection, limit: int | None) -> Templates:
    varieties = template_store.varieties(connection, _RECENT_MESSAGES)
    total = _size(varieties)
    if not total:
        return Templates(0, 0, 0.0, ())
    shown = template_store.shown(connection, [variety.seq for variety in varieties])
    uncovered = [left for group in _grouped(varieties, shown) if (left := _uncovered(group))]
    uncovered.sort(key=_worth_labelling, reverse=True)
    covered = total - sum(map(_size, uncovered))
    offered = tuple(_template(group, shown, total) for group in uncovered[:limit])
    return Templates(total, covered, covered / total, offered)


def _grouped(varieties: Sequence[Variety], shown: Mapping[int, Shown]) -> Iterable[list[Variety]]:
    """By template, joining templates that differ by a word or two, such as a name."""
    by_template: dict[int | str, list[Variety]] = defaultdict(list)
    for variety in varieties:
        by_template[variety.template or shown[variety.seq].text].append(variety)
    firsts = near_duplicate_groups([shown[same[0].seq].text for same in by_template.values()])
    groups: dict[int, list[Variety]] = defaultdict(list)
    for first, same in zip(firsts.tolist(), by_template.values(), strict=True):
        groups[first] += same
    return groups.values()


def _uncovered(group: Sequence[Variety]) -> list[Variety]:
    """A spam label covers its template. A ham label covers only its own sender or contacts,
    because the rest may be imitations."""
    if any(variety.label == "spam" for variety in group):
        return []
    senders = {variety.sender for variety in group if variety.label and variety.sender}
    contacts = {variety.contacts for variety in group if variety.label}
    return [v for v in group if v.sender not in senders and v.contacts not in contacts]


def _worth_labelling(group: Sequence[Variety]) -> tuple[float, int]:
    doubt = sum(variety.doubt for variety in group)
    return doubt + _DOUBT_WHEN_SURE * _size(group), max(variety.seq for variety in group)


def _template(group: Sequence[Variety], shown: Mapping[int, Shown], total: int) -> Template:
    """Shown by its commonest contacts, so that a rare imitation does not speak for the genuine."""
    sizes: dict[str | None, int] = defaultdict(int)
    for variety in group:
        sizes[variety.contacts] += variety.size
    usual = max(group, key=lambda variety: (sizes[variety.contacts], variety.size, variety.seq))
    size = _size(group)
    p_spam = sum(variety.p_spam_sum for variety in group) / size
    return Template(*shown[usual.seq], usual.sender, size, size / total, p_spam)


def _size(varieties: Iterable[Variety]) -> int:
    return sum(variety.size for variety in varieties)
