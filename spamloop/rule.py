"""The value types of rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, TypedDict, get_args

from spamloop.plural import counted

Action = Literal["block", "allow", "hold", "never_hold", "limit"]
ACTIONS: tuple[Action, ...] = get_args(Action)
Condition = Literal["domain", "number", "sender", "contains", "account", "recipient"]
# From the one that fewest rules usually share to the one that most do.
CONDITIONS: tuple[Condition, ...] = get_args(Condition)


class Conditions(TypedDict, total=False):
    domain: str | None
    number: str | None
    sender: str | None
    contains: str | None
    account: str | None
    recipient: str | None


@dataclass(frozen=True, slots=True)
class Rule:
    """It matches a message that meets all its conditions. `hits` counts those messages or, for a
    limit, those beyond `per_hour`. `lists` names the imported lists that it came from."""

    id: int
    action: Action
    domain: str | None = None
    number: str | None = None
    sender: str | None = None
    contains: str | None = None
    account: str | None = None
    author: str = ""
    note: str | None = None
    created_at: float = 0.0
    expires: float | None = None
    removed_at: float | None = None
    removed_by: str | None = None
    hits: int = 0
    recipient: str | None = None
    per_hour: int | None = None
    replaces: int | None = None
    lists: tuple[str, ...] = ()

    @property
    def conditions(self) -> dict[str, str]:
        return {name: value for name in CONDITIONS if (value := getattr(self, name))}

    def in_words(self) -> str:
        """Such as: block domain bad.example and account acme."""
        pairs = self.conditions.items()
        named = (f'{k} "{v}"' if k == "contains" else f"{k} {v}" for k, v in pairs)
        rate = f" to {self.per_hour:,} an hour" if self.per_hour else ""
        return f"{self.action} {' and '.join(named)}{rate}"

    def until(self) -> str:
        if self.expires is None:
            return "with no expiry"
        return f"until {datetime.fromtimestamp(self.expires, UTC):%Y-%m-%d %H:%M} UTC"

    def as_added(self, existing: Sequence["Rule"]) -> str:
        """What adding it did, where the `existing` rules had its conditions."""
        told = f"Rule {self.id}: {self.in_words()}."
        for rule in existing:
            if rule.id == self.id:
                told += f" {rule.author} had added it already."
            elif rule.id == self.replaces:
                told += f" It replaces rule {rule.id} by {rule.author}, {rule.until()}."
        return told


@dataclass(frozen=True, slots=True)
class RulePreview:
    """Of the `messages` latest, how many a rule matches, and how many it would have routed
    otherwise. `examples` are the ids of the newest of those.

    `conditions` are as they would be stored. `existing` are the rules in force that have them.
    """

    messages: int
    matched: int
    changed: int
    examples: tuple[str, ...]
    conditions: dict[str, str]
    warning: str | None
    existing: tuple[Rule, ...]


@dataclass(frozen=True, slots=True)
class RuleList:
    """`rules` counts those in force, and `added_at` is when the newest was added."""

    name: str
    rules: int
    hits: int
    added_at: float


@dataclass(frozen=True, slots=True)
class ListImport:
    """Counts of rules. `skipped` counts entries, for the reasons in `passed_over`.

    `pages` of the list's rules cover one page of a host. `examples` are some of those added.
    """

    name: str
    added: int
    known: int
    removed: int
    skipped: int
    passed_over: tuple[str, ...]
    pages: int
    examples: tuple[str, ...]

    def in_words(self, dry_run: bool) -> str:
        added = counted(self.added, "rule")
        removed = f" and {'remove' if dry_run else 'removed'} {self.removed:,}" * bool(self.removed)
        told = (
            f"{'Would add' if dry_run else 'Added'} {added}{removed} as the list {self.name}; "
            f"{self.known:,} known already, {self.skipped:,} passed over."
        )
        if self.pages:
            told += f" Only a page, not its host, is covered by {self.pages:,} of them."
        if dry_run and self.examples:
            told += f" Such as: {'; '.join(self.examples)}."
        return told


@dataclass(frozen=True, slots=True)
class Contradiction:
    """Of the `reviewed` messages that `rule` routed, `contradicted` got the opposite label."""

    rule: Rule
    reviewed: int
    contradicted: int
