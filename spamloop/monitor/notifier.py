"""Sends notices through Apprise, by way of an outbox in the database.

Each address has a thread of its own, so a dead one delays neither the scheduler nor the others.
"""

import copy
import hashlib
import logging
import secrets
import threading
from dataclasses import asdict
from typing import Any

from spamloop.clock import Clock, monotonic
from spamloop.config import Config
from spamloop.errors import ConfigError, SpamloopError, safe_cause
from spamloop.monitor.notices import Notice, Told, is_recent, new_notices
from spamloop.storage import state
from spamloop.storage.database import Connection, Database

_STATE = "notices"
_FIRST_RETRY_SECONDS = 120
_FINISH_SECONDS = 10.0

log = logging.getLogger("spamloop")


def send(address: str, title: str, body: str) -> None:
    """An error never quotes the address, which usually holds a secret."""
    try:
        from apprise import Apprise, NotifyType
    except ImportError:
        raise ConfigError(
            'Notifications need the notify extra. In the checkout, run: pip install ".[notify]"'
        ) from None
    service = Apprise()
    if not service.add(address):
        raise ConfigError("Apprise cannot read the address. Check it in notify.addresses.")
    if not service.notify(body, title, NotifyType.WARNING, body_format="text"):
        raise SpamloopError("It did not answer, or refused. Try it with `spamloop notify`.")


def problems(connection: Connection, now: float) -> list[str]:
    outbox = state.get(connection, _STATE, {}).get("outbox", {})
    faults = (each["fault"] for each in outbox.values() if is_recent(each["at"], now))
    return sorted(set(filter(None, faults)))


class Notifier:
    def __init__(self, database: Database, config: Config, clock: Clock) -> None:
        self._database, self._config, self._clock = database, config, clock
        self._addresses = {_key(address): address for address in config.notify.addresses}
        self._threads: dict[str, threading.Thread] = {}

    def check(self) -> None:
        """Put what is new in the outbox, and start sending what is due. Never raises or waits."""
        try:
            for key, due in (self._claim() if self._addresses else {}).items():
                thread = threading.Thread(target=self._deliver, args=(key, due), daemon=True)
                thread.start()
                self._threads[key] = thread
        except SpamloopError as error:
            log.error("Notices must wait: %s", error)

    def finish(self) -> None:
        """Give what is being sent a moment. The rest stays in the outbox."""
        deadline = monotonic() + _FINISH_SECONDS
        for thread in list(self._threads.values()):
            thread.join(max(deadline - monotonic(), 0))

    def _claim(self) -> dict[str, dict[str, Any]]:
        """The entries that are due, by address. Putting off their next try keeps others away."""
        now = self._clock.now()
        with self._database.read() as connection:
            stored = state.get(connection, _STATE, {})
            told = Told(**copy.deepcopy(stored.get("told", {})))
            notices = new_notices(connection, told, self._config, now)
        outbox = {
            id: {**e} for id, e in stored.get("outbox", {}).items() if is_recent(e["at"], now)
        }
        for notice in notices:
            for key in self._addresses:
                new = {"to": key, "at": now, "tries": 0, "next_at": now, "fault": None}
                outbox[secrets.token_hex(8)] = new | self._worded(notice)
        busy = {key for key, thread in list(self._threads.items()) if thread.is_alive()}
        due: dict[str, dict[str, Any]] = {}
        for id, entry in outbox.items():
            if entry["to"] in self._addresses.keys() - busy and entry["next_at"] <= now:
                entry["next_at"] = now + _FIRST_RETRY_SECONDS * 2 ** entry["tries"]
                entry["tries"] += 1
                due.setdefault(entry["to"], {})[id] = entry
        if (advanced := {"told": asdict(told), "outbox": outbox}) != stored:
            with self._database.write() as connection:
                if state.get(connection, _STATE, {}) != stored:
                    return {}  # Another process has looked meanwhile.
                state.put(connection, _STATE, advanced)
        return due

    def _worded(self, notice: Notice) -> dict[str, Any]:
        site = self._config.server.public_url
        where = site.rstrip("/") + notice.page if site else f"Database: {self._database.name}"
        return {"title": f"spamloop: {notice.title}", "body": f"{notice.body}\n{where}"}

    def _deliver(self, key: str, due: dict[str, Any]) -> None:
        address = self._addresses[key]
        for id, entry in due.items():
            fault = None
            try:
                send(address, entry["title"], entry["body"])
            except Exception as error:
                number = self._config.notify.addresses.index(address) + 1
                fault = f"A notice has not reached address {number}. {safe_cause(error)}"
                log.warning("%s", fault)
            try:
                self._record(id, fault)
            except SpamloopError as error:
                log.error("A notice may be sent again: %s", error)

    def _record(self, id: str, fault: str | None) -> None:
        with self._database.write() as connection:
            stored = state.get(connection, _STATE)
            if fault and id in stored["outbox"]:
                stored["outbox"][id]["fault"] = fault
            else:
                stored["outbox"].pop(id, None)
            state.put(connection, _STATE, stored)


def _key(address: str) -> str:
    """Stands for an address in the database, without its secret."""
    return hashlib.blake2b(address.encode(), digest_size=4).hexdigest()
