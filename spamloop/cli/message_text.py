"""Messages and their reasons, for a terminal."""

import shutil
import sys
from collections.abc import Iterator
from typing import Any

from spamloop.cli.output import Shown, Table
from spamloop.filter import Filter
from spamloop.records import ROUTED, Explanation, QueueItem, StoredMessage
from spamloop.report.notation import UNKNOWN, excerpt, moment, probability
from spamloop.review.browsing import is_blind, masked, spread, strongest, visible

# A queue item with its message, or a message twice.
ListedMessage = tuple[QueueItem | StoredMessage, StoredMessage]

# With less room than this, each text gets a line of its own.
_LEAST_ROOM = 40


def reasons(text: str, explanation: Explanation) -> Iterator[str]:
    """The strongest on each side, then whatever else it takes to add up to the score."""
    found, rest = strongest(text, explanation)
    for words, reads_as, weight, _ in found:
        reading = f' read as "{excerpt(reads_as, 60)}"' if reads_as else ""
        yield f"  {weight:+7.2f}  " + (f'"{excerpt(words, 60)}"{reading}' if words else reads_as)
    if round(rest, 2):
        yield f"  {rest:+7.2f}  the rest"
    yield f"  {explanation.baseline:+7.2f}  any message"
    yield f"  {explanation.log_odds:+7.2f}  in all, as log-odds of spam"


def stored_reasons(message: StoredMessage, explanation: Explanation) -> Iterator[str]:
    now, then = explanation.model_version, message.model_version
    which = {None: "", now: ", which decided,"}.get(then, f", not version {then} that decided,")
    yield f"Version {now}{which} now gives P(spam) {probability(explanation.p_spam)}:"
    yield from reasons(masked(message), explanation)


def reasons_as_json(explanation: Explanation) -> dict[str, Any]:
    fields = {k: getattr(explanation, k) for k in ("log_odds", "baseline", "rule_id", "reasons")}
    return fields | {"disguises": [str(each.name).lower() for each in explanation.disguises]}


def listing(found: list[ListedMessage], is_queue: bool) -> Iterator[Shown]:
    """A column that is empty throughout is left out."""
    rows = [
        {
            "id": row.id,
            "received, UTC": moment(message.received_at)[:16],
            "account": excerpt(message.account or "", 20),
            "recipient": excerpt(message.recipient or "", 20),
            "reason": row.reason if is_queue else "",
            "now": "hidden" if is_blind(row) else whereabouts(row, message),
            ">P(spam)": _score(row),
            ">count": f"{row.count:,}" if is_queue else "",
        }
        for row, message in found
    ]
    widths = {name: max(len(row[name] or "") for row in rows) for name in rows[0]}
    columns = [name for name, width in widths.items() if width]
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 260
    room = width - sum(max(widths[name], len(name)) + 2 for name in columns) - 1
    texts = ("(erased)" if m.text is None else excerpt(masked(m), max(room, 60)) for _, m in found)
    pairs = zip(rows, texts, strict=True)
    if room >= _LEAST_ROOM:
        yield Table([*columns, "text"], ([*map(row.get, columns), text] for row, text in pairs))
    else:
        yield (("  ".join(filter(None, row.values())), f"    {text}") for row, text in pairs)


def details(
    spam_filter: Filter, message: StoredMessage, why: Explanation | None
) -> Iterator[Shown]:
    blind, events = is_blind(message), visible(message, spam_filter.timeline(message.id))
    facts = {
        "id": message.id,
        "text": "(erased)" if message.text is None else masked(message),
        "sent": message.sent_at is not None and moment(message.sent_at),
        "category": not blind and message.category,
        "now": not blind and message.route and whereabouts(message, message),
        "P(spam)": message.p_spam is not None and _score(message),
        "campaign": campaign_of(spam_filter, message.id),
        "label": message.label or ("waiting" if message.waiting else "none"),
    }
    yield Table(["", ""], [(name, fact) for name, fact in facts.items() if fact])
    yield "", Table(["", ""], [(moment(event.at), event.detail) for event in events])
    if why and not blind:
        yield "", stored_reasons(message, why)


def whereabouts(row: QueueItem | StoredMessage, message: StoredMessage) -> str:
    if row.held_until is None:
        return ROUTED[message.folder] if message.folder else "a report"
    count = f"{row.held:,} " if isinstance(row, QueueItem) else ""
    return f"{count}held until {moment(row.held_until)}"


def campaign_of(spam_filter: Filter, id: str) -> str:
    """Its size and hosts, unless the message is alone in it."""
    size = spam_filter.database.ask(spread, id, spam_filter.config.region)
    hosts = ", ".join([*size.top_hosts, *["…"] * (size.hosts > len(size.top_hosts))])
    return size.in_words() + (hosts and f" ({hosts})") if size.messages > 1 else ""


def _score(message: QueueItem | StoredMessage) -> str:
    if is_blind(message):
        return "hidden"
    return UNKNOWN if message.p_spam is None else probability(message.p_spam)
