"""Stage 1: what each message says, whom it asks the reader to contact, and its campaign key."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spamloop.model.calibration import Floats
from spamloop.model.categories import Categoriser
from spamloop.model.trained import Reading, Trained
from spamloop.stream.background import begin
from spamloop.stream.intake import Batch, is_empty
from spamloop.text.column import Column
from spamloop.text.contacts import canonical_sender, find
from spamloop.text.reader.pipeline import read_batch
from spamloop.text.reader.texts import Texts
from spamloop.text.signatures import Signatures, sign
from spamloop.text.templates import templates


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
    templates: NDArray[np.int64]


def read(
    batch: Batch, classifier: Trained, categoriser: Categoriser, region: str | None
) -> ReadBatch:
    texts = Texts(batch.texts)
    reading = begin(lambda: read_batch(texts), len(texts))
    contacts, senders = find.as_written(texts, region), canonical_senders(batch.senders, region)
    accounts = Column([account or "" for account in batch.accounts])

    tokens = reading()
    scored = begin(lambda: (classifier.read(texts, tokens), sign(tokens)), len(texts))
    wordings, logits = templates(texts), categoriser.logits(texts, tokens)
    contacts |= find.undisguised(texts, tokens, region)
    found = Column(find.for_each(texts, contacts))
    return ReadBatch(batch, *scored(), logits, senders, accounts, found, wordings)


def canonical_senders(senders: Sequence[str | None], region: str | None) -> Column:
    if not senders or is_empty(senders):
        return Column([""] * len(senders))
    canonical = {each: canonical_sender(each, region) for each in set(senders)}
    return Column(map(canonical.__getitem__, senders))
