"""Lists of messages: the queue, the templates to label first, and the folders."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Response

from spamloop.filter import Filter
from spamloop.records import Category, QueueItem, QueueReason, StoredMessage, Template
from spamloop.report.formats import counted
from spamloop.review.browsing import Spread, is_blind, spread
from spamloop.storage import folders
from spamloop.storage.folders import View
from spamloop.storage.queue import Order
from spamloop.web.api import Position
from spamloop.web.page_request import PAGE_SIZE, FromBrowser, PageRequest
from spamloop.web.pages.campaigns import campaigns_of

_FETCHES_PER_PAGE = 10
_AUDIT_SEARCH = 500
_TEMPLATES_OFFERED = 20

router = APIRouter()


@dataclass(frozen=True)
class ListQuery:
    """The arguments of `Filter.messages` as an address has them, with "" and 0 for none."""

    view: View = "all"
    search: str = ""
    category: Category | Literal[""] = ""
    campaign: str = ""
    first: Position = 0
    last: Position = 0
    before: str = ""

    def find(self, spam_filter: Filter, limit: int) -> list[StoredMessage]:
        return spam_filter.messages(**self._given(), limit=limit)

    def query(self, **changes: Any) -> str:
        return urlencode(replace(self, **changes)._given())

    def _given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value}


@router.get("/queue")
def queue(
    request: FromBrowser,
    search: str = "",
    reason: QueueReason | Literal[""] = "",
    category: Category | Literal[""] = "",
    order: Order = "useful",
    offset: Position = 0,
) -> Response:
    if order == "p_spam":
        reason = "uncertain"  # An audit item's place would give its score away.
    found = request.filter.queue(
        PAGE_SIZE + 1,
        reason=reason or None,
        search=search,
        order=order,
        offset=offset,
        category=category or None,
    )
    choices = {"search": search, "reason": reason, "category": category, "order": order}
    if offset and not found:
        return request.redirect(f"/queue?{urlencode(choices)}")
    more = len(found) > PAGE_SIZE and urlencode({**choices, "offset": offset + PAGE_SIZE})
    rows, region = found[:PAGE_SIZE], request.filter.config.region
    with request.filter.database.read() as connection:
        campaigns = {
            row.id: _in_words(row.count, spread(connection, row, region))
            for row in rows
            if row.count > 1
        }
    return _to_label(request, "queue.html", rows, campaigns=campaigns, more=more, **choices)


def _in_words(messages: int, found: Spread) -> str:
    """
    >>> _in_words(30, Spread(1, 0, True)), _in_words(1200, Spread(200, 1, False))
    ('30 messages, 1 sender', '1,200 messages, 200+ senders, 1+ hosts')
    """
    sources = (
        counted(count, noun) if found.complete else f"{count:,}+ {noun}s"
        for noun, count in (("sender", found.senders), ("host", found.hosts))
        if count
    )
    return ", ".join([counted(messages, "message"), *sources])


@router.get("/templates")
def templates(request: FromBrowser) -> Response:
    found = request.filter.templates(_TEMPLATES_OFFERED)
    rows = found.templates
    searched = campaigns_of(request.filter, (row.id for row in rows if row.count > 1))
    campaigns = {id: campaign.in_words() for id, campaign in searched.items()}
    return _to_label(request, "templates.html", rows, campaigns=campaigns, coverage=found, more="")


def _to_label(
    request: PageRequest, template: str, rows: Sequence[QueueItem | Template], **values: object
) -> Response:
    """A list whose rows each stand for many messages."""
    with request.filter.database.read() as connection:
        stored = folders.by_id(connection, [row.id for row in rows])
    return request.page(template, rows=rows, stored=stored, **values)


@router.get("/spam")
def spam_folder(request: FromBrowser, selection: Annotated[ListQuery, Depends()]) -> Response:
    return _folder(request, "spam.html", replace(selection, view="spam"))


@router.get("/messages")
def messages(request: FromBrowser, selection: Annotated[ListQuery, Depends()]) -> Response:
    return _folder(request, "messages.html", selection)


def _folder(request: PageRequest, template: str, selection: ListQuery) -> Response:
    rows: list[StoredMessage] = []
    before, whole = selection.before, selection.view == "all"
    for _ in range(_FETCHES_PER_PAGE):
        found = replace(selection, before=before).find(request.filter, PAGE_SIZE + 1)
        # To list an audit item in a folder would tell where the filter put it.
        rows += [one for one in found[:PAGE_SIZE] if whole or not is_blind(one)]
        before = found[PAGE_SIZE - 1].id if len(found) > PAGE_SIZE else ""
        if not before or len(rows) >= PAGE_SIZE // 2:
            break
    if selection.before and not (rows or before):
        return request.redirect(f"{request.http.url.path}?{selection.query(before='')}")
    if selection.search and not (whole or selection.before):
        # A search finds audit items from every folder alike, so finding one tells nothing.
        anywhere = replace(selection, view="all").find(request.filter, _AUDIT_SEARCH)
        rows = [*filter(is_blind, anywhere), *rows]
    return request.page(
        template,
        rows=rows,
        more=before and selection.query(before=before),
        selection=selection,
        search=selection.search,
        campaign=selection.campaign and request.filter.campaign(selection.campaign),
    )
