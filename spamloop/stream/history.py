"""How new and how busy each message's origin is, in the traffic that this process has seen."""

import threading

import numpy as np

from spamloop.arrays import Floats
from spamloop.campaigns.sources import origins_of
from spamloop.model.activity import Activity
from spamloop.storage import ledger, traffic
from spamloop.storage.database import Database
from spamloop.stream.read import ReadBatch

# A process that starts reads this many of the newest messages, so that not everyone is new to it.
_WARM_UP = 20_000


class RecentActivity:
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
                read.senders, read.accounts, read.contacts, read.signatures.fingerprints, count
            )

    def _warmed_up(self) -> Activity:
        last = self._database.ask(ledger.read).messages
        stored = self._database.ask(traffic.arrivals, range(max(last - _WARM_UP, 0) + 1, last + 1))
        accounts, senders, contacts = origins_of(stored, self._region)
        campaigns, activity = np.array([one.campaign for one in stored], np.int64), Activity()
        activity.signals(senders, accounts, contacts, campaigns, count=True)
        return activity
