"""Puts the application together, and runs it beside the scheduler until told to stop."""

import gc
import logging
import signal
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn

import uvicorn
from fastapi import FastAPI, Request
from starlette.types import ASGIApp, Receive, Scope, Send

from spamloop.clock import Clock, SystemClock
from spamloop.config import Config
from spamloop.errors import ConfigError, NoModelError
from spamloop.filter import Filter
from spamloop.records import Message
from spamloop.web import api, pages
from spamloop.web.access import Access
from spamloop.web.admission import EXPECTED, Guard
from spamloop.web.children import scheduler_process
from spamloop.web.logs import log_to_stderr
from spamloop.web.service import Service

# Short, so that a locked database is a 503 before clients give up.
LOCK_SECONDS = 3.0
_DRAIN_SECONDS = 25
_MAX_HEAD_BYTES = 512 << 10
# Longer than proxies keep an idle connection, so that they never reuse one that is closing.
_KEEP_ALIVE_SECONDS = 75
_ABOUT = """A spam filter for short texts. The [review page](/) is on this server too.

If the server has tokens, `POST /v1/messages` takes the submit token; `/v1/score`, `/v1/reports`,
`/v1/outcomes` and `/metrics` take either; the rest takes the review token.
Times are seconds since 1970."""

log = logging.getLogger("spamloop")


def run(config: Config, *, with_scheduler: bool) -> None:
    clock = SystemClock()
    access = Access(config.server, clock)
    with (
        _bound_socket(config.server.host, config.server.port) as listener,
        Filter.open(config=config, lock_timeout=LOCK_SECONDS) as spam_filter,
        application(spam_filter, access, clock) as app,
    ):
        log_to_stderr()
        log.info("Loading the model.")
        _warm_up(spam_filter)
        for problem in spam_filter.status(brief=True).problems:
            log.warning("%s", problem)
        # What start-up made stays for good, and walking it in each collection would stall requests.
        gc.freeze()
        server = http_server(app)
        # uvicorn hands the signal back after draining, and by default it would then kill us.
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: setattr(server, "should_exit", True))
        listener.listen()
        host, port = listener.getsockname()[:2]
        host = f"[{host}]" if ":" in host else host
        log.info("Serving on http://%s:%d (review page), with API docs at /docs.", host, port)
        with scheduler_process(config) if with_scheduler else nullcontext():
            server.run([listener])
    log.info("Stopped.")


async def _to_the_guard(_request: Request, error: Exception) -> NoReturn:
    raise error


_ROUTES = FastAPI(title="spamloop", version="1", description=_ABOUT, docs_url=None, redoc_url=None)
for _router in (*api.ROUTERS, pages.router):
    _ROUTES.include_router(_router)
for _kind in (*EXPECTED, Exception):
    _ROUTES.add_exception_handler(_kind, _to_the_guard)


async def _dispatch(scope: Scope, receive: Receive, send: Send) -> None:
    # FastAPI's routing costs more than scoring and storing a message, so this route skips it.
    if scope["path"] == "/v1/messages" and scope["method"] == "POST":
        response = await api.submit(Request(scope), scope["service"])
        await response(scope, receive, send)
    else:
        await _ROUTES(scope, receive, send)


@contextmanager
def application(spam_filter: Filter, access: Access, clock: Clock) -> Iterator[ASGIApp]:
    service = Service(spam_filter, access, clock)
    with closing(service.commits):
        yield Guard(_dispatch, service)


def http_server(app: ASGIApp) -> uvicorn.Server:
    return uvicorn.Server(
        uvicorn.Config(
            app,
            # httptools takes a third of the time, but puts no limit on headers, and drops the body
            # of a request that offers HTTP/2. zttp calls itself not ready for production.
            http="h11",
            h11_max_incomplete_event_size=_MAX_HEAD_BYTES,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,  # A search in a URL is a piece of a text.
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
        )
    )


def _warm_up(spam_filter: Filter) -> None:
    """Load the model, the kernels and the routes, which would hold up the first requests."""
    text = "Warming up at a.example, or on +447700900123"
    with suppress(NoModelError):
        spam_filter.explain(text)
    # FastAPI builds the routes that it has to search, in the event loop. This is the last of them.
    _ROUTES.url_path_for(pages.docs.__name__)
    # Storing has kernels of its own. Without a temporary folder they load on first use.
    with (
        suppress(OSError),
        TemporaryDirectory() as folder,
        Filter.open(Path(folder, "scratch.db")) as scratch,
    ):
        first, _ = scratch.process([Message(text, sender="+447700900124")] * 2)
        scratch.campaign(first.id)


def _bound_socket(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise ConfigError(
            f"Cannot listen on {host} port {port}: {error.strerror}. "
            "Choose another --port or --host."
        ) from None
    return listener
