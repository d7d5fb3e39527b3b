"""What became of the messages of a replay, and what people have added to its database since."""

import polars as pl
from sqlalchemy import Connection, func, select

from spamloop.storage.causes import IMITATION
from spamloop.storage.messages import FOLDERS, INBOX
from spamloop.storage.schema import messages, outcomes

_m, _o = messages.c, outcomes.c
_FATES = {
    "campaign": pl.Int64,
    "taken_for_imitation": pl.Boolean,
    "folder": pl.Int64,
    "delivered_after": pl.Float64,
}


def date_expiries(connection: Connection, first: int) -> None:
    """A replay's clock jumps over deadlines. Holds from message `first` on ended at their own."""
    deadline = select(_m.held_until).where(_m.seq == _o.seq).scalar_subquery()
    ended = outcomes.update().where(_o.seq >= first, _o.cause == "expiry", _o.at > deadline)
    connection.execute(ended.values(at=deadline))


def fates(connection: Connection, first: int) -> pl.DataFrame:
    """A row for each message from number `first` on. `delivered_after` is null unless an outcome
    brought it to the inbox."""
    released = select(func.min(_o.at)).where(_o.seq == _m.seq, _o.folder == INBOX).scalar_subquery()
    query = select(_m.campaign, _m.cause == IMITATION, _m.folder, released - _m.received_at)
    found = connection.execute(query.where(_m.seq >= first).order_by(_m.seq))
    table = pl.concat(
        pl.DataFrame(list(map(tuple, part)), _FATES, orient="row")
        for part in found.partitions(100_000)
    )
    return table.with_columns(
        pl.col("taken_for_imitation").fill_null(False),
        pl.col("folder").replace_strict(FOLDERS, default=None, return_dtype=pl.String),
    )
