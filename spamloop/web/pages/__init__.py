"""The review page. Each module adds the routes that draw one part and take its forms.

Ids in forms are percent-encoded, because forms alter line breaks.
"""

from importlib.resources import files

from fastapi import HTTPException, Response
from fastapi.responses import HTMLResponse

from spamloop.report.page import render
from spamloop.web.pages import labels, listings, message, models, rules, sign_in  # noqa: F401
from spamloop.web.pages.request import router as router

# Scripts and styles are served from installed files, so that every page works offline.
_HOMES = {
    "document.css": ("spamloop.report", "templates"),
    **dict.fromkeys(("review.css", "review.js", "docs.js"), ("spamloop.web", "static")),
    **dict.fromkeys(("swagger-ui.css", "swagger-ui-bundle.js"), ("fastapi_swagger", "resources")),
}


@router.get("/static/{name}")
def asset(name: str) -> Response:
    if name not in _HOMES:
        raise HTTPException(404)
    package, folder = _HOMES[name]
    content = (files(package) / folder / name).read_bytes()
    kind = "text/css" if name.endswith(".css") else "text/javascript"
    return Response(content, headers={"Cache-Control": "max-age=600"}, media_type=kind)


@router.get("/docs")
def docs() -> HTMLResponse:
    return HTMLResponse(render("spamloop.web", "docs.html"))
