"""Lists to rules, and rules to lists: one value on each line, or whole rules as JSON."""

import io
import json
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple, TypedDict, cast

from spamloop.errors import InputError
from spamloop.files import ReadOptions, sources
from spamloop.files.reading import Notify, Rejects
from spamloop.inert import MAX_ID_LENGTH, clean
from spamloop.parsing import seconds
from spamloop.rule import CONDITIONS, Rule
from spamloop.rules.checking import FIELDS, Expiry, NewRule, checked_rule
from spamloop.rules.domains import UselessDomainError, is_shared, too_wide
from spamloop.rules.entries import Entry, ListReading, entries, is_heading
from spamloop.text.contacts import canonical_host

_HOSTS_FILE = re.compile(
    r"(?:0\.0\.0\.0|127\.0\.[01]\.1|255\.255\.255\.255|[\da-f]*::[\w%]*)\s+(.+)"
)
_OWN_MACHINE = re.compile(r"localhost(\.localdomain)?|local|broadcasthost|ip6-\w+|0\.0\.0\.0")
# dnsmasq, Unbound and response policy zones.
_RESOLVER = re.compile(
    r'(?:address|server|local)=/([^/]+)/.*|local-zone: "(.+)" \w+|(\S+)\s+CNAME\s+\.'
)
_FILTER_LIST = re.compile(r"\[(adblock|adguard|ublock).*\]|! ?title:.*", re.IGNORECASE)
_FILTER = re.compile(r"\|\|(?P<host>[^/^$*|]+)(?P<path>/[^^$*|]*)?\^?\|?(?:\$(?P<options>.*))?")
_OTHER_FILTER = re.compile(r"@@|\||[^/\s]*#[@?$%]{0,2}#|.*\$\$")
# With any other option, a filter stops only some requests to the host, and not a visit.
_WHOLE_SITE = {"all", "document", "doc", "important", "popup"}
_COMMENT = re.compile(r"^(?:[;!]|//|#(?![#@?$]\S*[^#\s])).*|\s(?:#|;\s|//\s).*")
_FAULTS_NAMED = 10


class ListOptions(TypedDict, total=False):
    """`by` is the condition that a list's values are for. Those before it go to every rule."""

    action: str | None
    account: str | None
    expires: Expiry
    note: str | None
    per_hour: int | None
    by: str | None
    name: str | None
    refresh: bool
    dry_run: bool
    skip_bad: bool
    reading: ReadOptions
    notify: Notify


class Listed(NamedTuple):
    rules: list[NewRule]
    skipped: int
    passed_over: tuple[str, ...]


class _PassedOver(Exception):
    """An entry that is right in its list, but asks for no rule."""


def read_list(
    source: Path | bytes,
    options: ListOptions,
    region: str | None,
    now: float,
    before: Sequence[Rule] = (),
) -> Listed:
    r"""A list that is refreshed stays of the kind that it was `before`, unless options say else.

    >>> listed = read_list(b"# Ours\r\n0.0.0.0 a.example\r\nt.me\n", {}, None, 0)
    >>> listed.rules[0].conditions, listed.passed_over
    ({'domain': 'a.example'}, ('1 for a whole shared host: line 3.',))
    """
    name, usual = list_name(source, options), _kind_of(before)
    usual_by = usual.pop("by", "domain")
    by = options.get("by") or usual_by
    shared = {
        field: value for field, value in options.items() if field in FIELDS and value is not None
    }
    if by not in CONDITIONS or by in shared:
        free = (name for name in CONDITIONS if name not in shared)
        raise InputError(f"This list can be by one of {', '.join(free)}.")
    # A fault in the shared fields is not one of each line.
    plain = {"action": "block", **usual, **shared}
    checked_rule({**plain, "contains": "x"}, region, now)
    rules: list[NewRule] = []
    faults: list[str] = []
    passed_over: dict[str, list[str]] = defaultdict(list)
    is_filter_list = False
    for entry in _entries(source, name, by, options):
        is_filter_list |= entry.form == "line" and bool(_FILTER_LIST.fullmatch(entry.value))
        try:
            if entry.form == "rule":
                rules.append(checked_rule(_whole(entry.value, shared, options, now), region, now))
                continue
            for value in _values(entry, by, is_filter_list):
                rule = checked_rule({**plain, by: value}, region, now)
                if reason := _too_wide(rule, value):
                    passed_over[reason].append(entry.place)
                else:
                    rules.append(rule)
        except _PassedOver as reason:
            passed_over[str(reason)].append(entry.place)
        except UselessDomainError as error:
            passed_over[error.kind].append(entry.place)
        except InputError as error:
            faults.append(f"{entry.place}: {error}")
    if faults and not options.get("skip_bad"):
        raise InputError(
            f"{name}, {faults[0]} Nothing was imported, because of {len(faults):,} bad "
            f"line{'s' * (len(faults) > 1)}. Mend the file, or give --by or --skip-bad."
        )
    told = [
        f"{len(places):,} for {reason}: {', '.join(places[:3])}{' and more' * (len(places) > 3)}."
        for reason, places in passed_over.items()
    ]
    skipped = len(faults) + sum(map(len, passed_over.values()))
    return Listed(rules, skipped, (*told, *faults[:_FAULTS_NAMED]))


def fitting(rules: Sequence[Rule], action: str, by: str, account: str | None) -> list[Rule]:
    """Those that a plain list can hold: it has room for one condition."""
    shape = {by, "account"} if account else {by}
    alike = (rule for rule in rules if rule.action == action and rule.conditions.keys() == shape)
    return [rule for rule in alike if account in (None, rule.account)]


