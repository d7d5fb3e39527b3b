"""What somebody should be told about, each thing once. No notice holds a text or a number."""

from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlencode

from spamloop.clock import DAY, HOUR, iso
from spamloop.config import Config
from spamloop.monitor import floods
from spamloop.monitor.episodes import episodes
from spamloop.storage import alarms, models, queue
from spamloop.storage.database import Connection

# What is older than this is no news, and trouble that lasts is not told again sooner.
NEWS_SECONDS = DAY

_MOST_RUNS = 100
_BAD_VERDICTS = {
    "rejected": "A new model was rejected",
    "failed": "A retraining failed",
    "refused": "A retraining was refused",
}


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


def new_notices(connection: Connection, told: Told, config: Config, now: float) -> list[Notice]:
    """Moves `told` on past them."""
    return [
        *_of_episodes(connection, told, now),
        *_of_floods(connection, told, now),
        *_of_runs(connection, told, now),
        *_of_queue(connection, told, config, now),
    ]


def is_recent(moment: float | None, now: float) -> bool:
    return moment is not None and abs(now - moment) < NEWS_SECONDS


def _of_episodes(connection: Connection, told: Told, now: float) -> list[Notice]:
    seen, told.alarm = told.alarm, alarms.last_id(connection)
    return [
        Notice("The traffic has changed", f"{one.summary} See the drift report.", "/report")
        for one in (episodes(connection) if told.alarm > seen else ())
        if one.id > seen and is_recent(one.noticed_at, now)
    ]


def _of_floods(connection: Connection, told: Told, now: float) -> list[Notice]:
    found, seen = floods.standing(connection, now), told.floods
    told.floods = {one.account: one.at for one in found}
    return [
        Notice("A flood of codes", one.in_words(), "/account?" + urlencode({"name": one.account}))
        for one in found
        if seen.get(one.account) != one.at
    ]


def _of_runs(connection: Connection, told: Told, now: float) -> list[Notice]:
    last, found = models.last_run_number(connection), []
    unread = models.latest_runs(connection, min(max(last - told.run, 0), _MOST_RUNS))[::-1]
    for number, run in enumerate(unread, last - len(unread) + 1):
        if run.verdict == "running":
            break
        told.run = number
        if run.verdict in ("promoted", "rolled back", "activated"):
            told.verdicts.clear()
        is_news = is_recent(run.at, now) and not is_recent(told.verdicts.get(run.verdict), now)
        if run.verdict in _BAD_VERDICTS and is_news:
            told.verdicts[run.verdict] = now
            body = f"At {iso(run.at)}: {run.reason.rstrip('.')}. The active model has not changed."
            found.append(Notice(_BAD_VERDICTS[run.verdict], body, "/models"))
    return found


def _of_queue(connection: Connection, told: Told, config: Config, now: float) -> list[Notice]:
    limit = config.hold_seconds / HOUR
    oldest = queue.oldest(connection)
    hours = 0.0 if oldest is None else (now - oldest) / HOUR
    if hours < (config.notify.queue_hours or limit / 2):
        told.queue_is_old = False
        return []
    if told.queue_is_old or is_recent(told.queue_at, now):
        return []
    told.queue_is_old, told.queue_at = True, now
    body = (
        f"Waiting for review: {queue.size(connection):,}, the oldest for {hours:.3g} hours. "
        f"A message is held for {limit:.3g} hours at most."
    )
    return [Notice("The review queue is ageing", body, "/")]
