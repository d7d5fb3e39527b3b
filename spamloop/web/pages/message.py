"""One stored message, with its labels."""

from urllib.parse import unquote

from fastapi import APIRouter, Response

from spamloop.web.page_request import FromBrowser
from spamloop.web.pages.card import card

router = APIRouter()


@router.get("/message")
def message(request: FromBrowser, id: str) -> Response:
    return request.page(
        "message.html",
        card=card(request.filter, id),
        own_label=request.service.labels.current(id),
        history=request.filter.history(id),
    )


@router.post("/erase")
def erase(request: FromBrowser) -> Response:
    request.filter.erase(unquote(request.form.get("id", "")))
    return request.redirect(news="The text and sender are erased.")
