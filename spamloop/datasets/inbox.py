"""A real Philippine inbox of 2022 to 2026, with its senders and times."""

import polars as pl

from spamloop.config import Config
from spamloop.datasets.corpus import find_files, first_folder
from spamloop.datasets.download import Download, DownloadError
from spamloop.errors import InputError
from spamloop.files import Log
from spamloop.records import Message

INBOX = Download(
    urls=(
        "https://raw.githubusercontent.com/scottleechua/data/"
        "ad50c348c53f738645f78ee8baa8be5082a1de91/spam-and-marketing-sms/text-messages.csv",
    ),
    name="text-messages.csv",
    sha256="a3724dca065ee8ed23eb18fb6382657e2559f2b0c0364aaf9c14277af1974e32",
)
INBOX_NAME = "Spam and marketing SMS (Scott Lee Chua, 2022–26, CC BY 4.0)"

_WITHHELD = "<REDACTED>"
_COLUMNS = ("received", "read", "sender", "category", "text", "spill")
_UTC_OFFSET = 8 * 3600


def load_inbox(config: Config) -> Log:
    """From a corpus folder, the cache or its home. Adverts of known businesses are ham."""
    found = [*find_files(config, INBOX.name), *find_files(config, f"modern/{INBOX.name}")]
    try:
        path = next(filter(INBOX.is_at, found), None) or INBOX.cached()
    except DownloadError as error:
        raise InputError(
            f"The inbox was not found and {error}. Save {INBOX.urls[0]} in {first_folder(config)}/."
        ) from None
    rows = pl.read_csv(
        path.read_bytes(),
        has_header=False,
        skip_rows=1,
        schema=dict.fromkeys(_COLUMNS, pl.String),
        missing_columns="insert",
    )
    # Two withheld rows have a cell too many.
    shown = rows.filter(pl.coalesce("spill", "text") != _WITHHELD).select(
        pl.col("text").str.strip_chars(),
        "sender",
        pl.col("received").str.to_datetime("%F %T").dt.epoch("s") - float(_UTC_OFFSET),
        "category",
    )
    return Log(
        [Message(text, None, sender, at) for text, sender, at, _ in shown.iter_rows()],
        ["spam" if category == "spam" else "ham" for category in shown["category"]],
        rejected=0,
    )
