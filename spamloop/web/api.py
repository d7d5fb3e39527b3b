"""The JSON API. A route's docstring describes it in the OpenAPI document."""

from dataclasses import asdict, dataclass, fields, replace
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.exceptions import HTTPException

from spamloop import arguments as check
from spamloop import records
from spamloop.files import ReadOptions
from spamloop.inert import MAX_ID_LENGTH
from spamloop.parsing import TimeRange, as_message, period
from spamloop.records import QueueReason, Route, Scope
from spamloop.rule import ListImport, Rule, RuleList, RulePreview
from spamloop.stream.wire import as_json
from spamloop.web import bodies
from spamloop.web.bodies import ChosenMessages, Position, address
from spamloop.web.service import Served

ReviewerName = Annotated[str, Query(min_length=1, max_length=MAX_ID_LENGTH)]
Limit = Annotated[int, Query(ge=1, le=10_000)]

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
    cause: records.Cause
    category: records.Category | None = None
    shadow_route: Route | None = None
    held_until: float | None = None
    conflict: bool = False


@dataclass
class Score:
    route: Route
    p_spam: float
    log_odds: float
    baseline: float
    reasons: tuple[records.Reason, ...]
    rule_id: int | None
    category: records.Category | None
    cause: records.Cause
    model_version: int


@dataclass
class Outcomes:
    outcomes: list[records.Outcome]
    cursor: int


gateway, review, operation, rules = ROUTERS = [
    APIRouter(
        tags=[tag],
        # `admission` enforces tokens. This scheme only documents them.
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        responses={
            "4XX": {"model": Fault, "description": "Refused. `detail` names the cause."},
            503: {"model": Fault, "description": "Not done. Send it again after `Retry-After`."},
        },
    )
    for tag in ("Gateway", "Review", "Operation", "Rules")
]


@gateway.post(
    "/v1/messages",
    response_model=DecisionBody | list[DecisionBody],
    openapi_extra=bodies.MESSAGES.openapi,
)
async def submit(request: Request, service: Served) -> Response:
    """Route and store one message, or an array of them. The answer has the same shape, and means
    that they are committed. A retry gets its first decision. An id that another message has is
    made longer, with `conflict`. A held message goes its way at `held_until` at the latest. In
    shadow mode, `shadow_route` is the route not taken."""
    given, is_array = bodies.MESSAGES.read(request)
    decisions = await service.commits.submit(list(map(as_message, given)))
    answers = ", ".join(as_json(decisions))
    return Response(f"[{answers}]" if is_array else answers, media_type="application/json")


@gateway.post("/v1/score", openapi_extra=bodies.TRIALS.openapi)
def score(request: Request, service: Served) -> Score | list[Score]:
    """The route and cause that one text, or each of an array, would get. Stores nothing.
    `baseline` and the weights of the `reasons` add up to `log_odds`. Past 300 reasons, the last
    one sums the weakest."""
    trials, is_array = bodies.TRIALS.read(request)
    scores = [_score(service.filter.explain(**trial)) for trial in trials]
    return scores if is_array else scores[0]


def _score(found: records.Explanation) -> Score:
    reasons, cause = found.reasons, found.cause or records.Cause.of_score(found.p_spam)
    if len(rest := reasons[_MAX_REASONS - 1 :]) > 1:
        weight = sum(reason.weight for reason in rest)
        weaker = records.Reason(0, 0, "", f"{len(rest):,} weaker reasons", weight)
        reasons = (*reasons[: _MAX_REASONS - 1], weaker)
    whole = replace(found, reasons=reasons, cause=cause)
    return Score(*(getattr(whole, field.name) for field in fields(Score)))


@gateway.post("/v1/reports", openapi_extra=bodies.REPORT.openapi)
def report_spam(request: Request, service: Served) -> records.UserReport:
    """Take a text that a recipient forwarded as spam. It is matched to stored traffic, or kept,
    and its campaign is queued for review. Sending it again changes nothing."""
    return service.filter.report_spam(**bodies.REPORT.one(request))


@gateway.get("/v1/outcomes")
def outcomes(service: Served, after: Position = 0, limit: Limit = 1000) -> Outcomes:
    """What became of held and corrected messages, oldest first. Pass the answer's `cursor` as the
    next `after`, and none is missed. The latest outcome of an id holds; with `held`, an undo has
    held the message again. A cursor beyond the end is refused."""
    found = service.filter.outcomes(after, limit)
    return Outcomes(found, found[-1].cursor if found else after)


