"""Model versions, and the labels that they are made from."""

from dataclasses import replace
from typing import Annotated

from fastapi import Query, Response

from spamloop import parsing
from spamloop.active import damage
from spamloop.config import Config
from spamloop.errors import InputError
from spamloop.inert import clean
from spamloop.monitor.health import starter_summary
from spamloop.plural import counted
from spamloop.records import ModelSummary
from spamloop.review.labelling import to_retract
from spamloop.storage import labels, ledger
from spamloop.storage import models as model_store
from spamloop.storage.database import Connection
from spamloop.web.pages.request import FromBrowser, router

_VERSIONS_SHOWN = 200

Version = Annotated[int, Query(ge=0, lt=2**31)]


@router.get("/models")
def models(request: FromBrowser) -> Response:
    config, versions = request.filter.config, request.filter.models()[::-1][:_VERSIONS_SHOWN]
    with request.filter.database.read() as connection:
        reviewers = labels.by_reviewer(connection)
        faults = {one.version: _fault(connection, one, config) for one in versions}
        is_untrained = ledger.read(connection).active_version is None
    if starter := starter_summary(config):
        versions.append(replace(starter, active=is_untrained))
    return request.page(
        "models.html",
        versions=versions,
        faults=faults,
        runs=request.filter.runs(),
        retraining=request.service.retraining.running.locked(),
        reviewers=reviewers,
        set_aside=request.filter.labels_set_aside(),
    )


def _fault(connection: Connection, model: ModelSummary, config: Config) -> str:
    """Why a version cannot be activated, if it cannot."""
    if not model.kept:
        return "weights dropped"
    record = model_store.get(connection, model.version)
    return "damaged" if damage(record, model.version, config) else ""


@router.post("/retrain")
def retrain(request: FromBrowser, force: bool = False) -> Response:
    request.service.retraining.start(force=force)
    return request.redirect("/models")


@router.post("/rollback")
def rollback(request: FromBrowser, version: Version) -> Response:
    before = sum(request.filter.labels_set_aside().values())
    news = f"Version {request.filter.rollback(version, by=request.reviewer)} is now active."
    if (count := sum(request.filter.labels_set_aside().values()) - before) > 0:
        news += f" Set aside {counted(count, 'label')} that came after it."
    return request.redirect("/models", news)


@router.post("/pin")
def pin(request: FromBrowser, version: Version, pinned: bool) -> Response:
    request.filter.pin(version, pinned)
    state = "pinned" if pinned else "no longer pinned"
    return request.redirect("/models", f"Version {version} is {state}.")


@router.post("/restore")
def restore(request: FromBrowser, reviewer: str) -> Response:
    count = request.filter.restore_labels(reviewer, by=request.reviewer)
    news = f"Restored {counted(count, 'label')}. The next retraining learns from them."
    return request.redirect("/models", news)


@router.get("/retract")
def preview_retraction(
    request: FromBrowser, reviewer: str = "", since: str = "", until: str = ""
) -> Response:
    count, refusal = None, ""
    with request.filter.database.read() as connection:
        reviewers = [one.reviewer for one in labels.by_reviewer(connection)]
        if reviewer or since or until:
            try:
                period = parsing.period(since, until)
                count = len(to_retract(connection, clean(reviewer) or None, *period))
            except InputError as error:
                refusal = str(error)
    asked = {"whose": reviewer, "since": since, "until": until}
    return request.page("retract.html", reviewers=reviewers, count=count, refusal=refusal, **asked)


@router.post("/retract")
def retract(request: FromBrowser, reviewer: str = "", since: str = "", until: str = "") -> Response:
    period = parsing.period(since, until)
    count = request.filter.retract(reviewer or None, *period, by=request.reviewer)
    news = f"Retracted {counted(count, 'label')}. The next retraining unlearns them."
    return request.redirect("/models", news)
