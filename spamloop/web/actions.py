"""What the pages' forms do. Ids come percent-encoded, because forms would alter line breaks."""

from contextlib import suppress
from typing import Annotated
from urllib.parse import unquote

from fastapi import APIRouter, Query, Response

from spamloop.errors import NotFoundError
from spamloop.records import LabelEvent, StoredMessage
from spamloop.report.formats import counted, excerpt, probability
from spamloop.web.bodies import read_form
from spamloop.web.page_request import Visiting, is_blind

_PAST = {"inbox": "delivered", "spam": "blocked", "review": "held"}

router = APIRouter(include_in_schema=False)


@router.post("/label")
def label(page_request: Visiting) -> Response:
    """A row's own button sends `spam` or `ham` with its id; otherwise `label` goes to each `id`."""
    form = read_form(page_request.request)
    name = next((name for name in ("spam", "ham") if name in form), None)
    ids = list(dict.fromkeys(map(unquote, form.getlist(name or "id"))))
    name, back = name or form.get("label", ""), form.get("back", "/")
    if not ids:
        return page_request.back_to(back, "Nothing was selected.")
    first = page_request.filter.message(ids[0])
    page_request.filter.label_many(dict.fromkeys(ids, name), page_request.reviewer)
    page_request.session.labelled.append(ids)
    page_request.session.showing = None
    if len(ids) > 1:
        return page_request.back_to(back, f"Labelled {counted(len(ids), 'message')} {name}.")
    return page_request.back_to(back, f"Labelled {name}: {_quoted(first)}{_revealed(first)}")


@router.post("/skip")
def skip(page_request: Visiting) -> Response:
    page_request.session.skipped.extend(map(unquote, read_form(page_request.request).getlist("id")))
    page_request.session.showing = None
    return page_request.back_to("/")


@router.post("/unskip")
def unskip(page_request: Visiting) -> Response:
    page_request.session.skipped.clear()
    return page_request.back_to("/")


@router.post("/undo")
def undo(page_request: Visiting) -> Response:
    """Take back the label of the form's `id`, or else this browser's last action."""
    form, session = read_form(page_request.request), page_request.session
    back, named = form.get("back", "/"), [unquote(id) for id in form.getlist("id")]
    ids = named or (session.labelled[-1] if session.labelled else [])
    undone = []
    for id in ids:
        # Another reviewer's later label is not ours to take back, unless asked for by name.
        events = page_request.filter.history(id)
        if named or _latest_labeller(events) == page_request.reviewer:
            with suppress(NotFoundError):
                undone.append(page_request.filter.undo(id, page_request.reviewer))
    if session.labelled and session.labelled[-1] == ids:
        session.labelled.pop()
    if not undone:
        return page_request.back_to(back, "There is no label of yours to undo.")
    session.showing = undone[0]
    return page_request.back_to(back, f"Took back {counted(len(undone), 'label')}.")


@router.post("/erase")
def erase(page_request: Visiting) -> Response:
    form = read_form(page_request.request)
    page_request.filter.erase(unquote(form.get("id", "")))
    return page_request.back_to(form.get("back", "/"), "The text and sender are erased.")


@router.post("/rollback")
def rollback(page_request: Visiting, version: Annotated[int, Query(ge=1, lt=2**31)]) -> Response:
    return page_request.back_to(
        "/models", f"Version {page_request.filter.rollback(version)} is now active."
    )


def _latest_labeller(events: list[LabelEvent]) -> str | None:
    standing: list[str] = []
    for event in events:
        standing = [*standing, event.reviewer] if event.label else standing[:-1]
    return standing[-1] if standing else None


def _quoted(message: StoredMessage) -> str:
    return f"“\u2068{excerpt(message.text or '', 48)}\u2069”"


def _revealed(message: StoredMessage) -> str:
    if not (is_blind(message) and message.route and message.p_spam is not None):
        return ""
    return f" The filter had {_PAST[message.route]} it, at P(spam) {probability(message.p_spam)}."
