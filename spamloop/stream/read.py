"""What each message says, whom it asks the reader to contact, and its signature."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spamloop.background import begin
from spamloop.model.calibration import Floats
from spamloop.model.categories import Categoriser
from spamloop.model.version import Model, Reading
from spamloop.stream.intake import Batch
from spamloop.text.column import Column
from spamloop.text.contacts.senders import canonical_senders
from spamloop.text.scan import scan
from spamloop.text.signatures import Signatures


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


def read(batch: Batch, model: Model, categoriser: Categoriser, region: str | None) -> ReadBatch:
    texts, tokens, signatures, contacts = scan(batch.texts, region)
    reading = begin(lambda: model.read(texts, tokens), len(texts))
    senders = canonical_senders(batch.senders, region)
    accounts = Column([account or "" for account in batch.accounts])
    logits = categoriser.logits(texts, tokens)
    return ReadBatch(
        batch, reading(), signatures, logits, senders, accounts, contacts, texts.lengths
    )
