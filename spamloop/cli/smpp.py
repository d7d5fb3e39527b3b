"""`spamloop smpp`: the SMPP proxy."""

import asyncio
import gc
import os
from typing import Annotated

import typer

from spamloop.cli.options import ConfigFile, Db, settings
from spamloop.cli.output import say
from spamloop.cli.stopping import graceful_stop
from spamloop.clock import SystemClock


def smpp(
    listen: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Where clients bind. Default: 127.0.0.1:2775."),
    ] = None,
    upstream: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="The SMSC.")] = None,
    demo: Annotated[
        bool, typer.Option("--demo", help="Show it between a toy client and SMSC. Stores nothing.")
    ] = False,
    db: Db = None,
    config: ConfigFile = None,
) -> None:
    """Stand between SMPP clients and an SMSC: pass ham, refuse spam, and hold what is in doubt.

    The settings need system_id and password under [smpp] for the SMSC, and NAME = "password" under
    [smpp.accounts] for each client. $SPAMLOOP_SMPP_PASSWORD can stand in for the SMSC's password.
    Run `spamloop serve` beside it to review and retrain.

    Examples:
      spamloop smpp --demo
      spamloop smpp --listen 127.0.0.1:2775 --upstream smsc.example.net:2775
    """
    from spamloop.filter import Filter
    from spamloop.gateways.smpp.demo import show
    from spamloop.gateways.smpp.proxy import Proxy, check
    from spamloop.gateways.smpp.store import PATIENCE
    from spamloop.web.logs import log_to_stderr

    if demo:
        show(say)
        return
    password = os.environ.get("SPAMLOOP_SMPP_PASSWORD")
    given = {"listen": listen, "upstream": upstream, "password": password}
    loaded = settings(db, config).updated({"smpp": {k: v for k, v in given.items() if v}})
    check(loaded.smpp)  # before a database is started
    log_to_stderr()
    # At the threshold that suits short commands, minutes of garbage would pile up.
    gc.set_threshold(10_000)
    with graceful_stop() as stopped, Filter.open(config=loaded, lock_timeout=PATIENCE) as opened:
        asyncio.run(Proxy(opened, SystemClock()).run(stopped))
