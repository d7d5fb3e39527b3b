"""The JSON API. Each docstring is that route's description in the OpenAPI document."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic_core import to_json
from starlette.convertors import PathConvertor, register_url_convertor

from spamloop import records
from spamloop.parsing import as_message
from spamloop.records import QueueReason, Route
from spamloop.text import MAX_ID_LENGTH
from spamloop.web import bodies
from spamloop.web.service import Served

# About the number of words in an SMS of ten parts.
_MAX_REASONS = 300
_REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'none'; "
    "base-uri 'none'; frame-ancestors 'self'"
)


class _AnyId(PathConvertor):
    regex = "(?s:.+)"


register_url_convertor("any_id", _AnyId())


@dataclass
class Fault:
    detail: str


@dataclass
class DecisionBody:
    id: str
    route: Route
    p_spam: float
    model_version: int


@dataclass
class Score:
    route: Route
    p_spam: float
    log_odds: float
    baseline: float
    reasons: tuple[records.Reason, ...]
    rule_id: int | None


@dataclass
class Outcomes:
    outcomes: list[records.Outcome]
    cursor: int


# The guard enforces tokens. This scheme only documents them.
router = APIRouter(
    dependencies=[Depends(HTTPBearer(auto_error=False))],
    responses={
        "4XX": {"model": Fault, "description": "Refused. `detail` names the cause."},
        503: {"model": Fault, "description": "Not done. Send it again after `Retry-After`."},
    },
)

Reviewer = Annotated[str, Query(min_length=1, max_length=MAX_ID_LENGTH)]
Position = Annotated[int, Query(ge=0, lt=2**63)]
Limit = Annotated[int, Query(ge=1, le=10_000)]


@router.post(
    "/v1/messages",
    tags=["Gateway"],
    response_model=DecisionBody | list[DecisionBody],
    openapi_extra=bodies.MESSAGES.openapi,
)
async def submit(request: Request, service: Served) -> Response:
    """Route and store one message, or an array of them. The answer has the same shape, and means
    that they are committed. An id that is stored already gets its first decision."""
    given, is_array = bodies.MESSAGES.read(request)
    decisions = await service.commits.submit(list(map(as_message, given)))
    answers = [decision._asdict() for decision in decisions]
    return Response(to_json(answers if is_array else answers[0]), media_type="application/json")


@router.post("/v1/score", tags=["Gateway"], openapi_extra=bodies.TRIALS.openapi)
def score(request: Request, service: Served) -> Score | list[Score]:
    """Score one text, or an array of them, and store nothing. `baseline` and the weights of the
    `reasons` add up to `log_odds`. Past 300 reasons, the last one sums the weakest."""
    trials, is_array = bodies.TRIALS.read(request)
    scores = [
        Score(e.route, e.p_spam, e.log_odds, e.baseline, _bounded(e.reasons), e.rule_id)
        for e in (service.filter.explain(**trial) for trial in trials)
    ]
    return scores if is_array else scores[0]


def _bounded(reasons: tuple[records.Reason, ...]) -> tuple[records.Reason, ...]:
    if len(reasons) <= _MAX_REASONS:
        return reasons
    strongest, rest = reasons[: _MAX_REASONS - 1], reasons[_MAX_REASONS - 1 :]
    weight = sum(reason.weight for reason in rest)
    return (*strongest, records.Reason(0, 0, "", f"{len(rest):,} weaker reasons", weight))


@router.get("/v1/outcomes", tags=["Gateway"])
def outcomes(service: Served, after: Position = 0, limit: Limit = 1000) -> Outcomes:
    """What became of held and corrected messages, oldest first. Pass the answer's `cursor` as the
    next `after`, and none is missed. The latest outcome of an id holds."""
    found = service.filter.outcomes(after, limit)
    return Outcomes(found, found[-1].cursor if found else after)


@router.get("/v1/messages/{id:any_id}", tags=["Review"])
def message(service: Served, id: str) -> records.StoredMessage:
    """A stored message. `route` is the decision on arrival, and `folder` where it is now."""
    return service.filter.message(id)


@router.delete("/v1/messages/{id:any_id}", tags=["Review"])
def erase(service: Served, id: str) -> records.StoredMessage:
    """Erase a message's text and sender for good. Its score, route and label stay."""
    service.filter.erase(id)
    return service.filter.message(id)


