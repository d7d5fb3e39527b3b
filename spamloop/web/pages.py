"""The pages that a reviewer looks at."""

import secrets
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Response

from spamloop.errors import InputError
from spamloop.records import QueueItem, QueueReason
from spamloop.storage.folders import View
from spamloop.storage.queue import Order
from spamloop.text import MAX_TEXT_LENGTH, clean
from spamloop.web.evidence import evidence
from spamloop.web.page_request import FromBrowser, PageRequest, is_blind

PAGE_SIZE = 50
_PLACES_SEARCHED = 200
_FETCHES_PER_PAGE = 10
_VERSIONS_SHOWN = 200

router = APIRouter(include_in_schema=False)


@router.get("/")
def review(request: FromBrowser) -> Response:
    item = _claim(request)
    shown = (
        evidence(item.text, request.filter.explain(item.text))
        if item and not is_blind(item)
        else None
    )
    return request.page(
        "review.html", item=item, evidence=shown, skipped=len(request.session.skipped)
    )


def _claim(request: PageRequest) -> QueueItem | None:
    """After a reload or an undo the same item comes up, although more useful ones have come."""
    session, ahead = request.session, []
    if session.showing is not None:
        ids = [item.id for item in request.filter.queue(_PLACES_SEARCHED)]
        ahead = ids[: ids.index(session.showing)] if session.showing in ids else []
    item = request.filter.claim(session.holder, [*session.skipped, *ahead])
    if ahead and (item is None or item.id != session.showing):
        item = request.filter.claim(session.holder, list(session.skipped))
    session.showing = item.id if item else None
    return item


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


@router.get("/message")
def message(request: FromBrowser, id: str) -> Response:
    stored = request.filter.message(id)
    explained = stored.text is not None and not is_blind(stored)
    return request.page(
        "message.html",
        message=stored,
        evidence=evidence(stored.text or "", request.filter.explain(stored.text or ""))
        if explained
        else None,
        own_label=request.service.labels.current(id),
        history=request.filter.history(id),
    )


@router.get("/try")
def trial(request: FromBrowser, result: str = "") -> Response:
    text = dict(request.session.trials).get(result, "")
    if result and not text:
        return request.redirect("/try", "That text is no longer kept. Type it again.")
    shown = text and evidence(text, request.filter.explain(text))
    return request.page("try.html", text=text, evidence=shown)


@router.post("/try")
def try_a_text(request: FromBrowser) -> Response:
    """The result gets an address, so that Back works. The text stays out of that address."""
    text = clean(request.form.get("text", "")).replace("\r\n", "\n")
    if len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"The text is longer than {MAX_TEXT_LENGTH:,} characters. Shorten it.")
    result = secrets.token_hex(4) if text else ""
    request.session.trials.append((result, text))
    return request.redirect(f"/try?result={result}")


@router.get("/report")
def report(request: FromBrowser) -> Response:
    return request.page("report.html")


@router.get("/models")
def models(request: FromBrowser) -> Response:
    versions = request.filter.models()[::-1][:_VERSIONS_SHOWN]
    return request.page("models.html", versions=versions, runs=request.filter.runs())
