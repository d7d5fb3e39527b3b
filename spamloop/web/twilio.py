"""Twilio's webhook for incoming messages."""

import base64
import hmac
import logging
import re
from collections.abc import Iterable
from urllib.parse import urlsplit
from xml.sax.saxutils import escape

from fastapi import APIRouter, Request, Response
from starlette.exceptions import HTTPException

from spamloop.config import Server
from spamloop.parsing import parse_message
from spamloop.records import Route
from spamloop.web.bodies import read_form
from spamloop.web.page_request import address
from spamloop.web.service import Served

_XML = '<?xml version="1.0" encoding="UTF-8"?>'
# Anyone can post here, and must not be able to flood the log.
_QUIET_SECONDS = 10.0
_URL = re.compile(r"(https?)://([^/]*?)(:\d+)?(/.*)", re.DOTALL)
_FIELDS = {
    "text": "Body",
    "id": "MessageSid",
    "sender": "From",
    "recipient": "To",
    "account": "AccountSid",
}

router = APIRouter()
log = logging.getLogger("spamloop")


@router.post("/v1/twilio", tags=["Gateway"], response_class=Response)
async def twilio_webhook(request: Request, service: Served) -> Response:
    """Route and store a message that Twilio posts as a form, under its `MessageSid`. It is
    authenticated by `X-Twilio-Signature`, and answered with TwiML: a `<Redirect>` to
    `server.twilio_redirect` if it is to be delivered there, and otherwise nothing."""
    settings = service.filter.config.server
    key = settings.twilio_token and settings.twilio_token.get_secret_value()
    if not key:
        raise HTTPException(403, "The Twilio webhook is off. Set SPAMLOOP_TWILIO_TOKEN.")
    form = read_form(request)
    base = settings.public_url or f"http://{request.headers['host']}"
    url = base.rstrip("/") + address(request)
    given = request.headers.get("x-twilio-signature", "").encode()
    expected = (_signature(key, spelling, form.multi_items()) for spelling in _spellings(url))
    if not any(hmac.compare_digest(given, signature) for signature in expected):
        _log_refusal(request, url.partition("?")[0], service.clock.now())
        raise HTTPException(
            403,
            "X-Twilio-Signature does not match. Check the auth token, and that server.public_url "
            "is the address that Twilio calls.",
        )
    if not form.get("MessageSid") or "Body" not in form:
        raise HTTPException(422, "The form needs MessageSid and Body. Is this an incoming message?")
    message = parse_message({field: form.get(name) for field, name in _FIELDS.items()})
    (decision,) = await service.commits.submit([message])
    return Response(_XML + _twiml(decision.route, settings), media_type="text/xml")


def _twiml(route: Route, settings: Server) -> str:
    kept = route == "spam" or (route == "review" and settings.twilio_held == "keep")
    if kept or not settings.twilio_redirect:
        return "<Response/>"
    target = urlsplit(settings.twilio_redirect)
    if route == "review":
        target = target._replace(query=f"{target.query}&spamloop=review".removeprefix("&"))
    return f'<Response><Redirect method="POST">{escape(target.geturl())}</Redirect></Response>'


def _log_refusal(request: Request, url: str, now: float) -> None:
    count, logged_at = getattr(request.app.state, "bad_signatures", (0, None))
    if logged_at is None or abs(now - logged_at) >= _QUIET_SECONDS:
        logged_at = now
        log.warning(
            "Refused a post whose X-Twilio-Signature does not match %s. Check the auth token and "
            "server.public_url. %d so far.",
            url,
            count + 1,
        )
    request.app.state.bad_signatures = count + 1, logged_at


def _signature(key: str, url: str, fields: Iterable[tuple[str, str]]) -> bytes:
    signed = url + "".join(name + value for name, value in sorted(set(fields)))
    return base64.b64encode(hmac.digest(key.encode(), signed.encode(), "sha1"))


def _spellings(url: str) -> tuple[str, str]:
    """Twilio signs the URL sometimes with its port and sometimes without.

    >>> _spellings("https://example.org/v1/twilio?a=1")
    ('https://example.org/v1/twilio?a=1', 'https://example.org:443/v1/twilio?a=1')
    """
    _, scheme, host, port, rest, _ = _URL.split(url)
    port = port or (":443" if scheme == "https" else ":80")
    return f"{scheme}://{host}{rest}", f"{scheme}://{host}{port}{rest}"
