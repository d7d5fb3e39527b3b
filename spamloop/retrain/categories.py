"""Learns reviewers' corrections of categories, each time from the packaged model on."""

import numpy as np

from spamloop.datasets import written
from spamloop.model.categories import Categoriser, packaged
from spamloop.records import CATEGORIES
from spamloop.storage import categories
from spamloop.storage.database import Database
from spamloop.text.duplicates import signatures

# One correction must be enough to move its template, however sure the model was.
_CORRECTION_SHARE = 10.0
_ANCHOR_STEP = 4


def learn_categories(database: Database, again: bool = False) -> None:
    """Waits for a new correction, unless told to fit `again`, which forgets erased texts."""
    with database.read() as connection:
        last = categories.last_correction(connection)
        if last == (0 if again else categories.last_learnt(connection)):
            return
        found = categories.corrections(connection)
    weights = _corrected(packaged(), found).to_bytes() if found else b""
    database.do(categories.put_weights, weights, last)


def _corrected(base: Categoriser, newest_first: list[categories.Correction]) -> Categoriser:
    # The latest word on a template holds.
    fingerprints = signatures([one.text for one in newest_first]).fingerprints
    _, rows = np.unique(fingerprints, return_index=True)
    texts, given = zip(*(newest_first[row][:2] for row in rows), strict=True)
    # Ordinary texts are asked to stay as they were, so that a correction reaches only its like.
    anchors = [one.text for one in written.read() if one.label == "ham"][::_ANCHOR_STEP]
    targets = np.vstack([np.eye(len(CATEGORIES))[list(given)], base.probabilities(anchors)])
    shares = np.repeat([_CORRECTION_SHARE, _ANCHOR_STEP], [len(texts), len(anchors)])
    return base.fitted([*texts, *anchors], targets, shares)
