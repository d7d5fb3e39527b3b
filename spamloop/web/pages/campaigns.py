"""What a label would cover, and giving it to the rest of a campaign."""

from collections.abc import Iterable

from fastapi import APIRouter, Response

from spamloop.clock import monotonic
from spamloop.filter import Filter
from spamloop.records import Campaign
from spamloop.report.formats import counted
from spamloop.stream.intake import checked_label
from spamloop.web.display import quoted
from spamloop.web.page_request import FromBrowser, PageRequest
from spamloop.web.session import PageNotice

_SEARCH_SECONDS = 0.5
_OFFERS = 3

router = APIRouter()


def campaigns_of(spam_filter: Filter, ids: Iterable[str]) -> dict[str, Campaign]:
    """For as many as time allows, since each one is a search through the traffic."""
    found, deadline = {}, monotonic() + _SEARCH_SECONDS
    for id in ids:
        found[id] = spam_filter.campaign(id)
        if monotonic() > deadline:
            break
    return found


def offers_for_the_rest(request: PageRequest, ids: Iterable[str], label: str) -> list[PageNotice]:
    """Members of one campaign give equal summaries, and so one offer."""
    found = campaigns_of(request.filter, ids)
    unfinished = {campaign: id for id, campaign in found.items() if campaign.rest(label)}
    return [
        PageNotice(
            f"{quoted(request.filter.message(id))} is in a campaign of "
            f"{campaign.in_words()}. The same label would settle {campaign.rest(label):,} more.",
            id,
            label,
        )
        for campaign, id in list(unfinished.items())[:_OFFERS]
    ]


@router.post("/campaign")
def label_campaign(request: FromBrowser) -> Response:
    id, label = request.id(), request.field("label")
    moves = request.filter.preview_label(id, label, request.reviewer, scope="campaign").moves
    events, conflicts = request.filter.labeller.give(
        {id: checked_label(label)}, request.reviewer, "campaign", request.seen_up_to()
    )
    request.tell_conflicts(conflicts)
    if not events:
        return request.redirect()
    request.service.sessions.push_undo(request.key, events)
    return request.redirect(
        news=f"Labelled the campaign {label}: {counted(moves, 'message')} moved."
    )
