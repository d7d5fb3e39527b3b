"""Ids for messages that came without one, or with that of another message."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import cast
from zlib import crc32

from spamloop.inert import MAX_ID_LENGTH
from spamloop.records import Decision
from spamloop.storage import messages
from spamloop.storage.database import Connection
from spamloop.stream.intake import Batch


def filled(given: Sequence[str | None], first: int, now: float, attempt: int) -> Sequence[str]:
    """The message's number and a hash of the time, so that no later caller uses it by chance.

    If one did, another `attempt` gives other ids.

    >>> filled([None, "mine"], 17, 1767225600.0, 0)[0][:6]
    'sl-17-'
    """
    if all(given):
        return cast(Sequence[str], given)
    ending = f"{crc32(repr(now).encode(), attempt):08x}"
    return [id or f"sl-{seq}-{ending}" for seq, id in enumerate(given, first)]


def resolved(connection: Connection, batch: Batch) -> tuple[list[str | None], dict[str, Decision]]:
    """The id under which each message is stored, and the decisions of those that are already.

    An id that another account or text has used is lengthened by a hash of these, so that a retry
    finds it again. An erased text matches any.
    """
    given = list(zip(batch.ids, batch.texts, batch.accounts, strict=True))
    longer = [id and _lengthened(id, text, account) for id, text, account in given]
    stored = messages.first_decisions(connection, list({*batch.ids, *longer} - {None}))  # type: ignore[arg-type]
    users = {id: (one.text, one.account) if one.decision else None for id, one in stored.items()}
    own = [
        id
        if not id
        or (
            other not in stored
            and users.setdefault(id, (text, account)) in ((text, account), (None, account))
        )
        else other
        for (id, text, account), other in zip(given, longer, strict=True)
    ]
    return own, {id: one.decision for id, one in stored.items() if one.decision}


def _lengthened(id: str, text: str, account: str | None) -> str:
    digest = blake2b(f"{id}\0{account or ''}\0{text}".encode(), digest_size=8).hexdigest()
    return f"{id[: MAX_ID_LENGTH - len(digest) - 1]}~{digest}"
