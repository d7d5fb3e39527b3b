"""How new and how busy each message's origin is, in the traffic that this process has seen."""

import threading

from spamloop.model.activity import Activity
from spamloop.model.calibration import Floats
from spamloop.storage import ledger, recent
from spamloop.storage.database import Database
from spamloop.stream.read import ReadBatch
from spamloop.text.contacts.senders import canonical_senders

# A process that starts reads this many of the newest messages, so that not everyone is new to it.
_WARM_UP_MESSAGES = 20_000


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
                read.senders, read.accounts, read.contacts, read.signatures.fingerprints, count
            )

    def _warmed_up(self) -> Activity:
        with self._database.read() as connection:
            first = ledger.read(connection).messages - _WARM_UP_MESSAGES
            senders, accounts, contacts, campaigns = recent.origins(connection, first)
        activity = Activity()
        canonical = canonical_senders(senders, self._region)
        activity.signals(canonical, accounts, contacts, campaigns, count=True)
        return activity