@gateway.post("/v1/twilio", response_class=Response)
async def twilio_webhook(request: Request, service: Served) -> Response:
    """Route and store a message that Twilio posts as a form, under its `MessageSid`. It is
    authenticated by `X-Twilio-Signature`, and answered with TwiML: a `<Redirect>` to
    `server.twilio_redirect` if it is to be delivered there, and otherwise nothing."""
    twilio, headers = service.twilio, request.headers
    if not twilio.key:
        raise HTTPException(403, "The Twilio webhook is off. Set SPAMLOOP_TWILIO_TOKEN.")
    form = bodies.read_form(request)
    base = service.filter.config.server.public_url or f"http://{headers['host']}"
    url = base.rstrip("/") + address(request)
    if not twilio.is_signed(url, form.multi_items(), headers.get("x-twilio-signature", "")):
        raise HTTPException(
            403,
            "X-Twilio-Signature does not match. Check the auth token, and that server.public_url "
            "is the address that Twilio calls.",
        )
    message = twilio.message(form)
    route = (await service.commits.submit([message]))[0].route if message else "inbox"
    return Response(twilio.twiml(route), media_type="text/xml")


@review.get("/v1/messages")
def messages(
    service: Served, chosen: ChosenMessages, limit: Limit = 100
) -> list[records.StoredMessage]:
    """Stored traffic by where it is now, newest first. Pass the last `id` as the next `before`.
    `account` is exact, `campaign` is the id of any of its messages, and `rule` gives its hits."""
    return service.filter.messages(**chosen.given(), limit=limit)


@review.get("/v1/messages/{id:any_id}")
def message(service: Served, id: str) -> records.StoredMessage:
    """A stored message. `route` is the decision on arrival, and `folder` where it is now."""
    return service.filter.message(id)


@review.get("/v1/timeline/{id:any_id}")
def timeline(service: Served, id: str) -> list[records.Event]:
    """What happened to a message and why, oldest first, in one sentence each."""
    return service.filter.timeline(id)


@review.delete("/v1/messages/{id:any_id}")
def erase(service: Served, id: str) -> records.StoredMessage:
    """Erase a message's text, sender, recipient and contacts, and the reports and training
    examples kept with that text. Score, route and label stay."""
    service.filter.erase(id)
    return service.filter.message(id)


@review.get("/v1/queue")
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


@review.get("/v1/templates")
def templates(service: Served, limit: Limit = 20, account: str | None = None) -> records.Templates:
    """The share of recent traffic that labels cover, and the largest and most doubtful campaigns
    of the rest. Label one by its `id`."""
    return service.filter.templates(limit, account=account)


@review.post("/v1/labels", openapi_extra=bodies.LABELS.openapi)
def label(
    request: Request, service: Served, reviewer: ReviewerName = "api", scope: Scope | None = None
) -> dict[str, int]:
    """Label one stored message, or an array of them: all, or on an error none. Each reaches the
    stored and future messages in its `scope`: by default its source."""
    labels, scopes = _labels(request, scope)
    service.filter.labeller.give(labels, check.name(reviewer), scopes)
    return {"labelled": len(labels)}


@review.post("/v1/labels/preview", openapi_extra=bodies.LABELS.openapi)
def preview(
    request: Request, service: Served, reviewer: ReviewerName = "api", scope: Scope | None = None
) -> records.LabelPreview:
    """How many stored messages of which accounts those labels would move. Stores nothing."""
    labels, scopes = _labels(request, scope)
    return service.filter.labeller.preview(labels, check.name(reviewer), scopes)


def _labels(request: Request, scope: Scope | None) -> tuple[dict[str, str], dict[str, Any]]:
    given, _ = bodies.LABELS.read(request)
    scopes = {one["id"]: one.get("scope") or scope for one in given}
    return {one["id"]: one["label"] for one in given}, scopes


@review.post("/v1/labels/undo", openapi_extra=bodies.UNDO.openapi)
def undo(
    request: Request, service: Served, reviewer: ReviewerName | None = None
) -> records.StoredMessage:
    """Take back a message's latest label or, with no `id`, the reviewer's latest. A `reviewer`
    who is named takes back only their own."""
    id, reviewer = bodies.UNDO.one(request).get("id"), reviewer and check.name(reviewer)
    return service.filter.message(service.filter.labeller.undo(id, reviewer, "api"))


@review.post("/v1/categories", openapi_extra=bodies.CATEGORIES.openapi)
def correct(request: Request, service: Served, reviewer: ReviewerName = "api") -> dict[str, int]:
    """Correct the category of one stored message, or of an array: all, or on an error none."""
    given = {one["id"]: one["category"] for one in bodies.CATEGORIES.read(request)[0]}
    service.filter.set_categories(given, reviewer)
    return {"corrected": len(given)}


async def _period(since: str = "", until: str = "") -> TimeRange:
    return period(since, until, ("since", "until"))


RangeQuery = Annotated[TimeRange, Depends(_period)]


@operation.get("/v1/status")
def status(service: Served) -> records.Status:
    """The latest `outcomes`, counts, the active model, and `problems` that need attention."""
    return service.filter.status()


@operation.get("/v1/accounts")
def accounts(
    service: Served, when: RangeQuery, search: str = "", limit: Limit = 10_000, offset: Position = 0
) -> list[records.Account]:
    """What each account sent in a period, those that deserve a look first."""
    return service.filter.accounts(*when, search=search)[offset : offset + limit]


