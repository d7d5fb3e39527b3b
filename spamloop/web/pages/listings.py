"""Pages about many messages: the queue, campaigns, folders, accounts and the report."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal
from urllib.parse import urlencode

from fastapi import Response

from spamloop.clock import monotonic
from spamloop.filter import Filter
from spamloop.inert import clean
from spamloop.parsing import period
from spamloop.records import QueueItem, QueueReason, StoredMessage, Template
from spamloop.review.browsing import is_blind, spread
from spamloop.storage import folders, ledger
from spamloop.storage.messages import numbers, require_one
from spamloop.storage.queue import Order
from spamloop.web.bodies import ChosenMessages, MessageQuery, Position
from spamloop.web.pages.request import PAGE_SIZE, FromBrowser, PageRequest, router

# No index serves a search, so a page goes back in steps, and after a while offers to go on.
_STEP, _SECONDS = 100_000, 1.0
_MOST_READ, _MOST_COUNTED = 200, 10_000


@router.get("/queue")
def queue(
    request: FromBrowser,
    selection: ChosenMessages,
    reason: QueueReason | Literal[""] = "",
    order: Order = "useful",
    offset: Position = 0,
) -> Response:
    if order == "p_spam":
        reason = "uncertain"  # An audit item's place would give its score away.
    choices: dict[str, Any] = {"reason": reason, "order": order}
    choices |= {name: getattr(selection, name) for name in ("search", "category", "account")}
    given = {name: value for name, value in choices.items() if value}
    found = request.filter.queue(PAGE_SIZE + 1, offset=offset, **given)
    if offset and not found:
        return request.redirect(f"/queue?{urlencode(given)}")
    more = len(found) > PAGE_SIZE and urlencode({**given, "offset": offset + PAGE_SIZE})
    return _to_label(request, "queue.html", found[:PAGE_SIZE], more=more, **choices)


@router.get("/templates")
def templates(request: FromBrowser, account: str = "") -> Response:
    found = request.filter.templates(account=account)
    return _to_label(request, "templates.html", found.templates, coverage=found, account=account)


def _to_label(
    request: PageRequest, template: str, rows: Sequence[QueueItem | Template], **values: object
) -> Response:
    """A list whose rows each stand for many messages."""
    ids, region = [row.id for row in rows], request.filter.config.region
    with request.filter.database.read() as connection:
        stored = folders.by_id(connection, ids)
        sizes = {
            id: spread(connection, id, region, "campaign", _MOST_READ, _MOST_COUNTED) for id in ids
        }
    values = {"rows": rows, "stored": stored, "more": "", "cut_short": False} | values
    return request.page(template, campaigns=sizes, **values)


@router.get("/spam")
def spam_folder(request: FromBrowser, selection: ChosenMessages) -> Response:
    return _folder(request, "spam.html", replace(selection, view="spam"))


@router.get("/messages")
def messages(request: FromBrowser, selection: ChosenMessages) -> Response:
    return _folder(request, "messages.html", selection)


def _folder(request: PageRequest, template: str, selection: MessageQuery) -> Response:
    whole, region = selection.view == "all" and not selection.rule, request.filter.config.region
    # To list an audit item in a folder would tell where the filter put it.
    rows, more = _page(request.filter, selection, lambda one: whole or not is_blind(one))
    if selection.before and not (rows or more):
        return request.redirect(f"{request.http.url.path}?{selection.query(before='')}")
    cut_short = bool(more) and len(rows) < PAGE_SIZE
    if selection.search and not (whole or selection.before):
        # A search finds audit items from every folder alike, so finding one tells nothing.
        rows = _page(request.filter, replace(selection, view="all", rule=0), is_blind)[0] + rows
    with request.filter.database.read() as connection:
        campaign = selection.campaign and spread(connection, selection.campaign, region)
        is_id = cut_short and bool(numbers(connection, [clean(selection.search)]))
    values = {"rows": rows, "more": more, "cut_short": cut_short, "is_id": is_id}
    values |= {"search": selection.search, "account": selection.account}
    return request.page(template, selection=selection, campaign=campaign, **values)


def _page(
    spam_filter: Filter, selection: MessageQuery, is_shown: Callable[[StoredMessage], bool]
) -> tuple[list[StoredMessage], str]:
    """The rows, and the query of the next page if there may be one."""

    def ahead_of(id: str) -> int:
        return spam_filter.database.ask(require_one, id) - 1

    newest = spam_filter.database.ask(ledger.read).messages
    first, last = max(selection.first, 1), min(selection.last or newest, newest)
    last = min(last, ahead_of(selection.before)) if selection.before else last
    rows, deadline = list[StoredMessage](), monotonic() + _SECONDS
    is_narrowed = selection.search or selection.category or selection.account
    is_indexed = not (is_narrowed or selection.view in ("inbox", "spam"))
    while last >= first:
        start = first if is_indexed else max(first, last - _STEP + 1)
        step = replace(selection, first=start, last=last, before="")
        found = spam_filter.messages(**step.given(), limit=PAGE_SIZE + 1)
        rows += filter(is_shown, found)
        if len(rows) > PAGE_SIZE:
            return rows[:PAGE_SIZE], selection.query(before=rows[PAGE_SIZE - 1].id)
        last = ahead_of(found[-1].id) if len(found) > PAGE_SIZE else step.first - 1
        if last >= first and monotonic() > deadline:
            return rows, selection.query(last=last, before="")
    return rows, ""


@router.get("/report")
def report(request: FromBrowser, since: str = "", until: str = "") -> Response:
    period(since, until)  # A refusal inside the frame would be JSON.
    return request.page("report.html", since=since, until=until)


@router.get("/accounts")
def accounts(
    request: FromBrowser, search: str = "", since: str = "", until: str = "", offset: Position = 0
) -> Response:
    found = request.filter.accounts(*period(since, until), search=search)
    choices, end = {"search": search, "since": since, "until": until}, offset + PAGE_SIZE
    more = len(found) > end and urlencode({**choices, "offset": end})
    rows = found[offset:end]
    return request.page("accounts.html", rows=rows, count=len(found), more=more, **choices)


@router.get("/account")
def account(request: FromBrowser, name: str, since: str = "", until: str = "") -> Response:
    view = request.filter.account(name, *period(since, until))
    return request.page("account.html", view=view, name=name, since=since, until=until)
