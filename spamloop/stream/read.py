"""Stage 1: what each message says, whom it asks the reader to contact, and its campaign key."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spamloop.model.classifier import Classifier, Reading
from spamloop.model.contacts import canonical_sender, find_contacts
from spamloop.model.reader.pipeline import Chunk, read_chunks
from spamloop.model.templates import templates
from spamloop.stream.intake import Batch


@dataclass(frozen=True, slots=True)
class ReadBatch:
    """`senders` and `contacts` are in canonical form, and empty where a message has none."""

    batch: Batch
    text: Reading
    senders: Sequence[str]
    contacts: Sequence[str]
    templates: NDArray[np.int64]
    chunks: Sequence[Chunk]


def read(batch: Batch, classifier: Classifier, region: str | None) -> ReadBatch:
    chunks = list(read_chunks(batch.texts))
    reading = classifier.read(batch.texts, chunks)
    return ReadBatch(
        batch,
        reading,
        canonical_senders(batch.senders, region),
        find_contacts(batch.texts, region, reading.disguises),
        templates(batch.texts),
        chunks,
    )


def canonical_senders(senders: Sequence[str | None], region: str | None) -> list[str]:
    canonical = {each: canonical_sender(each, region) for each in set(senders)}
    return list(map(canonical.__getitem__, senders))
