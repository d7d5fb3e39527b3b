"""What each message says, whom it asks the reader to contact, and its signature."""

from dataclasses import dataclass
from itertools import repeat

from spamloop.arrays import Floats, Integers
from spamloop.background import begin
from spamloop.model.categories import Categoriser
from spamloop.model.version import Model, Reading
from spamloop.stream.intake import Batch
from spamloop.text.column import Column
from spamloop.text.contacts import find
from spamloop.text.contacts.senders import canonical_senders
from spamloop.text.reader.batch import read_batch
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
    lengths: Integers


def read(batch: Batch, model: Model, categoriser: Categoriser, region: str | None) -> ReadBatch:
    """The texts are cut into tokens once. Kernels run on a second core, and Python on this one."""
    texts = Texts(batch.texts)
    cutting = begin(lambda: read_batch(texts), len(texts))
    found = find.as_written(texts, region)
    tokens = cutting()
    reading = begin(lambda: model.read(texts, tokens), len(texts))
    signing = begin(lambda: sign(tokens), len(texts))
    logits = categoriser.logits(texts, tokens)
    found |= find.undisguised(texts, tokens, region)
    contacts = Column(map(found.get, range(len(texts)), repeat("")))
    senders = canonical_senders(batch.senders, region)
    accounts = Column([account or "" for account in batch.accounts])
    return ReadBatch(
        batch, reading(), signing(), logits, senders, accounts, contacts, texts.lengths
    )
