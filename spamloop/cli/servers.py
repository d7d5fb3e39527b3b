"""Commands that listen on a port: `serve` and `smpp`."""

import asyncio
import gc
import os
from pathlib import Path

from spamloop.cli.call import CONFIG, DB, given, graceful_stop, load_settings
from spamloop.cli.declaring import command, flag, option
from spamloop.cli.output import say
from spamloop.clock import SystemClock
from spamloop.config import TOKENS
from spamloop.web.logs import log_to_stderr


@command("serve")
def serve(
    port: int | None = option("N", "Default: 8000. With 0, any free port."),
    host: str | None = option("ADDRESS", "Default: 127.0.0.1. Beyond loopback needs a token."),
    no_scheduler: bool = flag("--no-scheduler", "Leave retraining and upkeep to another process."),
    db: str | None = DB,
    config: Path | None = CONFIG,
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

    tokens = {name: os.environ.get(f"SPAMLOOP_{name.upper()}") or None for name in TOKENS}
    changes = {"server": given(**tokens, host=host, port=port)}
    run(load_settings(db, config).updated(changes), with_scheduler=not no_scheduler)


@command("smpp")
def smpp(
    listen: str | None = option("HOST:PORT", "Where clients bind. Default: 127.0.0.1:2775."),
    upstream: str | None = option("HOST:PORT", "The SMSC."),
    demo: bool = flag("--demo", "Show it between a toy client and SMSC. Stores nothing."),
    db: str | None = DB,
    config: Path | None = CONFIG,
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

    if demo:
        show(say)
        return
    password = os.environ.get("SPAMLOOP_SMPP_PASSWORD") or None
    changes = given(listen=listen or None, upstream=upstream or None, password=password)
    loaded = load_settings(db, config).updated({"smpp": changes})
    check(loaded.smpp)  # before a database is started
    log_to_stderr()
    # At the threshold that suits short commands, minutes of garbage would pile up.
    gc.set_threshold(10_000)
    with graceful_stop() as stopped, Filter.open(config=loaded, lock_timeout=PATIENCE) as opened:
        asyncio.run(Proxy(opened, SystemClock()).run(stopped))
