"""What a user can settle by hand when a file does not speak for itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Format = Literal["csv", "tsv", "lines", "jsonl", "json", "parquet", "xlsx", "xml"]


@dataclass(frozen=True)
class ReadOptions:
    """Overrides. Whatever is left out is found from the file.

    A column is given by its name or by its position, counted from 1.
    """

    format: Format | None = None
    encoding: str | None = None
    separator: str | None = None
    quotes: bool | None = None
    header: bool | None = None
    skip_rows: int | None = None
    sheet: str | None = None
    text_column: str | None = None
    label_column: str | None = None
    id_column: str | None = None
    sender_column: str | None = None
    time_column: str | None = None
    account_column: str | None = None
    recipient_column: str | None = None
    include_sent: bool | None = None
    day_first: bool | None = None
    label_map: Mapping[str, str] = field(default_factory=dict)
    rejects: Path | None = None


NO_OVERRIDES = ReadOptions()
