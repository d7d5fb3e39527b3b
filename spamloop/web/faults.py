"""Turns a failure into an answer that names its cause: JSON for programs, a page for people."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from spamloop.clock import HOUR, monotonic
from spamloop.errors import InputError, NoModelError, NotFoundError, SpamloopError, StorageError
from spamloop.report.page import render
from spamloop.web.page_request import RETURN_COOKIE, address

EXPECTED = (HTTPException, RequestValidationError, SpamloopError)

_RETRY = {"Retry-After": "2"}
_FAULTS_NAMED = 3
_QUIET_SECONDS = 10.0

log = logging.getLogger("spamloop")


def overloaded() -> HTTPException:
    return HTTPException(
        503, "Too much work is waiting. Nothing was stored; send it again.", _RETRY
    )


class Faults:
    def __init__(self) -> None:
        self._quiet_until = 0.0

    async def answer(self, request: Request, error: Exception) -> Response:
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
            return _to_sign_in(request)
        status = HTTPStatus(400 if is_mistake else fault.status_code)
        title = "Nothing was done" if is_mistake else status.phrase
        cause = _in_words(error) if isinstance(error, RequestValidationError) else fault.detail
        page = render("spamloop.web", "fault.html", title=title, cause=cause)
        return HTMLResponse(page, status, fault.headers)


def _in_words(error: RequestValidationError) -> str:
    fault = error.errors()[0]
    wrong = "is missing" if fault["type"] == "missing" else "is not one that this page can use"
    return f"The {fault['loc'][-1]} in the address {wrong}. Go back, and follow a link."


def _to_sign_in(request: Request) -> Response:
    response = RedirectResponse("/login", 303)
    if request.method == "GET":
        response.set_cookie(RETURN_COOKIE, quote(address(request), ""), HOUR, httponly=True)
    return response


def _as_http(error: Exception) -> HTTPException:
    match error:
        case HTTPException():
            return error
        case RequestValidationError():
            return HTTPException(422, _described(error.errors()))
        case NotFoundError():
            return HTTPException(404, str(error))
        case InputError():
            return HTTPException(422, str(error))
        case StorageError() | NoModelError():
            return HTTPException(503, str(error), _RETRY)
        case SpamloopError():
            return HTTPException(500, str(error))
    return HTTPException(500, "The request failed unexpectedly. The server's log says where.")


def _described(faults: Sequence[Mapping[str, Any]]) -> str:
    """Each place and rule, and never the value, which may be a private text."""
    named = (f"{'.'.join(map(str, f['loc']))}: {f['msg']}" for f in faults[:_FAULTS_NAMED])
    return "; ".join(named) + "."