@router.get("/v1/queue", tags=["Review"])
def queue(
    service: Served,
    limit: Limit = 1000,
    offset: Position = 0,
    reason: QueueReason | None = None,
    search: str | None = None,
) -> list[records.QueueItem]:
    """What waits for a label, most useful first."""
    return service.filter.queue(limit, reason=reason, search=search, offset=offset)


@router.post("/v1/labels", tags=["Review"], openapi_extra=bodies.LABELS.openapi)
def label(request: Request, service: Served, reviewer: Reviewer = "api") -> dict[str, int]:
    """Label one stored message, or an array of them: all, or on an error none."""
    labels = {given["id"]: given["label"] for given in bodies.LABELS.read(request)[0]}
    service.filter.label_many(labels, reviewer)
    return {"labelled": len(labels)}


@router.post("/v1/labels/undo", tags=["Review"], openapi_extra=bodies.UNDO.openapi)
def undo(request: Request, service: Served, reviewer: Reviewer = "api") -> records.StoredMessage:
    """Take back a message's latest label or, with no `id`, the reviewer's latest."""
    (given,), _ = bodies.UNDO.read(request)
    return service.filter.message(service.filter.undo(given.get("id"), reviewer))


@router.get("/v1/status", tags=["Operation"])
def status(service: Served) -> records.Status:
    """Counts, the active model, the last retraining, and `problems` that need attention."""
    return service.filter.status()


@router.get("/v1/models", tags=["Operation"])
def models(service: Served) -> list[records.ModelSummary]:
    """All model versions, oldest first."""
    return service.filter.models()


@router.post("/v1/models/rollback", tags=["Operation"], openapi_extra=bodies.ROLLBACK.openapi)
def rollback(request: Request, service: Served) -> dict[str, int]:
    """Activate `version`, by default the one that the active one replaced. Going back sets aside
    the labels that came after it: see `/v1/labels/set-aside`."""
    (given,), _ = bodies.ROLLBACK.read(request)
    return {"version": service.filter.rollback(given.get("version"), by="api")}


@router.get("/v1/labels/set-aside", tags=["Operation"])
def labels_set_aside(service: Served) -> dict[str, int]:
    """How many labels of each reviewer rollbacks have set aside."""
    return service.filter.labels_set_aside()


@router.post("/v1/labels/restore", tags=["Operation"], openapi_extra=bodies.RESTORE.openapi)
def restore_labels(request: Request, service: Served) -> dict[str, int]:
    """Bring back the labels of `reviewer` that rollbacks have set aside."""
    (given,), _ = bodies.RESTORE.read(request)
    return {"restored": service.filter.restore_labels(given["reviewer"], by="api")}


@router.get("/v1/runs", tags=["Operation"])
def runs(service: Served, limit: Limit = 50) -> list[records.Run]:
    """Retrainings and rollbacks with their verdicts, newest first."""
    return service.filter.runs(limit)


@router.get("/v1/report", tags=["Operation"], response_class=HTMLResponse)
async def report(service: Served) -> Response:
    """The drift report as of now, as one self-contained HTML file."""
    html = await service.reports.html()
    return HTMLResponse(html, headers={"Content-Security-Policy": _REPORT_POLICY})


@router.get("/metrics", tags=["Operation"], response_class=PlainTextResponse)
def metrics(service: Served) -> Response:
    """Metrics for Prometheus."""
    return Response(service.metrics.exposition(), media_type=CONTENT_TYPE_LATEST)


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", tags=["Operation"])
async def health() -> dict[str, str]:
    """200 while the server is up. It needs no token."""
    return {"status": "ok"}
