"""One request from a reviewer's browser: who it is, and how it is answered."""

import re
import secrets
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.datastructures import ImmutableMultiDict

from spamloop.clock import DAY
from spamloop.errors import InputError
from spamloop.inert import clean
from spamloop.records import CATEGORIES, ROUTED
from spamloop.report.page import render
from spamloop.review.browsing import is_blind, masked
from spamloop.storage.labels import Given
from spamloop.web import display
from spamloop.web.bodies import address, read_form
from spamloop.web.service import Served
from spamloop.web.session import NAME_COOKIE, SESSION_COOKIE, PageNotice

NAME_LENGTH = 64
PAGE_SIZE = 50

_YEAR = 365 * DAY
_OWN_PAGE = re.compile(r"/[a-z]*(\?[!-~]*)?")
_NOTICES = 3

router = APIRouter(include_in_schema=False)


class PageRequest:
    def __init__(self, http: Request, service: Served) -> None:
        self.http, self.service, self.filter = http, service, service.filter
        self._new_cookies: dict[str, tuple[str, int]] = {}
        if cookie := self.cookie(SESSION_COOKIE):
            self.key = service.access.session_key(cookie)
        else:
            self.start_session(_YEAR)
        self.name = clean(self.cookie(NAME_COOKIE))[:NAME_LENGTH]
        self.reviewer = self.name or f"web-{self.key[:6]}"
        self.session = service.sessions.state(self.key)
        # Read before anything that the page shows, so that no later label counts as seen.
        self.as_of = service.filter.labeller.last_event()

    @cached_property
    def form(self) -> ImmutableMultiDict[str, str]:
        return read_form(self.http)

    def cookie(self, name: str) -> str:
        return unquote(self.http.cookies.get(name, ""))

    def set_cookie(self, name: str, value: str, lifetime: int = _YEAR) -> None:
        self._new_cookies[name] = value, lifetime

    def start_session(self, lifetime: int) -> None:
        cookie = secrets.token_hex(32)
        self.key = self.service.access.session_key(cookie)
        self.set_cookie(SESSION_COOKIE, cookie, lifetime)

    def page(self, template: str, **values: object) -> Response:
        session = self.session
        if (since := session.last_label_id) is not None and since != self.as_of:
            overruled = self.filter.labeller.overruled(self.reviewer, since)
            self.tell(overruled, "{who} changed your label of {text} to {label}.")
        news, notices = session.news, session.notices
        session.news, session.notices, session.last_label_id = "", [], self.as_of
        html = render(
            "spamloop.web",
            template,
            status=self.filter.status(brief=True),
            now=self.service.clock.now(),
            here=address(self.http),
            as_of=self.as_of,
            reviewer=self.reviewer,
            has_sign_in=self.service.access.has_sign_in,
            news=news,
            notices=notices,
            can_undo=bool(self.service.sessions.stored(self.key).undo_steps),
            doubted=lambda: len(self.filter.messages("doubted", limit=None)),
            is_blind=is_blind,
            masked=masked,
            routed=ROUTED,
            display=display,
            categories=CATEGORIES,
            **values,
        )
        return self._with_cookies(HTMLResponse(html))

    def redirect(self, page: str | None = None, news: str = "") -> Response:
        """Go to `page`, by default the form's `back`, so that reloading sends no form again."""
        page = page or self.form.get("back", "/")
        self.session.news = news or self.session.news
        return self._with_cookies(RedirectResponse(self.own_page(page), 303))

    @staticmethod
    def own_page(page: str) -> str:
        """The address if it is one of ours, and else the first page."""
        return page if _OWN_PAGE.fullmatch(page) else "/"

    def seen_up_to(self) -> int:
        """The last label event at the time that the form's page was drawn."""
        given = self.number("as_of")
        return self.as_of if given is None else given

    def tell(self, labels: Mapping[str, Given], sentence: str) -> None:
        """A notice for each of the first few, from a sentence with `who`, `text` and `label`."""
        notices = self.session.notices
        for id, one in list(labels.items())[:_NOTICES]:
            who = "You" if one.reviewer == self.reviewer else display.brief(one.reviewer)
            text = display.quoted(self.filter.message(id))
            notices.append(PageNotice(sentence.format(who=who, text=text, label=one.label), id))
        if len(labels) > _NOTICES:
            notices.append(PageNotice(f"The same goes for {len(labels) - _NOTICES:,} more."))

    def field(self, name: str) -> str:
        return clean(self.form.get(name, "")).strip()

    def id(self) -> str:
        return unquote(self.form.get("id", ""))

    def ids(self, field: str = "id") -> list[str]:
        return list(dict.fromkeys(map(unquote, self.form.getlist(field))))

    def number(self, field: str) -> int | None:
        given = self.form.get(field)
        if given and not re.fullmatch("[0-9]{1,18}", given):
            raise InputError(f"The form's {field} is not a number. Reload the page.")
        return int(given) if given else None

    def _with_cookies(self, response: Response) -> Response:
        secure = self.http.headers.get("origin", "").startswith("https:")
        for name, (value, lifetime) in self._new_cookies.items():
            response.set_cookie(name, quote(value), lifetime, secure=secure, httponly=True)
        return response


FromBrowser = Annotated[PageRequest, Depends()]
