"""The file reader's flags, declared once for every command that reads a file."""

from pathlib import Path
from typing import Annotated

from spamloop.cli.declaring import flag, option
from spamloop.errors import InputError
from spamloop.files.options import Format, ReadOptions

_OTHER_COLUMN = option("COLUMN", "Likewise, or 'none'.")


def _reading(
    format: Format | None = option("", "The kind of file. Default: found from the file."),
    encoding: str | None = option("NAME", "Such as utf-8, utf-16 or cp1251."),
    separator: str | None = option("CHAR", "What stands between columns; 'tab' for a tab."),
    quotes: bool | None = flag("--quotes/--no-quotes", "Whether quotation marks enclose cells."),
    header: bool | None = flag("--header/--no-header", "Whether the first row names the columns."),
    skip_rows: int | None = option("N", "Lines to pass over at the top.", min=0),
    sheet: str | None = option("NAME", "The sheet of a workbook."),
    text_column: str | None = option("COLUMN", "A name, or a position from 1."),
    label_column: str | None = option("COLUMN", "Likewise."),
    id_column: str | None = _OTHER_COLUMN,
    sender_column: str | None = _OTHER_COLUMN,
    time_column: str | None = _OTHER_COLUMN,
    account_column: str | None = _OTHER_COLUMN,
    recipient_column: str | None = _OTHER_COLUMN,
    include_sent: bool = flag("--include-sent", "Also take what an export marks as sent."),
    day_first: bool | None = flag("--day-first/--month-first", "How to read 01/02/2026."),
    label_map: list[str] | None = option("FROM=TO", "What labels mean, as in promo=spam,ok=ham."),
    rejects: Path | None = option("FILE", "Where to keep rows that cannot be read."),
) -> ReadOptions:
    flags = dict(locals())
    pairs = [pair.rpartition("=") for entry in label_map or [] for pair in entry.split(",")]
    if not all(old.strip() and new.strip() for old, _, new in pairs):
        raise InputError("--label-map takes FROM=TO pairs, such as promo=spam,ok=ham.")
    flags["label_map"] = {old: new for old, _, new in pairs}
    return ReadOptions(**flags)


FileOptions = Annotated[ReadOptions, _reading]
