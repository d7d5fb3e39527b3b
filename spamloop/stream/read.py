"""Stage 1: what each message says, whom it asks the reader to contact, and its campaign key."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from spamloop.model.calibration import Floats
from spamloop.model.categories import Categoriser
from spamloop.model.column import Column
from spamloop.model.contacts import canonical_sender, find
from spamloop.model.reader.pipeline import read_batch
from spamloop.model.reader.texts import Texts
from spamloop.model.signatures import Signatures, sign
from spamloop.model.templates import templates
from spamloop.model.trained import Reading, Trained
from spamloop.stream.intake import Batch, is_empty

_T = TypeVar("_T")
# With less text than this, starting a thread costs more than it saves.
_CHARACTERS_FOR_TWO_THREADS = 20_000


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
    threaded = len(texts.codes) >= _CHARACTERS_FOR_TWO_THREADS
    tokens = _begin(lambda: read_batch(texts), threaded)
    contacts, senders = find.as_written(texts, region), canonical_senders(batch.senders, region)
    accounts = Column([account or "" for account in batch.accounts])

    scored = _begin(lambda: (classifier.read(texts, tokens()), sign(tokens())), threaded)
    wordings, logits = templates(texts), categoriser.logits(texts, tokens())
    contacts |= find.undisguised(texts, tokens(), region)
    found = Column(find.for_each(texts, contacts))
    return ReadBatch(batch, *scored(), logits, senders, accounts, found, wordings)


def canonical_senders(senders: Sequence[str | None], region: str | None) -> Column:
    if not senders or is_empty(senders):
        return Column([""] * len(senders))
    canonical = {each: canonical_sender(each, region) for each in set(senders)}
    return Column(map(canonical.__getitem__, senders))


def _begin(work: Callable[[], _T], threaded: bool) -> Callable[[], _T]:
    """Start kernels, which release the GIL. Returns a function that waits for their result."""
    if not threaded:
        done = work()
        return lambda: done
    result = Future[_T]()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    # A pool would take no more work once the program's main thread has ended.
    threading.Thread(target=run, name="spamloop kernels").start()
    return result.result
