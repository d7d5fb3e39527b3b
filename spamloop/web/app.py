"""Puts the service together as one ASGI application."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from fastapi import FastAPI, Request
from starlette.types import ASGIApp, Receive, Scope, Send

from spamloop.clock import Clock
from spamloop.filter import Filter
from spamloop.gateways.twilio import Webhook
from spamloop.stream.group_commit import GroupCommit
from spamloop.web import assets, pages
from spamloop.web.access import Access
from spamloop.web.api import gateway, operation, review, rules
from spamloop.web.children import Reports, Retraining
from spamloop.web.faults import EXPECTED, Faults
from spamloop.web.guard import Guard
from spamloop.web.metrics import Metrics
from spamloop.web.service import Service
from spamloop.web.session import Sessions

_ABOUT = """A spam filter for short texts. The [review page](/) is on this server too.

If the server has tokens, `POST /v1/messages` takes the submit token; `/v1/score`, `/v1/reports`,
`/v1/outcomes` and `/metrics` take either; the rest takes the review token.
Times are seconds since 1970."""


@contextmanager
def application(spam_filter: Filter, access: Access, clock: Clock) -> Iterator[ASGIApp]:
    metrics, faults = Metrics(spam_filter, clock), Faults()
    commits = GroupCommit(metrics.measured_process)
    service = Service(
        spam_filter,
        clock,
        access,
        commits,
        metrics,
        Reports(spam_filter.config),
        Retraining(spam_filter.config),
        Sessions(spam_filter.database, clock),
        Webhook(spam_filter.config.server, clock),
    )

    app = FastAPI(title="spamloop", version="1", description=_ABOUT, docs_url=None, redoc_url=None)
    app.state.service = service
    for module in (gateway, review, operation, rules, assets, pages):
        app.include_router(module.router)
    for kind in (*EXPECTED, Exception):
        app.add_exception_handler(kind, faults.answer)

    async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
        # FastAPI's routing costs more than scoring and storing a message, so this route skips it.
        if scope["path"] == "/v1/messages" and scope["method"] == "POST":
            response = await gateway.submit(Request(scope), service)
            await response(scope, receive, send)
        else:
            await app(scope, receive, send)

    with closing(commits):
        yield Guard(dispatch, service, faults)
