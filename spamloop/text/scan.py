"""What is read from a batch of texts, once, for the model, the campaigns and the rules alike."""

from collections.abc import Sequence
from typing import NamedTuple

from spamloop.background import begin
from spamloop.text.column import Column
from spamloop.text.contacts import find
from spamloop.text.reader.pipeline import TokenBatch, read_batch
from spamloop.text.reader.texts import Texts
from spamloop.text.signatures import Signatures, sign


class Scan(NamedTuple):
    texts: Texts
    tokens: TokenBatch
    signatures: Signatures
    contacts: Column


def scan(given: Sequence[str], region: str | None) -> Scan:
    """The kernels cut and sign on a second core, while this one checks the contacts."""
    texts = Texts(given)
    reading = begin(lambda: (cut := read_batch(texts), sign(cut)), len(texts))
    contacts = find.as_written(texts, region)
    tokens, signatures = reading()
    contacts |= find.undisguised(texts, tokens, region)
    return Scan(texts, tokens, signatures, Column(find.for_each(texts, contacts)))
