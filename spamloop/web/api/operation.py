"""The JSON API for status, accounts, models, the report and metrics."""

from dataclasses import asdict
from typing import Any

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from spamloop import records
from spamloop.parsing import period
from spamloop.web import bodies
from spamloop.web.api import Limit, Position, new_router
from spamloop.web.service import Served

_NAMES = "since", "until"
_REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'none'; "
    "base-uri 'none'; frame-ancestors 'self'"
)


router = new_router("Operation")


@router.get("/v1/status")
def status(service: Served) -> records.Status:
    """The latest `outcomes`, counts, the active model, and `problems` that need attention."""
    return service.filter.status()


@router.get("/v1/accounts")
def accounts(
    service: Served,
    since: str = "",
    until: str = "",
    search: str = "",
    limit: Limit = 10_000,
    offset: Position = 0,
) -> list[records.Account]:
    """What each account sent in a period, those that deserve a look first."""
    found = service.filter.accounts(*period(since, until, _NAMES), search=search)
    return found[offset : offset + limit]


@router.get("/v1/account")
def account(service: Served, name: str, since: str = "", until: str = "") -> dict[str, Any]:
    """One account's `figures`, its traffic by `days` and `hours`, its `campaigns` and `rules`."""
    return asdict(service.filter.account(name, *period(since, until, _NAMES)))


@router.get("/v1/models")
def models(service: Served) -> list[records.ModelSummary]:
    """All model versions, oldest first."""
    return service.filter.models()


@router.post("/v1/models/rollback", openapi_extra=bodies.ROLLBACK.openapi)
def rollback(request: Request, service: Served) -> dict[str, int]:
    """Activate `version`, by default the one that the active one replaced. Going back sets aside
    the labels that came after it: see `/v1/labels/set-aside`."""
    (given,), _ = bodies.ROLLBACK.read(request)
    return {"version": service.filter.rollback(given.get("version"), by="api")}


@router.get("/v1/labels/set-aside")
def labels_set_aside(service: Served) -> dict[str, int]:
    """How many labels of each reviewer rollbacks have set aside."""
    return service.filter.labels_set_aside()


@router.post("/v1/labels/restore", openapi_extra=bodies.RESTORE.openapi)
def restore_labels(request: Request, service: Served) -> dict[str, int]:
    """Bring back the labels of `reviewer` that rollbacks have set aside."""
    (given,), _ = bodies.RESTORE.read(request)
    return {"restored": service.filter.restore_labels(given["reviewer"], by="api")}


@router.get("/v1/runs")
def runs(service: Served, limit: Limit = 50) -> list[records.Run]:
    """Retrainings and rollbacks with their verdicts, newest first."""
    return service.filter.runs(limit)


@router.get("/v1/report", response_class=HTMLResponse)
async def report(service: Served, since: str = "", until: str = "") -> Response:
    """The drift report, as one self-contained HTML file. `since` and `until` are seconds since
    1970 or ISO 8601."""
    html = await service.reports.html(period(since, until, _NAMES))
    return HTMLResponse(html, headers={"Content-Security-Policy": _REPORT_POLICY})


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(service: Served) -> Response:
    """Metrics for Prometheus."""
    return Response(service.metrics.exposition(), media_type=CONTENT_TYPE_LATEST)


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz")
async def health() -> dict[str, str]:
    """200 while the server is up. It needs no token."""
    return {"status": "ok"}
