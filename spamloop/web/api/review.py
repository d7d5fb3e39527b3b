"""The JSON API for messages, the queue and labels."""

from fastapi import Request
from starlette.convertors import PathConvertor, register_url_convertor

from spamloop import records
from spamloop.records import QueueReason
from spamloop.storage.folders import View
from spamloop.web import bodies
from spamloop.web.api import Limit, Position, Reviewer, new_router
from spamloop.web.service import Served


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
    before: str | None = None,
    limit: Limit = 100,
) -> list[records.StoredMessage]:
    """Stored traffic by where it is now, newest first. Pass the last `id` as the next `before`."""
    return service.filter.messages(
        view, category=category, search=search, before=before, limit=limit
    )


@router.get("/v1/messages/{id:any_id}")
def message(service: Served, id: str) -> records.StoredMessage:
    """A stored message. `route` is the decision on arrival, and `folder` where it is now."""
    return service.filter.message(id)


@router.delete("/v1/messages/{id:any_id}")
def erase(service: Served, id: str) -> records.StoredMessage:
    """Erase a message's text, sender, recipient and contacts. Score, route and label stay."""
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
) -> list[records.QueueItem]:
    """What waits for a label, most useful first."""
    return service.filter.queue(
        limit, reason=reason, search=search, offset=offset, category=category
    )


@router.get("/v1/templates")
def templates(service: Served, limit: Limit = 20) -> records.Templates:
    """The share of recent traffic that labels cover, and the largest and most doubtful templates
    of the rest. Label one by its `id`."""
    return service.filter.templates(limit)


@router.post("/v1/labels", openapi_extra=bodies.LABELS.openapi)
def label(request: Request, service: Served, reviewer: Reviewer = "api") -> dict[str, int]:
    """Label one stored message, or an array of them: all, or on an error none."""
    labels = {given["id"]: given["label"] for given in bodies.LABELS.read(request)[0]}
    service.filter.label_many(labels, reviewer)
    return {"labelled": len(labels)}


@router.post("/v1/labels/undo", openapi_extra=bodies.UNDO.openapi)
def undo(request: Request, service: Served, reviewer: Reviewer = "api") -> records.StoredMessage:
    """Take back a message's latest label or, with no `id`, the reviewer's latest."""
    (given,), _ = bodies.UNDO.read(request)
    return service.filter.message(service.filter.undo(given.get("id"), reviewer))


@router.post("/v1/categories", openapi_extra=bodies.CATEGORIES.openapi)
def correct(request: Request, service: Served, reviewer: Reviewer = "api") -> dict[str, int]:
    """Correct the category of one stored message, or of an array: all, or on an error none."""
    given = {one["id"]: one["category"] for one in bodies.CATEGORIES.read(request)[0]}
    service.filter.set_categories(given, reviewer)
    return {"corrected": len(given)}
