"""One request from a reviewer's browser: who it is, and how it is answered."""

import re
import secrets
from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from spamloop.records import QueueItem, StoredMessage
from spamloop.report.page import render
from spamloop.text import clean
from spamloop.web.evidence import pieces
from spamloop.web.service import Served
from spamloop.web.session import SessionState

NAME_COOKIE = "spamloop_name"
NAME_LENGTH = 64
YEAR = 365 * 86_400

_BROWSER_COOKIE = "spamloop_browser"
_BROWSER = re.compile("[0-9a-f]{16}")
_OWN_PAGE = re.compile(r"/[a-z]*(\?[!-~]*)?")


def is_blind(message: QueueItem | StoredMessage) -> bool:
    """Whether the filter's opinion must be kept from the reviewer, so as not to sway an audit."""
    return message.reason == "audit" and (isinstance(message, QueueItem) or message.waiting)


class PageRequest:
    def __init__(self, request: Request, service: Served) -> None:
        self.request, self.service, self.filter = request, service, service.filter
        known = request.cookies.get(_BROWSER_COOKIE, "")
        self._browser = known if _BROWSER.fullmatch(known) else secrets.token_hex(8)
        self.name = clean(unquote(request.cookies.get(NAME_COOKIE, "")))[:NAME_LENGTH]
        self.reviewer = self.name or f"web-{self._browser[:6]}"

    @property
    def session(self) -> SessionState:
        return self.service.desk_of(f"web-{self._browser}")

    def page(self, template: str, **values: object) -> Response:
        news, self.session.news = self.session.news, ""
        query = self.request.scope["query_string"].decode("latin-1")
        html = render(
            "spamloop.web",
            template,
            status=self.filter.status(),
            now=self.service.clock.now(),
            here=self.request.scope["path"] + (query and f"?{query}"),
            reviewer=self.reviewer,
            has_sign_in=self.service.access.has_sign_in,
            news=news,
            can_undo=bool(self.session.labelled),
            is_blind=is_blind,
            pieces=pieces,
            **values,
        )
        return self._remembered(HTMLResponse(html))

    def back_to(self, page: str, news: str = "") -> Response:
        """Answer a form with a redirect, so that reloading does not send it again."""
        self.session.news = news
        return self._remembered(RedirectResponse(page if _OWN_PAGE.fullmatch(page) else "/", 303))

    def set_cookie(self, response: Response, name: str, value: str, seconds: int) -> None:
        secure = self.request.headers.get("origin", "").startswith("https:")
        response.set_cookie(name, quote(value), seconds, secure=secure, httponly=True)

    def _remembered(self, response: Response) -> Response:
        if self.request.cookies.get(_BROWSER_COOKIE) != self._browser:
            self.set_cookie(response, _BROWSER_COOKIE, self._browser, YEAR)
        return response


Visiting = Annotated[PageRequest, Depends()]
