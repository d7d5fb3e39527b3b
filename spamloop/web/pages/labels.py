"""The forms that label messages, and take labels back."""

from fastapi import APIRouter, Response

from spamloop.records import StoredMessage
from spamloop.report.formats import counted, probability
from spamloop.review.browsing import is_blind
from spamloop.stream.intake import checked_label
from spamloop.web.display import ROUTED, quoted
from spamloop.web.page_request import FromBrowser
from spamloop.web.pages.campaigns import offers_for_the_rest

router = APIRouter()


@router.post("/label")
def label(request: FromBrowser) -> Response:
    """A row's own button sends `spam` or `ham` with its id; otherwise `label` goes to each `id`."""
    own = next((name for name in ("spam", "ham") if name in request.form), None)
    name, ids = own or request.form.get("label", ""), request.ids(own or "id")
    if not ids:
        return request.redirect(news="Nothing was selected.")
    first = request.filter.message(ids[0])
    request.session.showing = None
    events, conflicts = request.filter.labeller.give(
        dict.fromkeys(ids, checked_label(name)), request.reviewer, as_of=request.seen_up_to()
    )
    request.tell_conflicts(conflicts)
    if not events:
        return request.redirect()
    request.service.sessions.push_undo(request.key, events)
    labelled = [id for id in ids if id not in conflicts]
    request.session.notices += offers_for_the_rest(request, labelled, name)
    if len(ids) > 1:
        return request.redirect(news=f"Labelled {counted(len(events), 'message')} {name}.")
    return request.redirect(news=f"Labelled {name}: {quoted(first)}{_revealed(first)}")


@router.post("/undo")
def undo(request: FromBrowser) -> Response:
    """Take back the form's `event`, or else this session's last action. Later labels stay."""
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
