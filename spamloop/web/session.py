"""Reviewers' sessions. The sign-in and the undo steps are stored; the rest is kept in memory."""

from collections import deque
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from spamloop.clock import HOUR, Clock
from spamloop.records import Message
from spamloop.storage import state
from spamloop.storage.database import Database
from spamloop.storage.state import StoredSession

SESSION_COOKIE = "spamloop_session"
NAME_COOKIE = "spamloop_name"
# The page to return to after signing in.
RETURN_COOKIE = "spamloop_return"
SIGN_IN_SECONDS = 12 * HOUR

_UNDO_STEPS = 100
_KEPT_IN_MEMORY = 1_000


class PageNotice(NamedTuple):
    """A sentence about the message `id`. `offer` is a label for its whole campaign, whose moves
    the sentence may have `counted`."""

    text: str
    id: str = ""
    offer: str = ""
    counted: bool = False


@dataclass(slots=True)
class SessionState:
    """What a restart may lose. It quotes texts, which is why it is not stored.

    `news` and `notices` are shown once. `last_label_id` is as of the last page drawn.
    `question` is what the page that asks before a label shows.
    """

    holder: str
    skipped: deque[str] = field(default_factory=lambda: deque(maxlen=500))
    showing: str | None = None
    news: str = ""
    notices: list[PageNotice] = field(default_factory=list)
    last_label_id: int | None = None
    question: dict[str, Any] | None = None
    trials: deque[Message] = field(default_factory=lambda: deque(maxlen=10))


class Sessions:
    """Every `key` is the hash that `Access.session_key` makes of a cookie."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database, self._clock = database, clock
        self.state = lru_cache(_KEPT_IN_MEMORY)(lambda key: SessionState(f"web-{key[:16]}"))

    def stored(self, key: str) -> StoredSession:
        return self._database.ask(state.session, key)

    def sign_in(self, key: str) -> None:
        now = self._clock.now()
        self._database.do(state.put_session, key, StoredSession(now + SIGN_IN_SECONDS, []), now)

    def sign_out(self, key: str) -> None:
        self._database.do(state.put_session, key, None, self._clock.now())

    def push_undo(self, key: str, events: list[int]) -> None:
        now = self._clock.now()
        with self._database.write() as connection:
            session = state.session(connection, key)
            steps = [*session.undo_steps, events][-_UNDO_STEPS:]
            state.put_session(connection, key, session._replace(undo_steps=steps), now)

    def pop_undo(self, key: str) -> list[int]:
        with self._database.write() as connection:
            session = state.session(connection, key)
            if not session.undo_steps:
                return []
            events = session.undo_steps.pop()
            state.put_session(connection, key, session, self._clock.now())
            return events
