"""Stage 2: the named numbers that a score is computed from, besides the text's margin."""

import threading
from dataclasses import dataclass

from spamloop.model.activity import Activity
from spamloop.model.calibration import Floats
from spamloop.model.signals import History, quantised, signal_values
from spamloop.model.version import Model
from spamloop.storage import ledger, recent
from spamloop.storage.database import Database
from spamloop.stream.read import ReadBatch, canonical_senders

# A process that starts reads this many of the newest messages, so that not everyone is new to it.
_WARM_UP_MESSAGES = 20_000


@dataclass(frozen=True, slots=True)
class Signals:
    """`values` has a column for each of `SIGNALS`. `history` is the part of it that is stored."""

    values: Floats
    history: History


class RecentActivity:
    """The activity of the traffic that this process has seen."""

    def __init__(self, database: Database, region: str | None) -> None:
        self._database, self._region = database, region
        self._activity: Activity | None = None
        self._lock = threading.Lock()

    def of(self, read: ReadBatch, count: bool) -> Floats | None:
        """With `count`, the messages become part of it."""
        if not (any(read.senders) or any(read.accounts)):
            return None
        with self._lock:
            self._activity = self._activity or self._warmed_up()
            return self._activity.signals(
                read.senders, read.accounts, read.contacts, read.templates, count
            )

    def _warmed_up(self) -> Activity:
        with self._database.read() as connection:
            first = ledger.read(connection).messages - _WARM_UP_MESSAGES
            senders, accounts, contacts, templates = recent.origins(connection, first)
        activity = Activity()
        canonical = canonical_senders(senders, self._region)
        activity.signals(canonical, accounts, contacts, templates, count=True)
        return activity


def signals(read: ReadBatch, model: Model, activity: Floats | None) -> Signals:
    reputation = model.classifier.reputation.signals(read.senders, read.accounts, read.contacts)
    history = quantised(reputation, activity)
    return Signals(signal_values(read.contacts, read.senders, history), history)
