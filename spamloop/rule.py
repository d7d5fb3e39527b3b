"""The value types of rules."""

from dataclasses import dataclass
from typing import Literal, TypedDict, get_args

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
    domain: str | None
    number: str | None
    sender: str | None
    contains: str | None
    account: str | None
    author: str
    note: str | None
    created_at: float
    expires: float | None
    removed_at: float | None
    removed_by: str | None
    hits: int
    recipient: str | None
    per_hour: int | None
    replaces: int | None
    lists: tuple[str, ...]

    @property
    def conditions(self) -> dict[str, str]:
        return {name: value for name in CONDITIONS if (value := getattr(self, name))}

    def in_words(self) -> str:
        """Such as: block domain bad.example and account acme."""
        named = (
            f'{name} "{value}"' if name == "contains" else f"{name} {value}"
            for name, value in self.conditions.items()
        )
        rate = f" to {self.per_hour:,} an hour" if self.per_hour else ""
        return f"{self.action} {' and '.join(named)}{rate}"


@dataclass(frozen=True, slots=True)
class RulePreview:
    """Of the `messages` latest, how many a rule matches, and how many it would have routed
    otherwise. `examples` are the ids of the newest of those."""

    messages: int
    matched: int
    changed: int
    examples: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Contradiction:
    """Of the `reviewed` messages that `rule` routed, `contradicted` got the opposite label."""

    rule: Rule
    reviewed: int
    contradicted: int
