"""Working the queue, one item at a time."""

import shlex

from fastapi import APIRouter, Response

from spamloop.records import QueueItem
from spamloop.review import work_order
from spamloop.web.page_request import FromBrowser, PageRequest
from spamloop.web.pages.card import card

router = APIRouter()


@router.get("/")
def review(request: FromBrowser) -> Response:
    item = _claim(request)
    return request.page(
        "review.html",
        item=item,
        card=item and card(request.filter, item.id),
        skipped=len(request.session.skipped),
        database=shlex.quote(request.filter.database.name),
        base_url=request.filter.config.server.public_url or str(request.http.base_url),
    )


def _claim(request: PageRequest) -> QueueItem | None:
    """After a reload or an undo the same item comes up, although more useful ones have come."""
    session, config, now = request.session, request.filter.config, request.service.clock.now()
    with request.filter.database.write() as connection:
        item = work_order.claim(
            connection, config, session.holder, session.skipped, now, prefer=session.showing
        )
    session.showing = item.id if item else None
    return item


@router.post("/skip")
def skip(request: FromBrowser) -> Response:
    request.session.skipped.extend(request.ids())
    request.session.showing = None
    return request.redirect("/")


@router.post("/unskip")
def unskip(request: FromBrowser) -> Response:
    request.session.skipped.clear()
    return request.redirect("/")
