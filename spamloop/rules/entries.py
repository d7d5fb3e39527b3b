"""The entries of a list, from any file that `files` can open: lines, a table or JSON."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import chain
from typing import Any, NamedTuple

from spamloop.files import delimited
from spamloop.files.columns import TITLE_ROWS, FirstRows, by_column, usual_width
from spamloop.files.file import SAMPLE_ROWS, File, Frames
from spamloop.files.formats import contents
from spamloop.files.names import key, listed, position
from spamloop.rule import CONDITIONS
from spamloop.rules.domains import is_shared
from spamloop.text.contacts.hosts import canonical_host

_NUMBERS = (
    "number phone phonenumber msisdn mobile mobilenumber tel telephone telephonenumber cell "
    "callerid e164 shortcode companyphonenumber blockednumber"
)
_SENDERS = "sender senderid sendername from originator header blockedsender"
# What the column of each condition is usually called, best first.
_NAMES = {
    "domain": "url link phishingurl domain domainname host hostname fqdn website site indicator "
    "ioc iocvalue blockeddomain",
    "number": f"{_NUMBERS} {_SENDERS}",
    "sender": f"{_SENDERS} {_NUMBERS} email emailaddress address",
    "contains": "contains phrase keyword term word text",
    "account": "account accountid customer customerid tenant",
    "recipient": f"recipient destination prefix to {_NUMBERS}",
}
_NARROWING = ("action", "account", "expires", "per_hour")
_LIKE_A_DOMAIN = re.compile(r"(?i)\w+\[?:\]?//\S+|[\w*.\[\]-]+\.\]?[^\W\d][\w-]+\.?([/:]\S*)?")
_LIKE_A_NUMBER = re.compile(r"(?!\d{4}-\d\d-\d\d)\(?\+?\d[\d ().-]{3,}\d\*?")
# How spreadsheets are kept from reading a cell as a number.
_AS_TEXT = re.compile(r"""="(.*)"|'([+\d].*)""")

_COMMENT_SIGNS = ("#", "!", "//", "; ")
_COMMENT = re.compile(r"^(?:[;!]|//|#(?![#@?$]\S*[^#\s])).*|\s(?:#|;\s|//\s).*")
# Adblock filters and hosts files, which are never tables.
_OTHER_SYNTAX = re.compile(
    r"(?i)\[adblock|\|\||@@|[\w.~-]*#[@?$]?#|(?:0\.0\.0\.0|127\.0\.0\.1|::1?)\s"
)
_HOSTS = re.compile(r"(?:0\.0\.0\.0|127\.0\.[01]\.1|255\.255\.255\.255|[\da-f]*::[\w%]*)\s+(.+)")
_OWN_MACHINE = re.compile(r"localhost(\.localdomain)?|local|broadcasthost|ip6-\w+|0\.0\.0\.0")
# dnsmasq, Unbound and response policy zones.
_RESOLVER = re.compile(
    r'(?:address|server|local)=/([^/]+)/.*|local-zone: "(.+)" \w+|(\S+)\s+CNAME\s+\.'
)
_FILTER_LIST = re.compile(r"\[(adblock|adguard|ublock).*\]|! ?title:.*", re.IGNORECASE)
_FILTER = re.compile(r"\|\|([^/^$*|]+)(/[^^$*|]*)?\^?\|?(?:\$(.*))?")
_OTHER_FILTER = re.compile(r"@@|\||[^/\s]*#[@?$%]{0,2}#|.*\$\$")
# With any other option, a filter stops only some requests to the host, and not a visit.
_WHOLE_SITE = {"all", "document", "doc", "important", "popup"}


class PassedOver(NamedTuple):
    """An entry that is right in its list, but asks for no rule."""

    reason: str


# Each line's value, whole rule as a dict, or `PassedOver`.
Entries = Iterator[tuple[int, Any]]
_TITLE = PassedOver("a title")


@dataclass
class ListFile(File):
    by: str = "domain"  # the condition that the values are for

    def is_value(self, cell: str) -> bool:
        like = _LIKE_A_DOMAIN if self.by == "domain" else _LIKE_A_NUMBER
        return self.by not in ("contains", "account") and bool(like.fullmatch(cell.strip()))

    def is_name(self, cell: str) -> bool:
        wanted = key(self.options.text_column or "1")
        return rank(cell, self.by) is not None or (key(cell) == wanted and not wanted.isdecimal())

    def is_header(self, row: list[str]) -> bool:
        if len(row) < 2 or any(len(cell) > 60 or self.is_value(cell) for cell in row):
            return False
        names = set(map(key, row))
        is_of_rules = "action" in names and not names.isdisjoint(CONDITIONS)
        return is_of_rules or any(map(self.is_name, row))


