"""The routes for gateways: submitting, scoring, outcomes and Twilio's webhook."""

from dataclasses import dataclass, fields, replace

from fastapi import Request, Response
from starlette.exceptions import HTTPException

from spamloop import records
from spamloop.parsing import as_message
from spamloop.records import Route
from spamloop.stream.wire import as_json
from spamloop.web import bodies
from spamloop.web.api import Limit, Position, new_router
from spamloop.web.page_request import address
from spamloop.web.service import Served

# About the number of words in an SMS of ten parts.
_MAX_REASONS = 300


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


router = new_router("Gateway")


@router.post(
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


@router.post("/v1/score", openapi_extra=bodies.TRIALS.openapi)
def score(request: Request, service: Served) -> Score | list[Score]:
    """The route and cause that one text, or each of an array, would get. Stores nothing.
    `baseline` and the weights of the `reasons` add up to `log_odds`. Past 300 reasons, the last
    one sums the weakest."""
    trials, is_array = bodies.TRIALS.read(request)
    scores = [_score(service.filter.explain(**trial)) for trial in trials]
    return scores if is_array else scores[0]


def _score(found: records.Explanation) -> Score:
    cause = found.cause or records.Cause.of_score(found.p_spam)
    whole = replace(found, reasons=_bounded(found.reasons), cause=cause)
    return Score(*(getattr(whole, field.name) for field in fields(Score)))


def _bounded(reasons: tuple[records.Reason, ...]) -> tuple[records.Reason, ...]:
    if len(reasons) <= _MAX_REASONS:
        return reasons
    strongest, rest = reasons[: _MAX_REASONS - 1], reasons[_MAX_REASONS - 1 :]
    weight = sum(reason.weight for reason in rest)
    return (*strongest, records.Reason(0, 0, "", f"{len(rest):,} weaker reasons", weight))


@router.post("/v1/reports", openapi_extra=bodies.REPORT.openapi)
def report_spam(request: Request, service: Served) -> records.UserReport:
    """Take a text that a recipient forwarded as spam. It is matched to stored traffic, or kept,
    and its campaign is queued for review. Sending it again changes nothing."""
    (given,), _ = bodies.REPORT.read(request)
    return service.filter.report_spam(**given)


@router.get("/v1/outcomes")
def outcomes(service: Served, after: Position = 0, limit: Limit = 1000) -> Outcomes:
    """What became of held and corrected messages, oldest first. Pass the answer's `cursor` as the
    next `after`, and none is missed. The latest outcome of an id holds; with `held`, an undo has
    held the message again. A cursor beyond the end is refused."""
    found = service.filter.outcomes(after, limit)
    return Outcomes(found, found[-1].cursor if found else after)


@router.post("/v1/twilio", response_class=Response)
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
