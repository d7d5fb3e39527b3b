"""Lists of messages: the queue, the templates to label first, and the folders."""

from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Response

from spamloop.records import QueueReason
from spamloop.storage.folders import View
from spamloop.storage.queue import Order
from spamloop.web.page_request import FromBrowser, PageRequest, is_blind

PAGE_SIZE = 50
_FETCHES_PER_PAGE = 10
_TEMPLATES_OFFERED = 20

router = APIRouter()


@router.get("/queue")
def queue(
    request: FromBrowser,
    search: str = "",
    reason: QueueReason | Literal[""] = "",
    order: Order = "useful",
    offset: Annotated[int, Query(ge=0, lt=2**62)] = 0,
) -> Response:
    if order == "p_spam":
        reason = "uncertain"  # An audit item's place would give its score away.
    found = request.filter.queue(
        PAGE_SIZE + 1, reason=reason or None, search=search, order=order, offset=offset
    )
    choices = {"search": search, "reason": reason, "order": order}
    if offset and not found:
        return request.redirect(f"/queue?{urlencode(choices)}")
    more = len(found) > PAGE_SIZE and urlencode({**choices, "offset": offset + PAGE_SIZE})
    return request.page("queue.html", rows=found[:PAGE_SIZE], more=more, **choices)


@router.get("/templates")
def templates(request: FromBrowser) -> Response:
    found = request.filter.templates(_TEMPLATES_OFFERED)
    return request.page("templates.html", coverage=found, rows=found.templates, more="")


@router.get("/spam")
def spam_folder(request: FromBrowser, search: str = "", before: str = "") -> Response:
    return _folder(request, "spam.html", "spam", search, before)


@router.get("/messages")
def messages(
    request: FromBrowser, view: View = "all", search: str = "", before: str = ""
) -> Response:
    return _folder(request, "messages.html", view, search, before)


def _folder(request: PageRequest, template: str, view: View, search: str, before: str) -> Response:
    rows = []
    for _ in range(_FETCHES_PER_PAGE):
        found = request.filter.messages(view, search=search, before=before, limit=PAGE_SIZE + 1)
        # To list an audit item in a folder would tell where the filter put it.
        rows += [one for one in found[:PAGE_SIZE] if view == "all" or not is_blind(one)]
        before = found[PAGE_SIZE - 1].id if len(found) > PAGE_SIZE else ""
        if not before or len(rows) >= PAGE_SIZE // 2:
            break
    if not (rows or before) and "before" in request.http.query_params:
        return request.redirect(
            f"{request.http.url.path}?{urlencode({'view': view, 'search': search})}"
        )
    if search and view != "all" and "before" not in request.http.query_params:
        # A search finds audit items from every folder alike, so finding one tells nothing.
        anywhere = request.filter.messages(search=search, limit=_FETCHES_PER_PAGE * PAGE_SIZE)
        rows = [*filter(is_blind, anywhere), *rows]
    more = before and urlencode({"view": view, "search": search, "before": before})
    return request.page(template, rows=rows, more=more, view=view, search=search)
