"""The JSON API for messages, the queue and labels."""

from typing import Annotated

from fastapi import Depends, Request
from starlette.convertors import PathConvertor, register_url_convertor

from spamloop import arguments as check
from spamloop import records
from spamloop.records import QueueReason, Scope
from spamloop.storage.folders import View
from spamloop.web import bodies
from spamloop.web.api import Limit, Position, Reviewer, new_router
from spamloop.web.service import Served

_Labels = tuple[dict[str, str], dict[str, Scope | None]]


class _AnyId(PathConvertor):
    regex = "(?s:.+)"


register_url_convertor("any_id", _AnyId())


router = new_router("Review")


@router.get("/v1/messages")
def messages(
    service: Served,
    view: View = "all",
    category: records.Category | None = None,
    search: str | None = None,
    account: str | None = None,
    campaign: str | None = None,
    rule: Position = 0,
    before: str | None = None,
    limit: Limit = 100,
) -> list[records.StoredMessage]:
    """Stored traffic by where it is now, newest first. Pass the last `id` as the next `before`.
    `account` is exact, `campaign` is the id of any of its messages, and `rule` gives its hits."""
    return service.filter.messages(
        view,
        category=category,
        search=search,
        account=account,
        campaign=campaign,
        rule=rule,
        before=before,
        limit=limit,
    )


@router.get("/v1/messages/{id:any_id}")
def message(service: Served, id: str) -> records.StoredMessage:
    """A stored message. `route` is the decision on arrival, and `folder` where it is now."""
    return service.filter.message(id)


@router.get("/v1/timeline/{id:any_id}")
def timeline(service: Served, id: str) -> list[records.Event]:
    """What happened to a message and why, oldest first, in one sentence each."""
    return service.filter.timeline(id)


@router.delete("/v1/messages/{id:any_id}")
def erase(service: Served, id: str) -> records.StoredMessage:
    """Erase a message's text, sender, recipient and contacts, and the reports and training
    examples kept with that text. Score, route and label stay."""
    service.filter.erase(id)
    return service.filter.message(id)


@router.get("/v1/queue")
def queue(
    service: Served,
    limit: Limit = 1000,
    offset: Position = 0,
    reason: QueueReason | None = None,
    search: str | None = None,
    category: records.Category | None = None,
    account: str | None = None,
) -> list[records.QueueItem]:
    """What waits for a label, most useful first. `held` copies wait, the first until
    `held_until`."""
    return service.filter.queue(
        limit, reason=reason, search=search, offset=offset, category=category, account=account
    )


@router.get("/v1/templates")
def templates(service: Served, limit: Limit = 20, account: str | None = None) -> records.Templates:
    """The share of recent traffic that labels cover, and the largest and most doubtful templates
    of the rest. Label one by its `id`."""
    return service.filter.templates(limit, account=account)


def _labels(request: Request, scope: Scope | None = None) -> _Labels:
    given = bodies.LABELS.read(request)[0]
    scopes = {one["id"]: one.get("scope") or scope for one in given}
    return {one["id"]: one["label"] for one in given}, scopes


Labels = Annotated[_Labels, Depends(_labels)]


@router.post("/v1/labels", openapi_extra=bodies.LABELS.openapi)
def label(given: Labels, service: Served, reviewer: Reviewer = "api") -> dict[str, int]:
    """Label one stored message, or an array of them: all, or on an error none. Each reaches the
    stored and future messages in its `scope`: by default its source."""
    labels, scopes = given
    service.filter.labeller.give(labels, check.name(reviewer), scopes)
    return {"labelled": len(labels)}


@router.post("/v1/labels/preview", openapi_extra=bodies.LABELS.openapi)
def preview(given: Labels, service: Served, reviewer: Reviewer = "api") -> records.LabelPreview:
    """How many stored messages of which accounts those labels would move. Stores nothing."""
    labels, scopes = given
    return service.filter.labeller.preview(labels, check.name(reviewer), scopes)


@router.post("/v1/labels/undo", openapi_extra=bodies.UNDO.openapi)
def undo(
    request: Request, service: Served, reviewer: Reviewer | None = None
) -> records.StoredMessage:
    """Take back a message's latest label or, with no `id`, the reviewer's latest. A `reviewer`
    who is named takes back only their own."""
    (given,), _ = bodies.UNDO.read(request)
    id = service.filter.labeller.undo(given.get("id"), reviewer and check.name(reviewer), "api")
    return service.filter.message(id)


@router.post("/v1/categories", openapi_extra=bodies.CATEGORIES.openapi)
def correct(request: Request, service: Served, reviewer: Reviewer = "api") -> dict[str, int]:
    """Correct the category of one stored message, or of an array: all, or on an error none."""
    given = {one["id"]: one["category"] for one in bodies.CATEGORIES.read(request)[0]}
    service.filter.set_categories(given, reviewer)
    return {"corrected": len(given)}
