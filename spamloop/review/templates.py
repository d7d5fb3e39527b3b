"""How much of recent traffic the labels cover, and which campaigns to label next."""

import polars as pl

from spamloop.campaigns.reach import read_reach
from spamloop.records import Template, Templates
from spamloop.storage import folders, labels
from spamloop.storage.database import Connection

_RECENT_MESSAGES = 100_000
# A model that has seen no local label is sometimes sure and wrong, so size alone counts too.
_DOUBT_WHEN_SURE = 0.25
_COLUMNS = dict.fromkeys(("campaign", "source", "seq", "fit"), pl.Int64) | {"p": pl.Float64}


def templates(connection: Connection, limit: int | None, account: str | None) -> Templates:
    recent = pl.DataFrame(
        folders.latest(connection, _RECENT_MESSAGES, account), _COLUMNS, orient="row"
    )
    p, seq, size = pl.col("p"), pl.col("seq"), pl.col("size")
    labelled = recent.filter(pl.col("campaign").is_in(labels.labelled_campaigns(connection, 0)))
    reach = read_reach(connection, labelled["campaign"].unique())
    sources = labelled.select("campaign", "source").unique().iter_rows()
    covered = [source for campaign, source in sources if reach[campaign].of_source(source)]
    left = recent.filter(~pl.col("source").is_in(covered))
    worth = (4 * p * (1 - p) + _DOUBT_WHEN_SURE).sum().alias("worth")
    by_source = left.sort("fit", "seq").group_by("campaign", "source")
    # Its largest source shows a campaign, so that a rare imitation does not speak for the genuine.
    offered = (
        by_source.agg(worth, p.sum(), seq.last(), size=pl.len())
        .sort("size", "seq")
        .group_by("campaign")
        .agg(pl.col("worth").sum(), seq.last(), size.sum(), p.sum(), latest=seq.max())
        .sort("worth", "latest", descending=True)[:limit]
    )
    shown, total = folders.texts(connection, offered["seq"].to_list()), len(recent)
    figures = offered.select(seq, size, p).iter_rows()
    found = tuple(Template(*shown[one], n, n / total, scores / n) for one, n, scores in figures)
    return Templates(total, total - len(left), (total - len(left)) / max(total, 1), found)
