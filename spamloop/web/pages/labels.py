"""The forms that label messages, and take labels back."""

from collections.abc import Sequence
from typing import Any

from fastapi import Response

from spamloop import arguments as check
from spamloop.plural import counted
from spamloop.records import ROUTED, Scope, StoredMessage
from spamloop.report.notation import probability
from spamloop.review.browsing import contradicts, is_blind
from spamloop.stream.intake import checked_label
from spamloop.web.display import quoted
from spamloop.web.pages.request import FromBrowser, PageRequest, router
from spamloop.web.session import PageNotice

_OFFERS = 3
_CONFLICT = "Not stored: {who} already labelled {text} {label} while this page was open."


@router.post("/label")
def label(request: FromBrowser) -> Response:
    """A row's own button sends `spam` or `ham` with its id; otherwise `label` goes to each `id`."""
    own = next((name for name in ("spam", "ham") if name in request.form), None)
    if not (ids := request.ids(own or "id")):
        return request.redirect(news="Nothing was selected.")
    name = checked_label(own or request.field("label"))
    scope = check.scope(request.field("scope") or None)
    chosen, is_confirmed = list(map(request.filter.message, ids)), "confirmed" in request.form
    request.session.question = None if is_confirmed else _question(request, chosen, name, scope)
    if request.session.question:
        return request.redirect("/confirm")
    request.session.showing = None
    events, conflicts = request.filter.labeller.give(
        dict.fromkeys(ids, name), request.reviewer, scope, request.seen_up_to()
    )
    request.tell(conflicts, _CONFLICT)
    if not events:
        return request.redirect()
    request.service.sessions.push_undo(request.key, events)
    if scope is None:
        _offer_campaigns(request, [one for one in chosen if one.id not in conflicts], name)
    done = f"{name}, with the scope {scope}" if scope else name
    if len(ids) > 1:
        return request.redirect(news=f"Labelled {counted(len(events), 'message')} {done}.")
    return request.redirect(news=f"Labelled {done}: {quoted(chosen[0])}{_revealed(chosen[0])}")


def _question(
    request: PageRequest, chosen: Sequence[StoredMessage], label: str, scope: Scope | None
) -> dict[str, Any] | None:
    """What to show first, if the label does more than its form said, or much against the scores.

    The form names as `told` each scope whose effect stood beside its buttons.
    """
    told, seen = request.form.getlist("told"), [one for one in chosen if not is_blind(one)]
    preview = request.filter.labeller.preview({m.id: label for m in seen}, request.reviewer, scope)
    effect, blind = request.filter.previews.effect, [] if told else filter(is_blind, chosen)
    audits = {one.id: effect(one.id, label, scope, request.reviewer) for one in blind}
    own_moves = sum(one.folder != {"ham": "inbox"}.get(label, label) for one in seen)
    against = [one.id for one in seen if contradicts(one, label) and preview.moves > 1]
    untold = preview.moves > own_moves and preview.scope not in told
    if not (against or untold or any(one.messages > 1 for one in audits.values())):
        return None
    ids = [*against, *(one.id for one in chosen if one.id not in against)]
    shown = {"ids": ids, "against": against, "preview": seen and preview, "audits": audits}
    back = request.own_page(request.field("back"))
    return shown | {"label": label, "scope": scope, "back": back, "seen": request.seen_up_to()}


@router.get("/confirm")
def confirm(request: FromBrowser) -> Response:
    if not (question := request.session.question):
        return request.redirect("/")
    chosen = list(map(request.filter.message, question["ids"]))
    return request.page("confirm.html", chosen=chosen, **question)


def _offer_campaigns(request: PageRequest, labelled: Sequence[StoredMessage], label: str) -> None:
    """Members of one campaign give equal effects, and so one offer."""
    rest = request.filter.previews.rest_of_campaign
    found = {rest(one.id, label, request.reviewer): one for one in labelled[:_OFFERS]}
    for effect, one in found.items():
        if effect:
            text = f"{label.capitalize()} for the whole campaign of {quoted(one)} {effect.words}."
            request.session.notices.append(PageNotice(text, one.id, label, bool(effect.moves)))


@router.post("/undo")
def undo(request: FromBrowser) -> Response:
    """Take back the form's `event`, or else this session's last action. Colleagues' labels stay."""
    named = request.number("event")
    events = [named] if named else request.service.sessions.pop_undo(request.key)
    undone = request.filter.labeller.take_back(events, request.reviewer)
    if not undone:
        changed = ": it has been changed or taken back since" if events else ""
        return request.redirect(news=f"There is no label of yours to undo{changed}.")
    first = request.filter.message(undone[0].id)
    request.session.showing = first.id
    news = f"Took back {undone[0].label} from {quoted(first)}"
    if len(undone) > 1:
        return request.redirect(news=f"{news} and {counted(len(undone) - 1, 'other message')}.")
    earlier = f" An earlier label, {first.label}, now holds." if first.label else ""
    return request.redirect(news=f"{news}.{earlier}")


def _revealed(message: StoredMessage) -> str:
    if not (is_blind(message) and message.route and message.p_spam is not None):
        return ""
    done = ROUTED[message.shadow_route or message.route]
    had = "would have" if message.shadow_route else "had"
    return f" The filter {had} {done} it, at P(spam) {probability(message.p_spam)}."
