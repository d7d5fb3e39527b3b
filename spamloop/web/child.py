"""A child process of the service, started by `children.py` to do one job."""

import json
import logging
import os
import signal
import sys
import threading
import time

from spamloop.config import Config
from spamloop.errors import SpamloopError
from spamloop.web.logs import log_to_stderr

# Not the lowest priority: it holds the write lock for moments, and must get to release it.
_NICENESS = 10

log = logging.getLogger("spamloop")


def main(job: str, argument: str = "") -> int:
    if job != "report" and hasattr(os, "nice"):
        os.nice(_NICENESS)
    log_to_stderr()
    if not (settings := sys.stdin.buffer.readline()):
        return 1
    # On Windows, loading numpy or scipy hangs while a thread waits on standard input.
    from_parent = os.dup(sys.stdin.fileno())
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    threading.Thread(target=_end_with_parent, args=(from_parent,), daemon=True).start()
    try:
        from spamloop.filter import Filter

        with Filter.open(config=Config.model_validate_json(settings), create=False) as spam_filter:
            if job == "scheduler":
                with spam_filter.scheduler():
                    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
                    log.info("The scheduler is running.")
                    while True:
                        time.sleep(1)
            elif job == "report":
                from spamloop.report.drift import report_html

                page = report_html(spam_filter.overview(*json.loads(argument)), served=True)
                sys.stdout.buffer.write(page.encode(errors="replace"))
            else:
                spam_filter.retrain(force=json.loads(argument))
    except Exception as error:
        known = isinstance(error, SpamloopError)
        log.error("The %s failed. %s", job, error if known else "", exc_info=not known)
        return 1
    return 0


def _end_with_parent(pipe: int) -> None:
    while os.read(pipe, 1):
        pass
    # Every write is a transaction, so there is no wrong moment to go.
    os._exit(1)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
