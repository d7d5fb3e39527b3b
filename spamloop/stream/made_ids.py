"""Ids for messages that came without one."""

from collections.abc import Sequence
from typing import cast
from zlib import crc32

from spamloop.storage import messages
from spamloop.storage.database import Connection


def filled(given: Sequence[str | None], first: int, now: float) -> Sequence[str]:
    """The message's number and a hash of the time, so that no later caller uses it by chance.

    >>> filled([None, "mine"], 17, 1767225600.0)[0][:6]
    'sl-17-'
    """
    if all(given):
        return cast(Sequence[str], given)
    ending = f"{crc32(repr(now).encode()):08x}"
    return [id or f"sl-{seq}-{ending}" for seq, id in enumerate(given, first)]


def without_clashes(
    connection: Connection, given: Sequence[str | None], ids: Sequence[str]
) -> Sequence[str]:
    """Lengthen each id of our making that a caller has used."""
    ids = list(ids)
    made, used = [row for row, id in enumerate(given) if id is None], set(given)
    while made:
        stored = messages.numbers(connection, [ids[row] for row in made])
        made = [row for row in made if ids[row] in stored or ids[row] in used]
        for row in made:
            ids[row] += "x"
    return ids
