"""Starts and watches the processes that do heavy work, so that it never holds up scoring."""

import asyncio
import json
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Literal, cast

from spamloop.clock import monotonic
from spamloop.config import TOKENS, Config
from spamloop.errors import SpamloopError
from spamloop.parsing import TimeRange

ChildJob = Literal["scheduler", "report", "retraining"]

_WATCH_SECONDS = 0.2
_LONGEST_PAUSE_SECONDS = 60.0
_FINISH_SECONDS = 20.0

log = logging.getLogger("spamloop")


@contextmanager
def _child(job: ChildJob, config: Config, *arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    """The child reads its settings from stdin, and ends when that closes, as it does if we die."""
    environment = {name: v for name, v in os.environ.items() if not name.endswith("_TOKEN")}
    environment |= {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "spamloop.web.child", job, *arguments],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE if job == "report" else None,
        env=environment,
        process_group=0,  # Ctrl-C is for the server, which then stops its children in order.
    ) as child:
        with suppress(BrokenPipeError):
            settings = config.model_dump_json(exclude={"server": set(TOKENS)})
            cast(IO[bytes], child.stdin).write(f"{settings}\n".encode())
        yield child


@contextmanager
def scheduler_process(config: Config) -> Iterator[None]:
    """Keep a scheduler running. Leaving gives a retraining under way some time to finish."""
    stop = threading.Event()
    watcher = threading.Thread(target=_keep_scheduling, args=(config, stop), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stop.set()
        watcher.join()


def _keep_scheduling(config: Config, stop: threading.Event) -> None:
    pause = 0.5
    while True:
        started = monotonic()
        try:
            cause = f"ended with status {_schedule_until(stop, config)}"
        except OSError as error:
            cause = f"could not start ({error.strerror})"
        if stop.is_set():
            return
        ran_long = monotonic() - started > _LONGEST_PAUSE_SECONDS
        pause = 1.0 if ran_long else min(2 * pause, _LONGEST_PAUSE_SECONDS)
        log.error("The scheduler %s. Scoring goes on; it restarts in %g s.", cause, pause)
        if stop.wait(pause):
            return


def _schedule_until(stop: threading.Event, config: Config) -> int:
    with _child("scheduler", config) as child:
        log.info("Starting the scheduler as process %d.", child.pid)
        while child.poll() is None and not stop.wait(_WATCH_SECONDS):
            pass
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(_FINISH_SECONDS)
    return child.returncode


class Retraining:
    """A retraining that a reviewer asks for. Its verdict is stored like any other."""

    def __init__(self, config: Config) -> None:
        self._config, self.running = config, threading.Lock()

    def start(self, *, force: bool) -> None:
        if self.running.acquire(blocking=False):
            threading.Thread(target=self._run, args=(force,), daemon=True).start()

    def _run(self, force: bool) -> None:
        try:
            with _child("retraining", self._config, json.dumps(force)) as child:
                child.wait()
        finally:
            self.running.release()


class Reports:
    """Draws drift reports, one at a time. Requests for a period under way share its result."""

    def __init__(self, config: Config) -> None:
        self._config, self._turn = config, asyncio.Lock()
        self._drawing: dict[TimeRange, asyncio.Task[bytes]] = {}

    async def html(self, period: TimeRange) -> bytes:
        if period not in self._drawing:
            self._drawing[period] = asyncio.create_task(self._draw_in_turn(period))
        return await asyncio.shield(self._drawing[period])

    async def _draw_in_turn(self, period: TimeRange) -> bytes:
        try:
            async with self._turn:
                return await asyncio.to_thread(self._draw, period)
        finally:
            del self._drawing[period]

    def _draw(self, period: TimeRange) -> bytes:
        with _child("report", self._config, json.dumps(period)) as child:
            html = cast(IO[bytes], child.stdout).read()
            if child.wait():
                raise SpamloopError("The report could not be drawn. The server's log says why.")
        return html
