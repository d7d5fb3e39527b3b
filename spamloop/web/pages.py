"""The pages that a reviewer looks at."""

from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Response

from spamloop.errors import InputError
from spamloop.records import QueueItem, QueueReason
from spamloop.storage.folders import View
from spamloop.storage.queue import Order
from spamloop.text import MAX_TEXT_LENGTH, clean
from spamloop.web.bodies import read_form
from spamloop.web.evidence import evidence
from spamloop.web.page_request import PageRequest, Visiting, is_blind

PAGE_SIZE = 50
_PLACES_SEARCHED = 200
_FETCHES_PER_PAGE = 10
_VERSIONS_SHOWN = 200

router = APIRouter(include_in_schema=False)


@router.get("/")
def review(page_request: Visiting) -> Response:
    item = _claim(page_request)
    shown = evidence(page_request.filter, item.text) if item and not is_blind(item) else None
    return page_request.page(
        "review.html", item=item, evidence=shown, skipped=len(page_request.session.skipped)
    )


def _claim(page_request: PageRequest) -> QueueItem | None:
    """After a reload or an undo the same item comes up, although more useful ones have come."""
    session, ahead = page_request.session, []
    if session.showing is not None:
        ids = [item.id for item in page_request.filter.queue(_PLACES_SEARCHED)]
        ahead = ids[: ids.index(session.showing)] if session.showing in ids else []
    item = page_request.filter.claim(session.holder, [*session.skipped, *ahead])
    if ahead and (item is None or item.id != session.showing):
        item = page_request.filter.claim(session.holder, list(session.skipped))
    session.showing = item.id if item else None
    return item


@router.get("/queue")
def queue(
    page_request: Visiting,
    search: str = "",
    reason: QueueReason | Literal[""] = "",
    order: Order = "useful",
    offset: Annotated[int, Query(ge=0, lt=2**62)] = 0,
) -> Response:
    if order == "p_spam":
        reason = "uncertain"  # An audit item's place would give its score away.
    found = page_request.filter.queue(
        PAGE_SIZE + 1, reason=reason or None, search=search, order=order, offset=offset
    )
    choices = {"search": search, "reason": reason, "order": order}
    more = len(found) > PAGE_SIZE and urlencode({**choices, "offset": offset + PAGE_SIZE})
    return page_request.page("queue.html", rows=found[:PAGE_SIZE], more=more, **choices)


@router.get("/spam")
def spam_folder(page_request: Visiting, search: str = "", before: str = "") -> Response:
    return _folder(page_request, "spam.html", "spam", search, before)


@router.get("/messages")
def messages(
    page_request: Visiting, view: View = "all", search: str = "", before: str = ""
) -> Response:
    return _folder(page_request, "messages.html", view, search, before)


def _folder(
    page_request: PageRequest, template: str, view: View, search: str, before: str
) -> Response:
    rows = []
    for _ in range(_FETCHES_PER_PAGE):
        found = page_request.filter.messages(
            view, search=search, before=before, limit=PAGE_SIZE + 1
        )
        # To list an audit item in a folder would tell where the filter put it.
        rows += [one for one in found[:PAGE_SIZE] if view == "all" or not is_blind(one)]
        before = found[PAGE_SIZE - 1].id if len(found) > PAGE_SIZE else ""
        if not before or len(rows) >= PAGE_SIZE // 2:
            break
    more = before and urlencode({"view": view, "search": search, "before": before})
    return page_request.page(template, rows=rows, more=more, view=view, search=search)


@router.get("/message")
def message(page_request: Visiting, id: str) -> Response:
    stored = page_request.filter.message(id)
    explained = stored.text is not None and not is_blind(stored)
    return page_request.page(
        "message.html",
        message=stored,
        evidence=evidence(page_request.filter, stored.text or "") if explained else None,
        history=page_request.filter.history(id),
    )


@router.api_route("/try", methods=["GET", "POST"])
def try_a_text(page_request: Visiting) -> Response:
    text = clean(read_form(page_request.request).get("text", "")).replace("\r\n", "\n")
    if len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"The text is longer than {MAX_TEXT_LENGTH:,} characters. Shorten it.")
    return page_request.page(
        "try.html", text=text, evidence=text and evidence(page_request.filter, text)
    )


@router.get("/report")
def report(page_request: Visiting) -> Response:
    return page_request.page("report.html")


@router.get("/models")
def models(page_request: Visiting) -> Response:
    versions = page_request.filter.models()[::-1][:_VERSIONS_SHOWN]
    return page_request.page("models.html", versions=versions, runs=page_request.filter.runs())