@operation.get("/v1/account")
def account(service: Served, name: str, when: RangeQuery) -> dict[str, Any]:
    """One account's `figures`, its traffic by `days` and `hours`, its `campaigns` and `rules`."""
    return asdict(service.filter.account(name, *when))


@operation.get("/v1/models")
def models(service: Served) -> list[records.ModelSummary]:
    """All model versions, oldest first."""
    return service.filter.models()


@operation.post("/v1/models/rollback", openapi_extra=bodies.ROLLBACK.openapi)
def rollback(request: Request, service: Served) -> dict[str, int]:
    """Activate `version`, by default the one that the active one replaced. Going back sets aside
    the labels that came after it: see `/v1/labels/set-aside`."""
    return {"version": service.filter.rollback(**bodies.ROLLBACK.one(request), by="api")}


@operation.get("/v1/labels/set-aside")
def labels_set_aside(service: Served) -> dict[str, int]:
    """How many labels of each reviewer rollbacks have set aside."""
    return service.filter.labels_set_aside()


@operation.post("/v1/labels/restore", openapi_extra=bodies.RESTORE.openapi)
def restore_labels(request: Request, service: Served) -> dict[str, int]:
    """Bring back the labels of `reviewer` that rollbacks have set aside."""
    return {"restored": service.filter.restore_labels(**bodies.RESTORE.one(request), by="api")}


@operation.get("/v1/runs")
def runs(service: Served, limit: Limit = 50) -> list[records.Run]:
    """Retrainings and rollbacks with their verdicts, newest first."""
    return service.filter.runs(limit)


@operation.get("/v1/report", response_class=HTMLResponse)
async def report(service: Served, when: RangeQuery) -> Response:
    """The drift report, as one self-contained HTML file. `since` and `until` are seconds since
    1970 or ISO 8601."""
    html = await service.reports.html(when)
    return HTMLResponse(html, headers={"Content-Security-Policy": _REPORT_POLICY})


@operation.get("/metrics", response_class=PlainTextResponse)
def metrics(service: Served) -> Response:
    """Metrics for Prometheus."""
    return Response(service.metrics.exposition(), media_type=CONTENT_TYPE_LATEST)


@operation.head("/healthz", include_in_schema=False)
@operation.get("/healthz")
async def health() -> dict[str, str]:
    """200 while the server is up. It needs no token."""
    return {"status": "ok"}


@rules.get("/v1/rules")
def list_rules(
    service: Served,
    limit: Limit = 1000,
    offset: Position = 0,
    search: str | None = None,
    history: bool = False,
) -> list[Rule]:
    """The rules in force, newest first. With `history`, also the removed and the expired."""
    return service.filter.rules(limit, offset=offset, search=search, history=history)


@rules.post("/v1/rules", openapi_extra=bodies.RULES.openapi)
def add_rules(
    request: Request, service: Served, author: ReviewerName = "api", replace: bool = False
) -> Rule | dict[str, int]:
    """Add one rule, and get it back. Or add an array of them, all or none, and get the number
    that were new. `expires` is a time, or a while such as `7d`. It takes `replace` to change the
    expiry or limit of another author's rule, and an array never does."""
    given, is_array = bodies.RULES.read(request)
    if is_array:
        return {"added": service.filter.add_rules(given, author)}
    return service.filter.add_rule(**given[0], author=author, replace=replace)


@rules.post("/v1/rules/preview", openapi_extra=bodies.RULE.openapi)
def preview_rule(request: Request, service: Served) -> RulePreview:
    """How many recent messages a rule matches, and would have routed otherwise. Adds nothing."""
    given = {k: v for k, v in bodies.RULE.one(request).items() if k not in ("expires", "note")}
    return service.filter.preview_rule(**given)


@rules.get("/v1/rules/lists")
def rule_lists(service: Served) -> list[RuleList]:
    """The imported lists that have rules in force."""
    return service.filter.rule_lists()


@rules.post("/v1/rules/lists", openapi_extra={"requestBody": {"content": {"text/plain": {}}}})
def import_list(
    request: Request, service: Served, given: Annotated[bodies.ImportQuery, Query()]
) -> ListImport:
    """Import the body, a file of any kind that `spamloop rules import` reads, as a named list.
    `refresh` also removes what the list no longer has."""
    options = given.model_dump()
    reading = ReadOptions(sheet=options.pop("sheet"), text_column=options.pop("column"))
    return service.filter.import_rules(bytes(request.scope["body"]), reading=reading, **options)


@rules.delete("/v1/rules/lists")
def remove_list(service: Served, name: str, author: ReviewerName = "api") -> dict[str, int]:
    """Take back a list's rules, but those that another list has."""
    return {"removed": service.filter.remove_rule_list(name, author)}


@rules.delete("/v1/rules/{id}")
def remove_rule(service: Served, id: int, author: ReviewerName = "api") -> Rule:
    """Take a rule out of force. It stays in the history."""
    return service.filter.remove_rule(id, author)
