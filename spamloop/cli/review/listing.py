"""Looking at the queue and at stored messages."""

import shutil
import sys
from dataclasses import asdict
from typing import Annotated, Literal

import typer

from spamloop.cli.options import ConfigFile, Db, Json, open_filter
from spamloop.cli.output import print_json, print_table, say
from spamloop.cli.reasons import print_stored_reasons, reasons_as_json
from spamloop.errors import InputError
from spamloop.filter import Filter
from spamloop.inert import note
from spamloop.records import ROUTED, Category, QueueItem, QueueReason, Spread, StoredMessage
from spamloop.report.formats import UNKNOWN, excerpt, moment, probability
from spamloop.review.browsing import is_blind, masked, spread, visible
from spamloop.storage import folders, queue

Place = Annotated[
    Literal["queue", "inbox", "spam", "review", "labelled", "doubted", "all"],
    typer.Option("--in", help="The queue, or stored messages by where they are now."),
]
Why = Annotated[QueueReason | None, typer.Option("--reason", help="Why it was queued.")]
Search = Annotated[
    str | None,
    typer.Option(metavar="TEXT", help="A word, number, sender or id."),
]
Order = Annotated[
    queue.Order | None, typer.Option("--sort", help="The queue's order. Default: useful.")
]
Limit = Annotated[int | None, typer.Option(metavar="N", min=0, help="At most this many.")]
OfCategory = Annotated[Category | None, typer.Option(help="Only this mailbox category.")]
Account = Annotated[str | None, typer.Option(metavar="NAME", help="Only exactly this account.")]
Found = QueueItem | StoredMessage

_STORED_SHOWN = 100
# With less room than this, each text gets a line of its own.
_LEAST_ROOM = 40


def find(
    spam_filter: Filter,
    place: Place,
    reason: Why,
    search: Search,
    sort: Order,
    limit: Limit,
    category: OfCategory,
    account: Account,
    with_scores: bool = False,
    rule: int | None = None,
) -> list[tuple[Found, StoredMessage]]:
    """Each queue item with its message, or each message twice."""
    if place != "queue":
        if reason or sort not in (None, "newest"):
            raise InputError("--reason and --sort are for the queue. Drop them or --in.")
        found = spam_filter.messages(
            place, search=search, limit=limit, category=category, account=account, rule=rule
        )
        # To be a rule's hit gives an audit item's route away.
        return [(one, one) for one in found if with_scores or not (rule and is_blind(one))]
    order = sort or "useful"
    if (reason, order) == ("audit", "p_spam") and not with_scores:
        order = "newest"  # An audit item's place would give its score away.
    items = spam_filter.queue(
        limit, reason=reason, search=search, order=order, category=category, account=account
    )
    with spam_filter.database.read() as connection:
        stored = folders.by_id(connection, [item.id for item in items])
    return [(item, stored[item.id]) for item in items]


def list_messages(
    place: Place = "queue",
    reason: Why = None,
    search: Search = None,
    sort: Order = None,
    limit: Limit = None,
    category: OfCategory = None,
    account: Account = None,
    rule: Annotated[int | None, typer.Option(metavar="ID", min=1, help="Only its hits.")] = None,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """List the whole queue, or the newest 100 stored messages.

    Examples:
      spamloop review list --reason uncertain --sort count
      spamloop review list --in spam --search parcel --limit 500
      spamloop review list --in spam --account acme --category code
      spamloop review list --json
    """
    place = "all" if rule and place == "queue" else place
    capped = limit is None and place != "queue"
    with open_filter(db, config) as spam_filter:
        most = _STORED_SHOWN if capped else limit
        found = find(
            spam_filter, place, reason, search, sort, most, category, account, as_json, rule
        )
    if as_json:
        print_json([asdict(message) for message, _ in found])
    elif not found:
        is_narrowed = reason or search or category or account or place != "queue"
        note("Nothing matches." if is_narrowed else "The queue is empty.")
    else:
        _print_list(found, is_queue=place == "queue")
    if capped and len(found) == _STORED_SHOWN:
        note(f"These are the newest {_STORED_SHOWN}. --limit shows more.")


def _print_list(found: list[tuple[Found, StoredMessage]], is_queue: bool) -> None:
    """A column that is empty throughout is left out."""
    rows = [
        {
            "id": row.id,
            "received, UTC": moment(message.received_at)[:16],
            "account": excerpt(message.account or "", 20),
            "recipient": excerpt(message.recipient or "", 20),
            "reason": row.reason if is_queue else "",
            "now": "hidden" if is_blind(row) else hold_in_words(row, message),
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
    if room >= _LEAST_ROOM:
        cells = ([*map(row.get, columns), text] for row, text in zip(rows, texts, strict=True))
        print_table([*columns, "text"], cells)
        return
    for row, text in zip(rows, texts, strict=True):
        say("  ".join(filter(None, row.values())))
        say(f"    {text}")


def _score(message: Found) -> str:
    if is_blind(message):
        return "hidden"
    return UNKNOWN if message.p_spam is None else probability(message.p_spam)


def hold_in_words(row: Found, message: StoredMessage) -> str:
    if row.held_until is None:
        return ROUTED[message.folder] if message.folder else "a report"
    count = f"{row.held:,} " if isinstance(row, QueueItem) else ""
    return f"{count}held until {moment(row.held_until)}"


def with_hosts(campaign: Spread) -> str:
    hosts = [*campaign.top_hosts, *["…"] * (campaign.hosts > len(campaign.top_hosts))]
    return campaign.in_words() + (f" ({', '.join(hosts)})" if hosts else "")


def show(
    id: Annotated[str, typer.Argument(metavar="ID", help="Any stored message.")],
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Show one message, its campaign, its timeline and the active model's reasons.

    Examples:
      spamloop review show m17
    """
    with open_filter(db, config) as spam_filter:
        message, timeline, explanation = spam_filter.message(id), spam_filter.timeline(id), None
        if message.text is not None:
            explanation = spam_filter.explain(message.text, message.sender, message.account)
        if as_json:
            more = {
                "history": list(map(asdict, spam_filter.history(id))),
                "timeline": list(map(asdict, timeline)),
                "campaign": asdict(spam_filter.campaign(id)),
            }
            reasons = reasons_as_json(explanation) if explanation else {}
            print_json(asdict(message) | reasons | more)
            return
        with spam_filter.database.read() as connection:
            campaign = spread(connection, id, spam_filter.config.region)
    blind = is_blind(message)
    facts = {
        "id": message.id,
        "text": "(erased)" if message.text is None else masked(message),
        "sent": message.sent_at is not None and moment(message.sent_at),
        "category": not blind and message.category,
        "now": not blind and message.route and hold_in_words(message, message),
        "P(spam)": message.p_spam is not None and _score(message),
        "campaign": campaign.messages > 1 and with_hosts(campaign),
        "label": message.label or ("waiting" if message.waiting else "none"),
    }
    print_table(["", ""], [(name, fact) for name, fact in facts.items() if fact])
    say()
    print_table(["", ""], [(moment(e.at), e.detail) for e in visible(message, timeline)])
    if explanation and not blind:
        say()
        print_stored_reasons(message, explanation)