def rank(name: str, by: str) -> int | None:
    """Among the usual names. A domain is none, though "url.s" has the letters of one."""
    usual, plain = _NAMES[by].split(), key(name) if len(name) < 40 and "." not in name else ""
    return next((at for at, each in enumerate(usual) if plain in (each, f"{each}s")), None)


def entries(file: ListFile) -> Entries:
    blocks, rows, records = contents(file, _holds_a_list)
    if "XML" in file.choices:
        raise file.error("this is no list in xml. Save it as text, CSV or JSON.")
    if records:
        return _of_records([record[:2] for block in records for record in block], file)
    if rows or not (found := [*(blocks or ())]):
        return _of_table(rows or iter(()), file)
    first, lines = found[0][0], [line for _, block in found for line in block]
    options = file.options
    is_table = bool(options.format or options.text_column) or file.suffix in (".csv", ".tsv")
    if options.format == "lines" or not (separator := _separator(lines, is_table, file)):
        numbered = [(n, line.strip()) for n, line in enumerate(lines, first) if line.strip()]
        return _of_lines(numbered, is_table, file)
    for at, line in enumerate(lines if file.by != "contains" else ()):
        if line.startswith(_COMMENT_SIGNS):  # A feed may give its header as one.
            lines[at] = line.lstrip("# ") if file.is_header(line.split(separator)) else "\n"
    dialect = delimited.Dialect(separator, quotes=True, spaced=True)
    return _of_table(delimited.rows([(first, lines)], dialect, file), file)


def _separator(lines: list[str], is_table: bool, file: ListFile) -> str | None:
    """The one that gives a known header or, failing that, parts nearly every line alike."""
    kept = (line for line in lines[:SAMPLE_ROWS] if not line.startswith(_COMMENT_SIGNS))
    data = [re.sub(r"\s#.*", "", line) for line in kept]
    best: tuple[bool, float, str | None] = (False, 0.8, None)
    for separator in () if any(map(_OTHER_SYNTAX.match, data)) else delimited.SEPARATORS:
        if rows := delimited.Dialect(separator, quotes=True, spaced=True).sample(data):
            (width, count), named = usual_width(rows), any(map(file.is_header, rows[:TITLE_ROWS]))
            # A phrase may hold any sign.
            even = count / len(rows) * (width > 1 and (named or is_table or file.by != "contains"))
            best = max(best, (named, even, separator), key=lambda each: each[:2])
    return delimited.given_separator(file) or best[2]


def _of_lines(lines: list[tuple[int, str]], is_table: bool, file: ListFile) -> Entries:
    top = [[line] * (line[0] not in '#"' or is_table) for _, line in lines[:TITLE_ROWS]]
    at, is_filter_list = _header_position(top, file), False
    file.announce(f"one {file.by} on each line".replace("contains", "phrase"))
    yield from ((number, _TITLE) for number, line in lines[: max(at, 0)] if line[0] != "#")
    for number, line in lines[at + 1 :]:
        if len(line) > 1 and line[0] == line[-1] == '"':
            yield from _cells(number, line[1:-1].replace('""', '"') if is_table else line[1:-1])
        elif file.by == "contains":  # A phrase may hold any sign, so only a line is a comment.
            yield from [(number, _plain(line))] * (line[0] != "#")
        elif _FILTER_LIST.fullmatch(line):
            is_filter_list = True
        elif value := _COMMENT.sub("", _plain(line)).strip():
            values = _domains(value, is_filter_list) if file.by == "domain" else [value]
            yield from ((number, each) for each in values)


def _domains(line: str, is_filter_list: bool) -> Sequence[str | PassedOver]:
    if hosts := _HOSTS.fullmatch(line):
        return [host for host in hosts[1].split() if not _OWN_MACHINE.fullmatch(host)]
    if resolver := _RESOLVER.fullmatch(line):
        return [host for host in resolver.groups() if host]
    host, path, options = found.groups("") if (found := _FILTER.fullmatch(line)) else ("", "", "")
    if "." in host.strip(".") and _WHOLE_SITE.issuperset((options or "all").split(",")):
        if not (path := path.rstrip("/")) or is_shared(canonical_host(host)):
            return [host + path]
        if "?" not in path:  # The filter means that page alone, whoever's the host is.
            return [f"{host}{path}/*"]
    if _OTHER_FILTER.match(line) or (is_filter_list and not re.fullmatch(r"\w[\w.-]*\.\w+", line)):
        return [PassedOver("a filter that blocks no site")]
    return [line]


