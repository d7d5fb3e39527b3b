"""The forms that label messages. Ids come percent-encoded, because forms alter line breaks."""

from typing import Annotated
from urllib.parse import unquote

from fastapi import APIRouter, Query, Response

from spamloop.records import StoredMessage
from spamloop.report.formats import counted, probability
from spamloop.stream.intake import checked_label
from spamloop.web.page_request import FromBrowser, PageRequest, is_blind

_PAST = {"inbox": "delivered", "spam": "blocked", "review": "held"}

router = APIRouter(include_in_schema=False)


@router.post("/label")
def label(request: FromBrowser) -> Response:
    """A row's own button sends `spam` or `ham` with its id; otherwise `label` goes to each `id`."""
    own = next((name for name in ("spam", "ham") if name in request.form), None)
    name, ids = own or request.form.get("label", ""), _ids(request, own or "id")
    if not ids:
        return request.redirect(news="Nothing was selected.")
    first, as_of = request.filter.message(ids[0]), request.number("as_of")
    request.session.showing = None
    events, conflicts = request.service.labels.add(
        ids, checked_label(name), request.reviewer, request.as_of if as_of is None else as_of
    )
    request.session.notices += request.notices_of(
        conflicts, "Not stored: {who} already labelled {text} {label} while this page was open."
    )
    if not events:
        return request.redirect()
    request.service.sessions.push_undo(request.key, events)
    if len(ids) > 1:
        return request.redirect(news=f"Labelled {counted(len(events), 'message')} {name}.")
    return request.redirect(news=f"Labelled {name}: {request.quoted(first)}{_revealed(first)}")


@router.post("/skip")
def skip(request: FromBrowser) -> Response:
    request.session.skipped.extend(_ids(request))
    request.session.showing = None
    return request.redirect("/")


@router.post("/unskip")
def unskip(request: FromBrowser) -> Response:
    request.session.skipped.clear()
    return request.redirect("/")


@router.post("/undo")
def undo(request: FromBrowser) -> Response:
    """Take back the form's `event`, or else this session's last action. Later labels stay."""
    named = request.number("event")
    events = [named] if named else request.service.sessions.pop_undo(request.key)
    undone = request.service.labels.take_back(events, request.reviewer)
    if not undone:
        changed = ": it has been changed or taken back since" if events else ""
        return request.redirect(news=f"There is no label of yours to undo{changed}.")
    first = request.filter.message(undone[0].id)
    request.session.showing = first.id
    news = f"Took back {undone[0].label} from {request.quoted(first)}"
    if len(undone) > 1:
        return request.redirect(news=f"{news} and {counted(len(undone) - 1, 'other message')}.")
    earlier = f" An earlier label, {first.label}, now holds." if first.label else ""
    return request.redirect(news=f"{news}.{earlier}")


@router.post("/erase")
def erase(request: FromBrowser) -> Response:
    request.filter.erase(unquote(request.form.get("id", "")))
    return request.redirect(news="The text and sender are erased.")


@router.post("/rollback")
def rollback(request: FromBrowser, version: Annotated[int, Query(ge=1, lt=2**31)]) -> Response:
    return request.redirect("/models", f"Version {request.filter.rollback(version)} is now active.")


def _ids(request: PageRequest, field: str = "id") -> list[str]:
    return list(dict.fromkeys(map(unquote, request.form.getlist(field))))


def _revealed(message: StoredMessage) -> str:
    if not (is_blind(message) and message.route and message.p_spam is not None):
        return ""
    done = _PAST[message.shadow_route or message.route]
    had = "would have" if message.shadow_route else "had"
    return f" The filter {had} {done} it, at P(spam) {probability(message.p_spam)}."
