"""What became of the messages of a replay, and what people have added to its database since."""

import polars as pl
from sqlalchemy import Connection, event, func, select

from spamloop.storage.causes import IMITATION
from spamloop.storage.database import Database
from spamloop.storage.messages import FOLDERS
from spamloop.storage.reviews import RELEASED_AT
from spamloop.storage.schema import (
    category_labels,
    label_events,
    messages,
    outcomes,
    rules,
    user_reports,
)

_m, _o = messages.c, outcomes.c
_FATES = {
    "campaign": pl.Int64,
    "taken_for_imitation": pl.Boolean,
    "folder": pl.Int64,
    "delivered_after": pl.Float64,
}


def skip_syncs(database: Database) -> None:
    """A replay's file is thrown away unless the run is completed, so no commit need wait."""
    if database.file:
        with database.read() as connection:
            unsynced = "PRAGMA synchronous = OFF"
            event.listen(connection.engine, "checkout", lambda raw, *_: raw.execute(unsynced))


def date_expiries(connection: Connection, first: int) -> None:
    """A replay's clock jumps over deadlines. Holds from message `first` on ended at their own."""
    deadline = select(_m.held_until).where(_m.seq == _o.seq).scalar_subquery()
    ended = outcomes.update().where(_o.seq >= first, _o.cause == "expiry", _o.at > deadline)
    connection.execute(ended.values(at=deadline))


def fates(connection: Connection, first: int) -> pl.DataFrame:
    """A row for each message from number `first` on. `delivered_after` is null unless an outcome
    brought it to the inbox."""
    query = select(_m.campaign, _m.cause == IMITATION, _m.folder, RELEASED_AT - _m.received_at)
    found = connection.execute(query.where(_m.seq >= first).order_by(_m.seq))
    table = pl.concat(
        pl.DataFrame(list(map(tuple, part)), _FATES, orient="row")
        for part in found.partitions(100_000)
    )
    return table.with_columns(
        pl.col("taken_for_imitation").fill_null(False),
        pl.col("folder").replace_strict(FOLDERS, default=None, return_dtype=pl.String),
    )


def work_of_people(connection: Connection, simulated: str) -> dict[str, int]:
    """Counts that only grow, of all that the reviewer `simulated` did not add."""
    e, count = label_events.c, select(func.count())
    queries = {
        "labels": count.where(e.reviewer != simulated, e.origin != "import"),
        "examples": count.where(e.origin == "import"),
        "rules": select(func.max(rules.c.change)),
        "categories": count.select_from(category_labels),
        "reports": count.select_from(user_reports),
    }
    return {kind: connection.scalar(query) or 0 for kind, query in queries.items()}
