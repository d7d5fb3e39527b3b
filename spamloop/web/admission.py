"""Checks every request for access, size and load, and answers a failure with its cause."""

import asyncio
import logging
from collections.abc import Mapping
from http import HTTPStatus
from urllib.parse import quote

from fastapi.exceptions import RequestValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request, cookie_parser
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from spamloop.clock import HOUR, monotonic
from spamloop.errors import InputError, NoModelError, NotFoundError, SpamloopError, StorageError
from spamloop.report.page import render
from spamloop.web.access import is_public
from spamloop.web.bodies import address
from spamloop.web.service import Service
from spamloop.web.session import RETURN_COOKIE, SESSION_COOKIE

EXPECTED = (HTTPException, RequestValidationError, SpamloopError)
MAX_BODY_BYTES = 8 << 20
MAX_STRANGERS_BODY_BYTES = 64 << 10
MAX_HELD_BYTES = 128 << 20
MAX_REQUESTS = 2_000
BODY_SECONDS = 20.0

_OVERLOADED = "Too much work is waiting. Nothing was stored; send it again."
_RETRY = {"Retry-After": "2"}
_FAULTS_NAMED = 3
_QUIET_SECONDS = 10.0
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
    """ASGI middleware. It leaves the `service`, and the whole `body`, in the scope."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service, self._access = app, service, service.access
        self._requests = self._held_bytes = 0
        self._quiet_until = 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = False

        async def send_safely(message: Message) -> None:
            nonlocal started
            if not started:
                started = True
                self._service.metrics.answers[message["status"]] += 1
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
                raise HTTPException(503, _OVERLOADED, _RETRY)
            scope["body"], scope["service"] = body, self._service
            self._requests += 1
            try:
                await self._app(scope, receive, send_safely)
            finally:
                self._requests -= 1
        except Exception as error:
            if not isinstance(error, EXPECTED):
                log.exception("A request failed.")
            if not started:
                response = self._answer(Request(scope), error)
                await response(scope, receive, send_safely)
        finally:
            self._held_bytes -= len(body)

    def _answer(self, request: Request, error: Exception) -> Response:
        """JSON for programs, and a page for people."""
        fault = _as_http(error)
        # An outage fails every request, and must not flood the log.
        if fault.status_code == 503 and monotonic() >= self._quiet_until:
            self._quiet_until = monotonic() + _QUIET_SECONDS
            log.warning("Answering 503: %s", fault.detail)
        is_api = request.scope["path"].startswith("/v1/")
        is_mistake = fault.status_code == 422 and not is_api
        if is_api or not (is_mistake or "text/html" in request.headers.get("accept", "")):
            return JSONResponse({"detail": fault.detail}, fault.status_code, fault.headers)
        if fault.status_code == 401:
            response = RedirectResponse("/login", 303)
            if request.method == "GET":
                response.set_cookie(RETURN_COOKIE, quote(address(request), ""), HOUR, httponly=True)
            return response
        status = HTTPStatus(400 if is_mistake else fault.status_code)
        title = "Nothing was done" if is_mistake else status.phrase
        cause = _in_words(error) if isinstance(error, RequestValidationError) else fault.detail
        page = render("spamloop.web", "fault.html", title=title, cause=cause)
        return HTMLResponse(page, status, fault.headers)

    async def _signed_in_until(self, path: str, headers: Mapping[str, str]) -> float:
        if "cookie" not in headers or not self._access.has_sign_in or is_public(path):
            return 0.0
        key = self._access.session_key(cookie_parser(headers["cookie"]).get(SESSION_COOKIE, ""))
        return (await run_in_threadpool(self._service.sessions.stored, key)).signed_in_until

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
                        raise HTTPException(503, _OVERLOADED, _RETRY)
                    if not part["more_body"]:
                        return
        except TimeoutError:
            cause = f"The body did not arrive in {BODY_SECONDS:g} s. Check its Content-Length."
            raise HTTPException(408, cause, {"Connection": "close"}) from None


def _too_large(limit: int) -> HTTPException:
    return HTTPException(413, f"The body is too large: the limit is {limit:,} bytes. Send less.")


def _in_words(error: RequestValidationError) -> str:
    fault = error.errors()[0]
    wrong = "is missing" if fault["type"] == "missing" else "is not one that this page can use"
    return f"The {fault['loc'][-1]} in the address {wrong}. Go back, and follow a link."


def _as_http(error: Exception) -> HTTPException:
    match error:
        case HTTPException():
            return error
        case RequestValidationError():
            # Each place and rule, and never the value, which may be a private text.
            named = [f"{'.'.join(map(str, f['loc']))}: {f['msg']}" for f in error.errors()]
            return HTTPException(422, "; ".join(named[:_FAULTS_NAMED]) + ".")
        case NotFoundError():
            return HTTPException(404, str(error))
        case InputError():
            return HTTPException(422, str(error))
        case StorageError() | NoModelError():
            return HTTPException(503, str(error), _RETRY)
        case SpamloopError():
            return HTTPException(500, str(error))
    return HTTPException(500, "The request failed unexpectedly. The server's log says where.")
