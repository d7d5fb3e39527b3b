"""One stored message, with its timeline and category."""

from typing import cast

from fastapi import APIRouter, Response

from spamloop.records import Category
from spamloop.review import browsing
from spamloop.web.page_request import FromBrowser
from spamloop.web.pages.card import card

router = APIRouter()


@router.get("/message")
def message(request: FromBrowser, id: str) -> Response:
    shown, label = card(request, id), request.filter.labeller.current(id)
    with request.filter.database.read() as connection:
        erasure = browsing.what_erasure_takes(connection, id)
    return request.page(
        "message.html",
        card=shown,
        own_label=label if label and label.reviewer == request.reviewer else None,
        timeline=browsing.visible(shown.message, request.filter.timeline(id)),
        erasure=erasure,
    )


@router.post("/category")
def correct_category(request: FromBrowser) -> Response:
    if not (category := request.field("category")):
        return request.redirect(news="Choose a category first.")
    request.filter.set_category(request.id(), cast(Category, category), request.reviewer)
    return request.redirect(news=f"Its category is now {category}. Retraining learns from that.")


@router.post("/erase")
def erase(request: FromBrowser) -> Response:
    request.filter.erase(request.id())
    return request.redirect(news="The message is erased.")
