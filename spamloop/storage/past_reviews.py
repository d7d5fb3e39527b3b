"""What the estimates need of reviewed messages, packed by window to outlive their rows."""

import json
import zlib
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from sqlalchemy import Connection, select

from spamloop.storage import rows
from spamloop.storage.schema import past_reviews

_R = TypeVar("_R")
_p = past_reviews.c


def packed_up_to(connection: Connection) -> int:
    return rows.last_key(connection, _p.last_message)


def pack(*lists: Sequence[NamedTuple]) -> bytes:
    """By column, which compresses best. The records' class and field names are thus stored."""
    columns = {
        type(records[0]).__name__: dict(
            zip(records[0]._fields, zip(*records, strict=True), strict=True)
        )
        for records in lists
        if records
    }
    return zlib.compress(json.dumps(columns, separators=(",", ":")).encode())


def add(connection: Connection, first: int, last: int, packed: bytes) -> None:
    values = {"first_message": first, "last_message": last, "packed": packed}
    connection.execute(past_reviews.insert(), values)


def read(connection: Connection, kind: type[_R], first: int, last: int) -> tuple[list[_R], int]:
    """The packed records whose `seq` is from `first` to `last`, in order, and the first message
    that is left to be read from its rows."""
    query = select(_p.last_message, _p.packed).where(_p.last_message >= first)
    windows = connection.execute(query.where(_p.first_message <= last).order_by(_p.last_message))
    found = []
    for end, packed in windows.all():
        columns = json.loads(zlib.decompress(packed)).get(kind.__name__, {})
        records = (
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        )
        found += [kind(**record) for record in records if first <= record["seq"] <= last]
        first = end + 1
    return found, first
