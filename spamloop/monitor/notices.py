"""What somebody should be told about, each thing once, and the outbox from which it is sent.

No notice holds a text or a number. Each address has a thread of its own, so a dead one delays
neither the scheduler nor the others.
"""

import copy
import hashlib
import logging
import secrets
import threading
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple
from urllib.parse import urlencode

from spamloop.clock import DAY, HOUR, Clock, iso, monotonic
from spamloop.config import Config
from spamloop.errors import ConfigError, SpamloopError, safe_cause
from spamloop.monitor import floods
from spamloop.monitor.episodes import grouped
from spamloop.storage import alarms, models, queue, state
from spamloop.storage.database import Connection, Database

_STATE = "notices"
_FIRST_RETRY_SECONDS, _FINISH_SECONDS, _MOST_RUNS = 120, 10.0, 100
BAD_VERDICTS = {
    "rejected": "A new model was rejected",
    "failed": "A retraining failed",
    "refused": "A retraining was refused",
}

log = logging.getLogger("spamloop")


class Notice(NamedTuple):
    """`page` is the path on the review site that says more."""

    title: str
    body: str
    page: str


@dataclass
class Told:
    """The last run and alarm that were looked at, and when each kind of trouble was told."""

    run: int = 0
    alarm: int = 0
    verdicts: dict[str, float] = field(default_factory=dict)
    floods: dict[str, float] = field(default_factory=dict)
    queue_at: float | None = None
    queue_is_old: bool = False


def new_notices(connection: Connection, told: Told, config: Config, now: float) -> Iterator[Notice]:
    """Of episodes, floods, retrainings and the queue. Moves `told` on past them."""
    seen, told.alarm = told.alarm, alarms.last_id(connection)
    for episode in grouped(alarms.tracked(connection)) if told.alarm > seen else ():
        if episode.id > seen and _is_recent(episode.alarms[0].at, now):
            signals = ", ".join(dict.fromkeys(alarm.signal for alarm in episode.alarms))
            body = f"From about message {episode.first:,} there is a rise in: {signals}."
            yield Notice("The traffic has changed", f"{body} See the drift report.", "/report")

    known, told.floods = told.floods, {}
    for flood in floods.standing(connection, now):
        told.floods[flood.account] = flood.at
        if known.get(flood.account) != flood.at:
            page = "/account?" + urlencode({"name": flood.account})
            yield Notice("A flood of codes", flood.in_words(), page)

    last = models.last_run_number(connection)
    unread = models.latest_runs(connection, min(max(last - told.run, 0), _MOST_RUNS))[::-1]
    for number, run in enumerate(unread, last - len(unread) + 1):
        if run.verdict == "running":
            break
        told.run = number
        if run.verdict in ("promoted", "rolled back", "activated"):
            told.verdicts.clear()
        is_news = _is_recent(run.at, now) and not _is_recent(told.verdicts.get(run.verdict), now)
        if run.verdict in BAD_VERDICTS and is_news:
            told.verdicts[run.verdict] = now
            body = f"At {iso(run.at)}: {run.reason.rstrip('.')}. The active model has not changed."
            yield Notice(BAD_VERDICTS[run.verdict], body, "/models")

    limit, oldest = config.hold_seconds / HOUR, queue.oldest(connection)
    hours = 0.0 if oldest is None else (now - oldest) / HOUR
    if hours < (config.notify.queue_hours or limit / 2):
        told.queue_is_old = False
    elif not (told.queue_is_old or _is_recent(told.queue_at, now)):
        told.queue_is_old, told.queue_at = True, now
        body = (
            f"Waiting for review: {queue.size(connection):,}, the oldest for {hours:.3g} hours. "
            f"A message is held for {limit:.3g} hours at most."
        )
        yield Notice("The review queue is ageing", body, "/")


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
    faults = (each["fault"] for each in outbox.values() if _is_recent(each["at"], now))
    return sorted(set(filter(None, faults)))


class Notifier:
    def __init__(self, database: Database, config: Config, clock: Clock) -> None:
        self._database, self._config, self._clock = database, config, clock
        # A key stands for an address in the database, without its secret.
        self._addresses = {
            hashlib.blake2b(address.encode(), digest_size=4).hexdigest(): address
            for address in config.notify.addresses
        }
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
            old = copy.deepcopy({"told": {}, "outbox": {}, **stored})
            told, site = Told(**old["told"]), self._config.server.public_url
            notices = list(new_notices(connection, told, self._config, now))
        outbox = {id: entry for id, entry in old["outbox"].items() if _is_recent(entry["at"], now)}
        for notice in notices:
            where = site.rstrip("/") + notice.page if site else f"Database: {self._database.name}"
            words = {"title": f"spamloop: {notice.title}", "body": f"{notice.body}\n{where}"}
            for key in self._addresses:
                new = {"to": key, "at": now, "tries": 0, "next_at": now, "fault": None}
                outbox[secrets.token_hex(8)] = new | words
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
                with self._database.write() as connection:
                    stored = state.get(connection, _STATE)
                    if (kept := stored["outbox"].pop(id, None)) and fault:
                        stored["outbox"][id] = kept | {"fault": fault}
                    state.put(connection, _STATE, stored)
            except SpamloopError as error:
                log.error("A notice may be sent again: %s", error)


def _is_recent(moment: float | None, now: float) -> bool:
    """What is older than a day is no news, and trouble that lasts is not told again sooner."""
    return moment is not None and abs(now - moment) < DAY
