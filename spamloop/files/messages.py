"""Messages to be judged, in batches and in bounded memory."""

from collections.abc import Callable, Iterator
from itertools import repeat

from spamloop.errors import InputError
from spamloop.files.intake import Notify, Origin, never, opened, to_stderr
from spamloop.files.options import NO_OVERRIDES, ReadOptions
from spamloop.files.pipe import Stopped
from spamloop.files.reading import Block, FileReading
from spamloop.files.times import Times
from spamloop.parsing import party
from spamloop.records import Message


def read_messages(
    origin: Origin,
    options: ReadOptions = NO_OVERRIDES,
    *,
    batch_size: int = 2000,
    notify: Notify = to_stderr,
    stopped: Callable[[], bool] = never,
) -> Iterator[list[Message]]:
    """Batches without labels. From a pipe, what has arrived is yielded before waiting for more.

    Once `stopped` is true, a file ends after the current batch and a pipe after its whole lines.
    """
    waiting: list[Message] = []
    count = 0
    with opened(origin, options, notify, needs_labels=False, stopped=stopped) as (files, rejects):
        try:
            for reading, blocks in files:
                times = Times(reading)
                for block in blocks:
                    _warn_of_shared_ids(block, reading)
                    waiting += messages_of(block, times)
                    count += len(block.texts)
                    ready = len(waiting) - (0 if reading.live else len(waiting) % batch_size)
                    for start in range(0, ready, batch_size):
                        yield waiting[start : start + batch_size]
                        if stopped() and not reading.live:
                            return
                    del waiting[:ready]
        except Stopped:
            return
        except InputError:
            # What came before the fault is as good as what was yielded already.
            if waiting:
                yield waiting
            raise
        if waiting:
            yield waiting
    if rejects.count and not count:
        raise InputError("Every row was rejected. Mend them, or give --format or --text-column.")


def _warn_of_shared_ids(block: Block, reading: FileReading) -> None:
    """A column of users' ids would otherwise pass for messages' ids, and lose texts unseen."""
    if not any(block.ids) or len(set(block.ids)) == len(block.ids):
        return
    texts: dict[str, str] = {}
    for line, id, text in zip(block.lines, block.ids, block.texts, strict=True):
        if id and texts.setdefault(id, text) != text:
            reading.note_once(
                "ids",
                f"{reading.unit} {line} has an earlier message's id but another text, and only the "
                "first message of an id is stored. --id-column none makes new ids.",
            )


def messages_of(block: Block, times: Times) -> Iterator[Message]:
    ids, senders = ([cell or None for cell in cells] for cells in (block.ids, block.senders))
    fields = zip(block.texts, ids, senders, times.parse(block.lines, block.times), strict=True)
    if any(block.accounts) or any(block.recipients):
        parties = zip(fields, block.accounts, block.recipients, strict=True)
        return (Message(*first, party(account), party(to)) for first, account, to in parties)
    return map(tuple.__new__, repeat(Message), fields)  # a third of the cost of Message(...)
