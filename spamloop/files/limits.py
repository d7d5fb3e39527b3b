"""How much a file may ask of the reader. docs/files.md states the same numbers."""

MEGABYTE = 2**20

MAX_LINE_LENGTH = 2_000_000  # characters: the longest message fits even as JSON escapes
MAX_ROW_LINES = 2_000
MAX_COLUMNS = 256  # that are searched
MAX_NESTING = 32
MAX_ARCHIVE_DEPTH = 3
MAX_JSON_LENGTH = 100 * MEGABYTE
MAX_XML_ELEMENT = 32 * MEGABYTE  # a backup holds whole pictures in its attributes

_ALWAYS_UNPACKED = 64 * MEGABYTE
_MAX_RATIO = 100  # messages pack to about a third
_NEVER_UNPACKED = 16 * 1024 * MEGABYTE


def max_unpacked(packed_size: int) -> int:
    return min(max(_ALWAYS_UNPACKED, _MAX_RATIO * packed_size), _NEVER_UNPACKED)
