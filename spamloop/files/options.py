"""What a user can settle by hand when a file does not speak for itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from spamloop.files.names import NAMES, spelling

Format = Literal["csv", "tsv", "lines", "jsonl", "json", "parquet", "xlsx", "xml"]


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is left out is found from the file.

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

    @property
    def columns(self) -> dict[str, str]:
        """Those that the user named, by role."""
        given = {role: getattr(self, f"{role}_column") for role in NAMES}
        return {role: name for role, name in given.items() if name is not None}

    @cached_property
    def meanings(self) -> dict[str, str]:
        return {spelling(old): spelling(new) for old, new in self.label_map.items()}


NO_OVERRIDES = ReadOptions()