def _of_table(blocks: Frames, file: ListFile) -> Entries:
    found = chain.from_iterable(block.iter_rows() for block in blocks)
    if not (rows := [(line, [_plain(cell.strip()) for cell in row]) for line, row in found]):
        return
    sample = [row for _, row in rows[:SAMPLE_ROWS]]
    at = _header_position(sample, file)
    names = sample[at] if at >= 0 else [""] * max(map(len, sample))
    yield from ((line, _TITLE) for line, _ in rows[: max(at, 0)])
    body = [(line, row) for line, row in rows[at + 1 :] if row != names]
    fields = [re.sub(r"[ -]", "_", name.lower()) for name in names]
    if _are_rules(fields, file, near=False):
        file.announce("a whole rule in each row")
        for line, row in body:
            named = zip(chain(fields, ["unnamed column"] * len(row)), row, strict=False)
            yield line, {name: cell for name, cell in named if cell}
        return
    column = _column(names, [row for _, row in body[:SAMPLE_ROWS]], file)
    cells = [(line, row[column]) for line, row in body if any(row[column : column + 1])]
    like = [file.is_value(cell) for _, cell in cells[:SAMPLE_ROWS]]
    if at < 0 and len(names) > 1 and like[1:] and not like[0] and all(like[1:]):
        yield cells.pop(0)[0], _TITLE  # A header that we do not know.
    yield from (entry for line, cell in cells for entry in _cells(line, cell))


def _of_records(records: list[tuple[int, Any]], file: ListFile) -> Entries:
    objects = [value for _, value in records if isinstance(value, dict)]
    names = list(dict.fromkeys(chain(*objects)))
    are_whole, name = _are_rules(names, file, near=True), ""
    if objects and not are_whole:
        sample = [[str(each.get(name) or "") for name in names] for each in objects[:SAMPLE_ROWS]]
        name = names[_column(names, sample, file)]
    for line, value in records:
        cell = value.get(name, "") if isinstance(value, dict) else value
        yield from [(line, value)] if are_whole and isinstance(value, dict) else _cells(line, cell)


def _cells(line: int, value: Any) -> Entries:
    """An object among values is no whole rule, so it goes on as a list, which is refused."""
    for cell in value if isinstance(value, list) else [value]:
        if not str(cell).startswith("# "):
            yield line, [cell] if isinstance(cell, dict) else cell


def _are_rules(names: Sequence[str], file: ListFile, near: bool) -> bool:
    """To read one column of these would drop what narrows them, also if that is misspelt."""
    others, cutoff = set(names) - {file.by}, 0.75 if near else 1
    narrows = any(get_close_matches(name, _NARROWING, cutoff=cutoff) for name in others)
    return not file.options.text_column and (
        narrows or (near and not others.isdisjoint(CONDITIONS))
    )


def _holds_a_list(rows: FirstRows, file: ListFile) -> bool:
    like = (any(map(file.is_value, row)) for row in rows)
    return _header_position(rows, file) >= 0 or 2 * sum(like) > len(rows)


def _header_position(rows: FirstRows, file: ListFile) -> int:
    """-1 for none. Only a title may stand above it."""
    for at, row in enumerate(rows := rows[:TITLE_ROWS]):
        filled = [cell for cell in row if cell]
        if len(filled) == 1 and file.is_name(filled[0]):
            # A single name must head the rows. Below a first phrase, it is one more.
            is_one_column = not any(any(each[1:]) for each in rows[at:]) or not row[0]
            if is_one_column and (at == 0 or (file.by != "contains" and at < 4)):
                return at
        if file.is_header(filled):
            return at
        if any(map(file.is_value, filled[:2])) and len(filled) == len(rows[-1]):
            break
    return -1


def _column(names: list[str], sample: FirstRows, file: ListFile) -> int:
    """By flag, else by name, else by values."""
    values = {at: [*filter(None, cells)] for at, cells in by_column(sample).items()}
    found = filled = [at for at in range(len(names)) if values.get(at)]
    ranks = {
        at: place for at, name in enumerate(names) if (place := rank(name, file.by)) is not None
    }
    if (wanted := file.options.text_column) is not None:
        found = position(wanted, names)
    elif ranks:
        found = [min(ranks, key=lambda at: (at not in filled, ranks[at]))]
    elif filled[1:]:
        found = [at for at in filled if 2 * sum(map(file.is_value, values[at])) >= len(values[at])]
    if len(found) != 1:
        raise file.error(
            f"it is not clear which of the columns ({listed(names, range(len(names)))}) "
            f"has the rules' {file.by}. Give --column, --by or --format lines."
        )
    file.announce(f"{file.by} from column {listed(names, found)}")
    return found[0]


def _plain(cell: str) -> str:
    return marked[1] or marked[2] or "" if (marked := _AS_TEXT.fullmatch(cell)) else cell
