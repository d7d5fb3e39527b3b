"""One stored message, with its labels and category."""

from typing import cast

from fastapi import APIRouter, Response

from spamloop.records import Category
from spamloop.web.page_request import FromBrowser
from spamloop.web.pages.card import card

router = APIRouter()


@router.get("/message")
def message(request: FromBrowser, id: str) -> Response:
    return request.page(
        "message.html",
        card=card(request.filter, id),
        own_label=request.filter.labeller.current(id),
        history=request.filter.history(id),
    )


@router.post("/category")
def correct_category(request: FromBrowser) -> Response:
    category = request.field("category")
    request.filter.set_category(request.id(), cast(Category, category), request.reviewer)
    return request.redirect(news=f"Its category is now {category}. Retraining learns from that.")


@router.post("/erase")
def erase(request: FromBrowser) -> Response:
    request.filter.erase(request.id())
    return request.redirect(news="The text and sender are erased.")
