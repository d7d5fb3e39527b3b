"""The spellings of labels."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache

WORDS = frozenset({"ham", "spam", "smishing"})
CODES = {"0": "ham", "1": "spam", "false": "ham", "true": "spam"}
_MISSING = frozenset({"n/a", "na", "nan", "null", "-", "?", "#n/a"})
_NAME = re.compile(r"-?\d{1,3}|[^\W\d][\w/-]{0,29}( [\w/-]{1,20}){0,2}")
_NOT_SPAM = re.compile(r"no[nt]?[ _-]?spam")
_LONGEST = 80


def spelling(cell: str) -> str:
    """One form for all ways to write a label. Empty if the cell holds none.

    >>> [spelling(cell) for cell in (" SPAM.", "1.0", "0,00", "N/A", "Not spam")]
    ['spam', '1', '0', '', 'ham']
    """
    return _spelling(cell) if len(cell) <= _LONGEST else cell


@lru_cache(maxsize=1024)
def _spelling(cell: str) -> str:
    name = unicodedata.normalize("NFKC", cell).lower().strip().strip("\"'\ufeff\x00").rstrip(".")
    if number := re.fullmatch(r"(-?\d+)([.,]0{1,2}|\.0+)?(e\+?0+)?", name):
        return number[1]
    return "" if name in _MISSING else "ham" if _NOT_SPAM.fullmatch(name) else name


def is_name(label: str) -> bool:
    """Whether this could name a class, as opposed to being a piece of a broken row."""
    return bool(_NAME.fullmatch(label))


def spelled(label_map: Mapping[str, str]) -> dict[str, str]:
    return {spelling(old): spelling(new) for old, new in label_map.items()}
