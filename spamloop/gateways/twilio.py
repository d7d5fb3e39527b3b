"""Twilio's webhook for incoming messages: its signature, its form, and the TwiML that answers."""

import base64
import hmac
import logging
import re
from collections.abc import Iterable, Mapping
from urllib.parse import urlsplit
from xml.sax.saxutils import escape

from spamloop.clock import Clock
from spamloop.config import Server
from spamloop.errors import InputError
from spamloop.parsing import parse_message
from spamloop.records import Message, Route

_XML = '<?xml version="1.0" encoding="UTF-8"?>'
# Anyone can post here, and must not be able to flood the log.
_QUIET_SECONDS = 10.0
_URL = re.compile(r"(https?)://([^/]*?)(:\d+)?(/.*)", re.DOTALL)
_FIELDS = {"id": "MessageSid", "sender": "From", "recipient": "To", "account": "AccountSid"}
# Only a service with Advanced Opt-Out marks these with `OptOutType`.
_OPT_OUT = re.compile(
    r"(?i)\s*(stop(all)?|unsubscribe|cancel|end|quit|revoke|optout|start|unstop)\s*"
)

log = logging.getLogger("spamloop")


class Webhook:
    def __init__(self, settings: Server, clock: Clock) -> None:
        self._settings, self._clock = settings, clock
        self.key = settings.twilio_token.get_secret_value() if settings.twilio_token else ""
        self._refused, self._logged_at = 0, -_QUIET_SECONDS

    def is_signed(self, url: str, fields: Iterable[tuple[str, str]], signature: str) -> bool:
        signed = "".join(name + value for name, value in sorted(set(fields)))
        for spelling in _spellings(url):
            digest = hmac.digest(self.key.encode(), (spelling + signed).encode(), "sha1")
            if hmac.compare_digest(signature.encode(), base64.b64encode(digest)):
                return True
        self._refused += 1
        if abs(self._clock.now() - self._logged_at) >= _QUIET_SECONDS:
            self._logged_at = self._clock.now()
            log.warning(
                "Refused a post whose X-Twilio-Signature does not match %s. Check the auth token "
                "and server.public_url. %d so far.",
                url.partition("?")[0],
                self._refused,
            )
        return False

    def message(self, form: Mapping[str, str]) -> Message | None:
        """None for what is passed on unjudged: an opt-out, or the status of a sent message."""
        if not form.get("MessageSid"):
            raise InputError("The form needs a MessageSid. Is this an incoming message?")
        text = form.get("Body", "")  # A picture may come without one.
        opts_out = form.get("OptOutType") or _OPT_OUT.fullmatch(text)
        is_status = "Body" not in form and form.get("MessageStatus", "received") != "received"
        if is_status or (opts_out and self._settings.twilio_redirect):
            return None
        return parse_message({"text": text} | {key: form.get(n) for key, n in _FIELDS.items()})

    def twiml(self, route: Route) -> str:
        kept = route == "spam" or (route == "review" and self._settings.twilio_held == "keep")
        if kept or not self._settings.twilio_redirect:
            return f"{_XML}<Response/>"
        target = urlsplit(self._settings.twilio_redirect)
        if route == "review":
            target = target._replace(query=f"{target.query}&spamloop=review".removeprefix("&"))
        redirect = f'<Redirect method="POST">{escape(target.geturl())}</Redirect>'
        return f"{_XML}<Response>{redirect}</Response>"


def _spellings(url: str) -> tuple[str, str]:
    """Twilio signs the URL sometimes with its port and sometimes without.

    >>> _spellings("https://example.org/v1/twilio?a=1")
    ('https://example.org/v1/twilio?a=1', 'https://example.org:443/v1/twilio?a=1')
    """
    _, scheme, host, port, rest, _ = _URL.split(url)
    port = port or (":443" if scheme == "https" else ":80")
    return f"{scheme}://{host}{rest}", f"{scheme}://{host}{port}{rest}"
