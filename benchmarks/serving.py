"""Runs `spamloop serve` as a real process on a free loopback port."""

import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path


class Running:
    def __init__(self, process, log_file, ready):
        self.process, self._log_file = process, log_file
        self.url = self.wait_for(ready)[0]

    @property
    def log(self):
        return self._log_file.read_text()

    def wait_for(self, pattern, times=1, seconds=180):
        """All matches in the log, once there are `times` of them."""
        deadline = time.monotonic() + seconds
        while len(found := re.findall(pattern, self.log)) < times:
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"No {pattern!r} in the server's log:\n{self.log}")
            time.sleep(0.05)
        return found


@contextmanager
def running(command, env=None, ready=r"Serving on (\S+)"):
    """`command` must log a match of `ready`, with its address, when it listens."""
    with tempfile.TemporaryDirectory() as folder:
        log_file = Path(folder, "log")
        with log_file.open("w") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, env=env)
        try:
            yield Running(process, log_file, ready)
        except Exception as error:
            error.add_note(f"The server's log:\n{log_file.read_text()}")
            raise
        finally:
            process.terminate()
            process.wait()


def serving(database, *options, env=None):
    command = [sys.executable, "-m", "spamloop", "serve", "--db", database, "--port", "0"]
    return running([*map(str, command), *map(str, options)], env)


def proxying(database, config, listen=0):
    """`spamloop smpp`. Its `url` is the port."""
    options = ["--db", database, "--config", config, "--listen", listen]
    command = [sys.executable, "-m", "spamloop", "smpp", *map(str, options)]
    return running(command, ready=r"Listening for SMPP on \S+:(\d+)")