def as_list(rules: Sequence[Rule], by: str) -> list[str]:
    """The value of each rule, quoted where it would not be read back as it is."""
    values = dict.fromkeys(" ".join(rule.conditions[by].splitlines()) for rule in rules)
    unusual = re.compile(r"""^[#;!"'=\[{<]|^//|[,;|\t]| #| //""")
    return [f'"{v}"' if unusual.search(v) or is_heading(v, by) else v for v in values]


def as_json(rules: Sequence[Rule]) -> list[str]:
    return json.dumps(list(map(asdict, rules)), indent=1).splitlines()


def _kind_of(rules: Sequence[Rule]) -> dict[str, Any]:
    """The options that gave these rules, if they differ in just one condition's value."""
    kinds = {(r.action, r.per_hour, r.account, *(r.conditions.keys() - {"account"})) for r in rules}
    fields = ("action", "per_hour", "account", "by")
    if len(kinds) != 1 or len(kind := kinds.pop()) != len(fields):
        return {}
    return {name: value for name, value in zip(fields, kind, strict=True) if value}


def list_name(source: Path | bytes, options: ListOptions) -> str:
    if unknown := options.keys() - ListOptions.__annotations__.keys():
        raise InputError(f"An import has no {min(unknown)!r}.")
    own = source.name if isinstance(source, Path) and source.name != "-" else ""
    name = " ".join(clean(options.get("name") or own).split())[:MAX_ID_LENGTH]
    if options.get("refresh") and not name:
        raise InputError("Name the list to refresh, with --name.")
    return name or "unnamed"


def _entries(source: Path | bytes, name: str, by: str, options: ListOptions) -> Iterator[Entry]:
    notify, chosen = options.get("notify", lambda line: None), options.get("reading", ReadOptions())
    with tempfile.TemporaryFile() as copy:
        if isinstance(source, Path) and str(source) != "-":
            found = sources.of_path(source.expanduser(), notify, lambda: False)
        else:
            copy.write(source if isinstance(source, bytes) else sys.stdin.buffer.read())
            copy.seek(0)
            found = sources.of_stream(name, cast(io.BufferedReader, copy), notify, lambda: False)
        for file in found:
            unused = Rejects(None, None, notify)
            yield from entries(
                file, ListReading(file.name, chosen, False, notify, unused, False, by=by)
            )


def _whole(
    given: dict[str, Any], shared: dict[str, Any], options: ListOptions, now: float
) -> dict[str, Any]:
    """A rule as `as_json` wrote it or as a person would, with the fields that it leaves open."""
    history = Rule.__dataclass_fields__.keys() - FIELDS
    own = {
        name: value for name, value in given.items() if value is not None and name not in history
    }
    ended = given.get("removed_at")
    with suppress(InputError):
        # Only an export's rule has run out. Anyone else's is a mistake, such as 3600 for an hour.
        ended = ended or ("created_at" in given and (seconds(own.get("expires")) or now + 1) <= now)
    if ended:
        raise _PassedOver("a rule that has ended")
    for name in sorted(shared.keys() & own.keys() - {"note"}):
        if str(own[name]) != str(shared[name]):
            raise InputError(
                f"It has its own {name}, which differs from --{name.replace('_', '-')}."
            )
    if (by := options.get("by")) and by not in own:
        raise InputError(f"It is a whole rule with no {by}. Leave out --by, or give --column.")
    return {"action": "block", **shared, **own}


def _too_wide(rule: NewRule, written: object) -> str | None:
    """Feeds list such hosts for one page's sake. Whoever means all of one adds it by hand."""
    if rule.action not in ("block", "hold") or not (domain := rule.conditions.get("domain")):
        return None
    if is_shared(domain):
        return "a whole shared host"
    return "a known brand's home page" if "://" in str(written) and too_wide(domain) else None


def _values(entry: Entry, by: str, is_filter_list: bool) -> list[Any]:
    if entry.form == "fault":
        raise InputError(entry.value)
    if entry.form == "title":
        raise _PassedOver("a title")
    if entry.form == "cell":
        return [] if str(entry.value).startswith("# ") else [entry.value]
    if by == "contains":
        # A phrase may hold any sign, so only a whole line can be a comment there.
        return [] if entry.value[0] == "#" else [entry.value]
    line = _COMMENT.sub("", entry.value).strip()
    if not line or _FILTER_LIST.fullmatch(line):
        return []
    return _domains(line, is_filter_list) if by == "domain" else [line]


def _domains(line: str, is_filter_list: bool) -> list[str]:
    if hosts := _HOSTS_FILE.fullmatch(line):
        return [host for host in hosts[1].split() if not _OWN_MACHINE.fullmatch(host)]
    if resolver := _RESOLVER.fullmatch(line):
        return [host for host in resolver.groups() if host]
    found = _FILTER.fullmatch(line)
    if (
        found
        and "." in found["host"].strip(".")
        and _WHOLE_SITE.issuperset((found["options"] or "all").split(","))
    ):
        host, path = found["host"], (found["path"] or "").rstrip("/")
        if not path or is_shared(canonical_host(host)):
            return [host + path]
        if "?" not in path:  # The filter means that page alone, whoever's the host is.
            return [f"{host}{path}/*"]
    if _OTHER_FILTER.match(line) or (is_filter_list and not re.fullmatch(r"\w[\w.-]*\.\w+", line)):
        raise _PassedOver("a filter that blocks no site")
    return [line]
