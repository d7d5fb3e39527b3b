"""Twilio's webhook for incoming messages."""

import base64
import hmac
import re
from collections.abc import Iterable

from fastapi import APIRouter, Request, Response
from starlette.exceptions import HTTPException

from spamloop.parsing import parse_message
from spamloop.web.bodies import read_form
from spamloop.web.service import Served

# Anything inside the element would be sent back to the sender.
_NO_REPLY = '<?xml version="1.0" encoding="UTF-8"?><Response/>'
_URL = re.compile(r"(https?)://([^/]*?)(:\d+)?(/.*)", re.DOTALL)
_FIELDS = {
    "text": "Body",
    "id": "MessageSid",
    "sender": "From",
    "recipient": "To",
    "account": "AccountSid",
}

router = APIRouter()


@router.post("/v1/twilio", tags=["Gateway"], response_class=Response)
async def twilio_webhook(request: Request, service: Served) -> Response:
    """Route and store a message that Twilio posts as a form, under its `MessageSid`. It is
    authenticated by `X-Twilio-Signature`, and answered with empty TwiML."""
    settings = service.filter.config.server
    key = settings.twilio_token and settings.twilio_token.get_secret_value()
    if not key:
        raise HTTPException(403, "The Twilio webhook is off. Set SPAMLOOP_TWILIO_TOKEN.")
    form = read_form(request)
    base = settings.public_url or f"http://{request.headers['host']}"
    query = request.scope["query_string"].decode("latin-1")
    url = base.rstrip("/") + request.scope["path"] + (query and f"?{query}")
    given = request.headers.get("x-twilio-signature", "").encode()
    expected = (_signature(key, spelling, form.multi_items()) for spelling in _spellings(url))
    if not any(hmac.compare_digest(given, signature) for signature in expected):
        raise HTTPException(
            403,
            "X-Twilio-Signature does not match. Check the auth token, and that server.public_url "
            "is the address that Twilio calls.",
        )
    if not form.get("MessageSid") or "Body" not in form:
        raise HTTPException(422, "The form needs MessageSid and Body. Is this an incoming message?")
    message = parse_message({field: form.get(name) for field, name in _FIELDS.items()})
    await service.commits.submit([message])
    return Response(_NO_REPLY, media_type="text/xml")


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
