"""Signing in with the review token, and naming the reviewer."""

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from spamloop.report.page import render
from spamloop.text import clean
from spamloop.web.access import SESSION_COOKIE, SESSION_SECONDS
from spamloop.web.bodies import read_form
from spamloop.web.page_request import NAME_COOKIE, NAME_LENGTH, YEAR, PageRequest, Visiting

router = APIRouter(include_in_schema=False)


@router.get("/login")
def sign_in_form(page_request: Visiting) -> Response:
    return _form(page_request, page_request.name, refused=False)


@router.post("/login")
def sign_in(page_request: Visiting) -> Response:
    form, access = read_form(page_request.request), page_request.service.access
    name = clean(form.get("name", "")).strip()[:NAME_LENGTH]
    session = access.new_session(form.get("token", ""))
    if access.has_sign_in and not session:
        return _form(page_request, name, refused=True)
    response = page_request.back_to("/")
    page_request.set_cookie(response, NAME_COOKIE, name, YEAR)
    if session:
        page_request.set_cookie(response, SESSION_COOKIE, session, SESSION_SECONDS)
    return response


@router.post("/logout")
def sign_out(page_request: Visiting) -> Response:
    page_request.filter.release(page_request.session.holder)
    response = page_request.back_to("/login")
    response.delete_cookie(SESSION_COOKIE)
    return response


def _form(page_request: PageRequest, name: str, *, refused: bool) -> Response:
    has_sign_in = page_request.service.access.has_sign_in
    html = render("spamloop.web", "login.html", name=name, refused=refused, has_sign_in=has_sign_in)
    return HTMLResponse(html, 403 if refused else 200)
