"""Checks every request: access, limits on size and load, and safety headers."""

import asyncio
import logging
from collections.abc import Mapping

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request, cookie_parser
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from spamloop.web.access import is_public
from spamloop.web.faults import EXPECTED, Faults, overloaded
from spamloop.web.service import Service
from spamloop.web.session import SESSION_COOKIE

MAX_BODY_BYTES = 8 << 20
MAX_STRANGERS_BODY_BYTES = 64 << 10
MAX_HELD_BYTES = 128 << 20
MAX_REQUESTS = 2_000
BODY_SECONDS = 20.0

_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    b"connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none'; "
    b"frame-ancestors 'none'"
)
_SAFETY_HEADERS = (
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
    # Not no-referrer, under which browsers send our own forms with "Origin: null".
    (b"referrer-policy", b"same-origin"),
)

log = logging.getLogger("spamloop")


class Guard:
    """ASGI middleware. It reads the whole body, and leaves it in `scope["body"]`."""

    def __init__(self, app: ASGIApp, service: Service, faults: Faults) -> None:
        self._app, self._faults, self._answers = app, faults, service.metrics.answers
        self._access, self._sessions = service.access, service.sessions
        self._requests = self._held_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = False

        async def send_safely(message: Message) -> None:
            nonlocal started
            if not started:
                started = True
                self._answers[message["status"]] += 1
                own = dict(message["headers"])
                missing = [header for header in _SAFETY_HEADERS if header[0] not in own]
                message["headers"] = [*message["headers"], *missing]
            await send(message)

        body = bytearray()
        try:
            headers = {k.decode("latin-1"): v.decode("latin-1") for k, v in scope["headers"]}
            until = await self._signed_in_until(scope["path"], headers)
            self._access.check(scope["method"], scope["path"], headers, until)
            await self._read(body, receive, headers, scope["path"])
            if self._requests >= MAX_REQUESTS:
                raise overloaded()
            scope["body"] = body
            self._requests += 1
            try:
                await self._app(scope, receive, send_safely)
            finally:
                self._requests -= 1
        except Exception as error:
            if not isinstance(error, EXPECTED):
                log.exception("A request failed.")
            if not started:
                response = await self._faults.answer(Request(scope), error)
                await response(scope, receive, send_safely)
        finally:
            self._held_bytes -= len(body)

    async def _signed_in_until(self, path: str, headers: Mapping[str, str]) -> float:
        if "cookie" not in headers or not self._access.has_sign_in or is_public(path):
            return 0.0
        key = self._access.session_key(cookie_parser(headers["cookie"]).get(SESSION_COOKIE, ""))
        return (await run_in_threadpool(self._sessions.stored, key)).signed_in_until

    async def _read(
        self, body: bytearray, receive: Receive, headers: Mapping[str, str], path: str
    ) -> None:
        limit = MAX_STRANGERS_BODY_BYTES if is_public(path) else MAX_BODY_BYTES
        if int(headers.get("content-length", 0)) > limit:
            raise _too_large(limit)
        if headers.get("content-encoding", "identity") != "identity":
            raise HTTPException(415, "Content-Encoding is not supported. Send the body as it is.")
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while True:
                    part = await receive()
                    if part["type"] == "http.disconnect":
                        raise HTTPException(400, "The connection closed before the body ended.")
                    body += part["body"]
                    self._held_bytes += len(part["body"])
                    if len(body) > limit:
                        raise _too_large(limit)
                    if self._held_bytes > MAX_HELD_BYTES:
                        raise overloaded()
                    if not part["more_body"]:
                        return
        except TimeoutError:
            cause = f"The body did not arrive in {BODY_SECONDS:g} s. Check its Content-Length."
            raise HTTPException(408, cause, {"Connection": "close"}) from None


def _too_large(limit: int) -> HTTPException:
    return HTTPException(413, f"The body is too large: the limit is {limit:,} bytes. Send less.")
