"""`spamloop serve`: the HTTP API, the review page and the scheduler."""

import os
from typing import Annotated

import typer

from spamloop.cli.options import ConfigFile, Db, settings
from spamloop.config import TOKENS


def serve(
    port: Annotated[
        int | None, typer.Option(metavar="N", help="Default: 8000. With 0, any free port.")
    ] = None,
    host: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Default: 127.0.0.1. Beyond loopback needs a token."),
    ] = None,
    no_scheduler: Annotated[
        bool, typer.Option("--no-scheduler", help="Leave retraining and upkeep to another process.")
    ] = False,
    db: Db = None,
    config: ConfigFile = None,
) -> None:
    """Run the HTTP API, the review page and the scheduler, until Ctrl-C or SIGTERM.

    Tokens come from $SPAMLOOP_SUBMIT_TOKEN, $SPAMLOOP_REVIEW_TOKEN and $SPAMLOOP_TWILIO_TOKEN,
    else from the settings. On loopback none is needed.

    Examples:
      spamloop serve
      curl localhost:8000/v1/messages -d '{"text": "Claim your fr33 prize", "id": "m1"}'
      spamloop serve --db run.db --port 8080
    """
    from spamloop.web.server import run

    given = {name: os.environ.get(f"SPAMLOOP_{name.upper()}") or None for name in TOKENS}
    changes = {k: v for k, v in {**given, "host": host, "port": port}.items() if v is not None}
    run(settings(db, config).updated({"server": changes}), with_scheduler=not no_scheduler)
