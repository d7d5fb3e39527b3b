"""Working the queue, one item at a time."""

import shlex

from fastapi import APIRouter, Response

from spamloop.web.page_request import FromBrowser
from spamloop.web.pages.card import card

router = APIRouter()


@router.get("/")
def review(request: FromBrowser) -> Response:
    session = request.session
    # After a reload or an undo the same item comes up, although more useful ones have come.
    item = request.filter.claim(session.holder, list(session.skipped), prefer=session.showing)
    session.showing = item.id if item else None
    return request.page(
        "review.html",
        item=item,
        card=item and card(request, item.id),
        skipped=len(request.session.skipped),
        database=shlex.quote(request.filter.database.name),
        base_url=request.filter.config.server.public_url or str(request.http.base_url),
    )


@router.post("/skip")
def skip(request: FromBrowser) -> Response:
    request.session.skipped.extend(request.ids())
    request.session.showing = None
    return request.redirect("/")


@router.post("/unskip")
def unskip(request: FromBrowser) -> Response:
    request.session.skipped.clear()
    return request.redirect("/")
