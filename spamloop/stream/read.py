"""What each message says, whom it asks the reader to contact, and its signature."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spamloop.background import begin
from spamloop.model.calibration import Floats
from spamloop.model.categories import Categoriser
from spamloop.model.trained import Reading, Trained
from spamloop.stream.intake import Batch
from spamloop.text.column import Column
from spamloop.text.contacts import find
from spamloop.text.contacts.senders import canonical_senders
from spamloop.text.reader.pipeline import read_batch
from spamloop.text.reader.texts import Texts
from spamloop.text.signatures import Signatures, sign


@dataclass(frozen=True, slots=True)
class ReadBatch:
    """`senders` and `contacts` are in canonical form."""

    batch: Batch
    text: Reading
    signatures: Signatures
    category_logits: Floats
    senders: Column
    accounts: Column
    contacts: Column
    lengths: NDArray[np.int64]


def read(
    batch: Batch, classifier: Trained, categoriser: Categoriser, region: str | None
) -> ReadBatch:
    texts = Texts(batch.texts)
    reading = begin(lambda: read_batch(texts), len(texts))
    contacts, senders = find.as_written(texts, region), canonical_senders(batch.senders, region)
    accounts = Column([account or "" for account in batch.accounts])

    tokens = reading()
    scored = begin(lambda: (classifier.read(texts, tokens), sign(tokens)), len(texts))
    logits = categoriser.logits(texts, tokens)
    contacts |= find.undisguised(texts, tokens, region)
    found = Column(find.for_each(texts, contacts))
    return ReadBatch(batch, *scored(), logits, senders, accounts, found, texts.lengths)
