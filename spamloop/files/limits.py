"""How much a file may ask of the reader. docs/files.md states the same numbers."""

from spamloop.errors import InputError

MEGABYTE = 2**20

MAX_LINE_LENGTH = 2_000_000  # characters: the longest message fits even as JSON escapes
MAX_ROW_LINES = 2_000
MAX_COLUMNS = 256  # that are searched
MAX_NESTING = 32
MAX_ARCHIVE_DEPTH = 3
MAX_JSON_LENGTH = 100 * MEGABYTE
MAX_JSON_VALUES = 8_000_000
MAX_XML_ELEMENT = 32 * MEGABYTE  # a backup holds whole pictures in its attributes
MAX_BATCH_CHARACTERS = 2_000_000


class Allowance:
    """What a packed file may unpack to. Values count too: `[]` takes far more than two bytes."""

    def __init__(self, name: str, packed_size: int) -> None:
        # Real messages pack to about a third, and to less than one value for each byte.
        self._size = min(max(64 * MEGABYTE, 100 * packed_size), 16 * 1024 * MEGABYTE)
        self._values = max(1_000_000, 10 * packed_size)
        self._refusal = (
            f"{name}: it unpacks to more than {self._size // MEGABYTE:,} MB or {self._values:,} "
            "values, the limit for a file of its size. If you trust it, unpack it or save it as "
            "CSV."
        )

    def spend(self, size: int = 0, values: int = 0) -> None:
        self._size -= size
        self._values -= values
        if min(self._size, self._values) < 0:
            raise InputError(self._refusal)
