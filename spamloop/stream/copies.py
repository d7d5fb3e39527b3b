"""A batch as label reach sees it: the sender, contacts and kind of each text."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from spamloop.model.calibration import Bools, Floats
from spamloop.model.reputation import sender_keys
from spamloop.review import reach
from spamloop.review.reach import Copy
from spamloop.stream.read import ReadBatch
from spamloop.text.column import Column
from spamloop.text.duplicates import Signatures
from spamloop.text.signatures import BANDS

# `Copy.ordinary` for every combination of its fields, to look up a whole batch at once.
_ORDINARY = np.array(
    [
        Copy("x" * sender, "x" * contacts, *kinds).ordinary
        for sender, contacts, *kinds in product((False, True), repeat=5)
    ]
).reshape([2] * 5)


class Copies:
    """`for_items` are the signatures by which messages share a queue item."""

    def __init__(self, read: ReadBatch, p_spam: Floats, codes: Bools) -> None:
        self.signatures, self.templates = read.signatures, read.templates
        self.senders, self._contacts = read.senders, read.contacts
        self.has_contacts = read.contacts.filled()
        short = reach.short_texts(read.batch.texts, self.signatures)
        self._kinds = np.stack([short, p_spam >= reach.SPAM_LIKE, codes])
        fields = np.vstack([self.senders.filled(), self.has_contacts, self._kinds])
        ordinary = _ORDINARY[tuple(fields.astype(np.intp))]
        self.for_items = item_signatures(self.signatures, self.senders, ordinary)

    def take(self, rows: NDArray[np.intp]) -> Iterator[Copy]:
        for row, kinds in zip(rows.tolist(), self._kinds[:, rows].T.tolist(), strict=True):
            yield Copy(self.senders[row], self._contacts[row], *kinds)


def item_signatures(found: Signatures, senders: Sequence[str], ordinary: Bools) -> Signatures:
    """Signatures that match only within one sender, where a label would not reach another."""
    if not any(senders):
        return found
    senders = Column(senders)
    is_named = senders.rows(lambda names: np.fromiter(map(reach.is_named, names), np.bool_))
    # An even salt keeps a band's lowest bit, which says that the text has bands.
    salt = np.where(ordinary | is_named, senders.rows(sender_keys) & ~1, 0)
    sketches = found.sketches.copy()
    sketches[:, :BANDS] ^= (salt * (sketches[:, 0] != 0)).astype(np.uint32)[:, None]
    return Signatures(found.fingerprints ^ salt, sketches)
