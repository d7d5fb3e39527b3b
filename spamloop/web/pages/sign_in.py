"""Signing in with the review token, and naming the reviewer."""

from fastapi import Response
from fastapi.responses import HTMLResponse

from spamloop.report.page import render
from spamloop.web.pages.request import NAME_LENGTH, FromBrowser, PageRequest, router
from spamloop.web.session import NAME_COOKIE, RETURN_COOKIE, SESSION_COOKIE, SIGN_IN_SECONDS


@router.get("/login")
def sign_in_form(request: FromBrowser, back: str = "") -> Response:
    return _form(request, request.name, back, refused=False)


@router.post("/login")
def sign_in(request: FromBrowser) -> Response:
    """One who is signed in already only changes name."""
    name = request.field("name")[:NAME_LENGTH]
    back = request.form.get("back", "") or request.cookie(RETURN_COOKIE)
    if _needs_token(request):
        if request.service.access.role_of(request.form.get("token", "")) != "review":
            return _form(request, name, back, refused=True)
        # A new cookie, so that one planted before the sign-in gains nothing.
        request.start_session(SIGN_IN_SECONDS)
        request.service.sessions.sign_in(request.key)
    request.set_cookie(NAME_COOKIE, name)
    request.set_cookie(RETURN_COOKIE, "", 0)
    return request.redirect(back)


@router.post("/logout")
def sign_out(request: FromBrowser) -> Response:
    request.service.sessions.sign_out(request.key)
    request.filter.release(request.session.holder)
    request.set_cookie(SESSION_COOKIE, "", 0)
    return request.redirect("/login")


def _needs_token(request: PageRequest) -> bool:
    access, stored = request.service.access, request.service.sessions.stored(request.key)
    return access.has_sign_in and not access.is_signed_in(stored.signed_in_until)


def _form(request: PageRequest, name: str, back: str, *, refused: bool) -> Response:
    values = {"name": name, "back": back, "refused": refused, "needs_token": _needs_token(request)}
    return HTMLResponse(render("spamloop.web", "login.html", **values), 403 if refused else 200)
