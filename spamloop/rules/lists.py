"""Lists to rules, and rules to lists."""

import re
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from spamloop.errors import InputError
from spamloop.files.opening import files_in
from spamloop.files.options import NO_OVERRIDES
from spamloop.parsing import seconds
from spamloop.plural import counted
from spamloop.rule import CONDITIONS, Rule
from spamloop.rules.checking import FIELDS, checked_rule
from spamloop.rules.domains import UselessDomainError, is_shared, too_wide
from spamloop.rules.entries import ListFile, PassedOver, entries, rank

_FAULTS_NAMED = 10


class Listed(NamedTuple):
    rules: list[Rule]
    skipped: int
    passed_over: tuple[str, ...]


def read_list(
    origin: Path | bytes,
    name: str,
    options: Mapping[str, Any],
    region: str | None,
    now: float,
    before: Sequence[Rule] = (),
) -> Listed:
    r"""A list that is refreshed stays of the kind that it was `before`, unless options say else.

    >>> listed = read_list(b"# Ours\r\n0.0.0.0 a.example\r\nt.me\n", "ours", {}, None, 0)
    >>> listed.rules[0].conditions, listed.passed_over
    ({'domain': 'a.example'}, ('1 for a whole shared host: line 3.',))
    """
    flags = {field: options[field] for field in FIELDS if options.get(field) is not None}
    plain = {"action": "block", "by": "domain", **_kind_of(before), **flags}
    usual_by = plain.pop("by")
    if (by := options.get("by") or usual_by) not in CONDITIONS or by in flags:
        free = (name for name in CONDITIONS if name not in flags)
        raise InputError(f"This list can be by one of {', '.join(free)}.")
    checked_rule({**plain, "contains": "x"}, region, now)  # A flag's fault is not each line's.
    rules, faults = list[Rule](), list[str]()
    passed_over: dict[str, list[str]] = defaultdict(list)

    def reject(_name: str, unit: str, line: int, reason: str, _row: object) -> None:
        faults.append(f"{unit} {line}: {reason}.")

    notify, chosen = options.get("notify", lambda _: None), options.get("reading", NO_OVERRIDES)
    origin = sys.stdin.buffer.read() if origin == Path("-") else origin
    for file in files_in(origin, ListFile(name, chosen, notify, reject, by=by)):
        for line, entry in entries(file):
            try:
                if isinstance(entry, dict):
                    entry = _whole(entry, flags, options.get("by"), region, now)
                elif not isinstance(entry, PassedOver):
                    entry = _unless_wide(checked_rule({**plain, by: entry}, region, now), entry)
            except UselessDomainError as error:
                entry = PassedOver(error.kind)
            except InputError as error:
                faults.append(f"{file.unit} {line}: {error}")
            if isinstance(entry, Rule):
                rules.append(entry)
            elif isinstance(entry, PassedOver):
                passed_over[entry.reason].append(f"{file.unit} {line}")
    if faults and not options.get("skip_bad"):
        raise InputError(
            f"{name}, {faults[0]} Nothing was imported, because of "
            f"{counted(len(faults), 'bad line')}. Mend the file, or give --by or --skip-bad."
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
    return [f'"{v}"' if unusual.search(v) or rank(v, by) is not None else v for v in values]


def _kind_of(rules: Sequence[Rule]) -> dict[str, Any]:
    """The options that gave these rules, if they differ in just one condition's value."""
    kinds = {(r.action, r.per_hour, r.account, *(r.conditions.keys() - {"account"})) for r in rules}
    fields = ("action", "per_hour", "account", "by")
    if len(kinds) != 1 or len(kind := kinds.pop()) != len(fields):
        return {}
    return {name: value for name, value in zip(fields, kind, strict=True) if value}


def _whole(
    given: dict[str, Any], flags: dict[str, Any], by: str | None, region: str | None, now: float
) -> Rule | PassedOver:
    """A rule as it is exported or as a person would write it. Flags fill what it leaves open."""
    history = Rule.__dataclass_fields__.keys() - FIELDS
    own = {name: given[name] for name in given if given[name] is not None and name not in history}
    ended = given.get("removed_at")
    with suppress(InputError):
        # Only an export's rule has run out. Anyone else's is a mistake, such as 3600 for an hour.
        ended = ended or ("created_at" in given and (seconds(own.get("expires")) or now + 1) <= now)
    if ended:
        return PassedOver("a rule that has ended")
    for name in sorted(flags.keys() & own.keys() - {"note"}):
        if str(own[name]) != str(flags[name]):
            flag = name.replace("_", "-")
            raise InputError(f"It has its own {name}, which differs from --{flag}.")
    if by and by not in own:
        raise InputError(f"It is a whole rule with no {by}. Leave out --by, or give --column.")
    return checked_rule({"action": "block", **flags, **own}, region, now)


def _unless_wide(rule: Rule, written: object) -> Rule | PassedOver:
    """Feeds list such hosts for one page's sake. Whoever means all of one adds it by hand."""
    if rule.action in ("block", "hold") and (domain := rule.conditions.get("domain")):
        if is_shared(domain):
            return PassedOver("a whole shared host")
        if "://" in str(written) and too_wide(domain):
            return PassedOver("a known brand's home page")
    return rule
