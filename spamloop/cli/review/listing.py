"""Looking at the queue and at stored messages."""

import shutil
import sys
from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Literal

import typer

from spamloop.cli.options import ConfigFile, Db, Json, open_filter
from spamloop.cli.output import print_json, print_table, say
from spamloop.cli.reasons import print_reasons, reasons_as_json
from spamloop.errors import InputError
from spamloop.filter import Filter
from spamloop.inert import note
from spamloop.records import Campaign, Category, QueueItem, QueueReason, StoredMessage
from spamloop.report.formats import UNKNOWN, excerpt, moment, probability
from spamloop.review.browsing import is_blind
from spamloop.storage import queue

Place = Annotated[
    Literal["queue", "inbox", "spam", "review", "labelled", "doubted", "all"],
    typer.Option("--in", help="The queue, or stored messages by where they are now."),
]
Why = Annotated[QueueReason | None, typer.Option("--reason", help="Why it was queued.")]
Search = Annotated[
    str | None,
    typer.Option(metavar="TEXT", help="Part of a text, sender, account or host, or an id."),
]
Order = Annotated[
    queue.Order | None, typer.Option("--sort", help="The queue's order. Default: useful.")
]
Limit = Annotated[int | None, typer.Option(metavar="N", min=0, help="At most this many.")]
Found = QueueItem | StoredMessage

_STORED_SHOWN = 100


def find(
    spam_filter: Filter,
    place: Place,
    reason: Why,
    search: Search,
    sort: Order,
    limit: Limit,
    category: Category | None = None,
    with_scores: bool = False,
) -> Sequence[Found]:
    if place == "queue":
        order = sort or "useful"
        if (reason, order) == ("audit", "p_spam") and not with_scores:
            order = "newest"  # An audit item's place would give its score away.
        return spam_filter.queue(
            limit, reason=reason, search=search, order=order, category=category
        )
    if reason or sort not in (None, "newest"):
        raise InputError("--reason and --sort are for the queue. Drop them or --in.")
    return spam_filter.messages(place, search=search, limit=limit, category=category)


def list_messages(
    place: Place = "queue",
    reason: Why = None,
    search: Search = None,
    sort: Order = None,
    limit: Limit = None,
    category: Annotated[Category | None, typer.Option(help="Only this mailbox category.")] = None,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """List the whole queue, or the newest 100 stored messages.

    Examples:
      spamloop review list --reason uncertain --sort count
      spamloop review list --in spam --search parcel --limit 500
      spamloop review list --in spam --category code
      spamloop review list --json
    """
    capped = limit is None and place != "queue"
    with open_filter(db, config) as spam_filter:
        most = _STORED_SHOWN if capped else limit
        found = find(spam_filter, place, reason, search, sort, most, category, as_json)
    if as_json:
        print_json([asdict(message) for message in found])
    elif not found:
        is_narrowed = reason or search or category or place != "queue"
        note("Nothing matches." if is_narrowed else "The queue is empty.")
    else:
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 200
        room = max(20, width - 34 - max(len(message.id) for message in found))
        print_table(
            ["id", "reason" if place == "queue" else "now in", ">P(spam)", ">count", "text"],
            [
                (
                    message.id,
                    message.reason if isinstance(message, QueueItem) else message.folder or "held",
                    _score(message),
                    f"{message.count:,}",
                    "(erased)" if message.text is None else excerpt(message.text, room),
                )
                for message in found
            ],
        )
    if capped and len(found) == _STORED_SHOWN:
        note(f"These are the newest {_STORED_SHOWN}. --limit shows more.")


def _score(message: Found) -> str:
    if is_blind(message):
        return "hidden"
    return UNKNOWN if message.p_spam is None else probability(message.p_spam)


def with_hosts(campaign: Campaign) -> str:
    hosts = [*campaign.top_hosts, *["…"] * (campaign.hosts > len(campaign.top_hosts))]
    return campaign.in_words() + (f" ({', '.join(hosts)})" if hosts else "")


def show(
    id: Annotated[str, typer.Argument(metavar="ID", help="Any stored message.")],
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Show one message, its cause, campaign and labels, and the active model's reasons.

    Examples:
      spamloop review show m17
    """
    with open_filter(db, config) as spam_filter:
        message, history = spam_filter.message(id), spam_filter.history(id)
        explanation = None
        if message.text is not None:
            explanation = spam_filter.explain(message.text, message.sender, message.account)
        campaign = spam_filter.campaign(id)
    if as_json:
        reasons = reasons_as_json(explanation) if explanation else {}
        more = {"history": [asdict(event) for event in history], "campaign": asdict(campaign)}
        print_json(asdict(message) | reasons | more)
        return
    blind = is_blind(message)
    arrival = f"{message.route}, P(spam) {_score(message)} by version {message.model_version}"
    facts = {
        "id": message.id,
        "text": "(erased)" if message.text is None else message.text,
        "sender": message.sender,
        "recipient": message.recipient,
        "account": message.account,
        "sent": message.sent_at is not None and moment(message.sent_at),
        "received": moment(message.received_at),
        "category": not blind and message.category,
        "on arrival": "hidden until labelled" if blind else message.route and arrival,
        "would have been": not blind and message.shadow_route,
        "because": not blind and message.cause and message.cause.detail,
        "now in": not blind and message.route and (message.folder or "held for review"),
        "queued": message.reason and f"{message.reason}, standing for {message.count:,}",
        "campaign": campaign.messages > 1 and with_hosts(campaign),
        "label": message.label or ("waiting" if message.waiting else "none"),
    }
    events = [
        (event.origin, f"{event.label or 'withdrawn'}, by {event.reviewer}, {moment(event.at)}")
        for event in history
    ]
    print_table(["", ""], [*((name, fact) for name, fact in facts.items() if fact), *events])
    if explanation and not blind:
        say(f"The active model gives P(spam) {probability(explanation.p_spam)}:")
        print_reasons(explanation)
