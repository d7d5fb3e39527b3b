"""The arms of a run: ways to filter the same traffic, as changes to the settings."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from spamloop.errors import InputError

Changes = Mapping[str, Any]
"""By key, such as "review.budget" or "reviewer.per_day"."""

LIVE, NO_REVIEWER = "live loop", "no reviewer"
FROZEN, FROZEN_EIGHT = "frozen model", "frozen 8 features"
_NO_REVIEW = {"review.budget": 0.0, "review.allowance": 0}
_RANDOM = {"review.audit_share": 1.0, "review.even_audit": True}
_UNLIMITED = {"review.budget": 1.0, "review.per_day": None, "reviewer.per_day": None}
_ALL_LABELS = "all labels"
STRATEGIES: dict[str, Changes] = {
    "random review": _RANDOM,
    "band only": {"review.audit_share": 0.0},
    "no recalibration": {"model.recalibrate": False},
    _ALL_LABELS: _RANDOM | _UNLIMITED,
}
_UNUSED = ("seed", "database", "corpus", "notify", "server", "smpp")
# These settings would hide the result, or act outside the replay.
_OVERRULED = {"routing.shadow": False, "storage.keep_days": None, "notify.addresses": ()}


@dataclass(frozen=True, slots=True)
class Arm:
    """`varied` has the arm's value for each key of `--vary`. A `frozen` filter has no reviewer
    and no scheduler."""

    strategy: str = LIVE
    changes: Changes = field(default_factory=dict)
    varied: Changes = field(default_factory=dict)
    frozen: bool = False

    @property
    def name(self) -> str:
        values = ", ".join(f"{key}={shown(value)}" for key, value in self.varied.items())
        if not values:
            return self.strategy
        return values if self.strategy == LIVE else f"{self.strategy} ({values})"

    def settings(self) -> dict[str, Any]:
        """Shaped like `config.toml`, with a further table "reviewer"."""
        nested: dict[str, Any] = {}
        for key, value in {**self.varied, **self.changes, **_OVERRULED}.items():
            table, _, name = key.partition(".")
            nested[table] = {**nested.get(table, {}), name: value} if name else value
        return nested


def baselines(of_scenario: bool, varied: Changes) -> list[Arm]:
    """What the live loop is always shown beside."""
    frozen = Arm(FROZEN, {**varied, **_NO_REVIEW}, frozen=True)
    if of_scenario:
        return [frozen, Arm(FROZEN_EIGHT, {**frozen.changes, "model.kind": "eight"}, frozen=True)]
    return [frozen, Arm(NO_REVIEWER, varied, frozen=True)]


def contenders(vary: Mapping[str, Sequence[Any]], compare: bool) -> list[Arm]:
    """Each strategy at each combination of values. The first is the run that is kept.

    >>> [arm.name for arm in contenders({"review.budget": [0.1, 0.2]}, compare=False)]
    ['review.budget=0.1', 'review.budget=0.2']
    """
    strategies = {LIVE: {}, **(STRATEGIES if compare else {})}
    return [
        Arm(strategy, changes, dict(zip(vary, values, strict=True)))
        for strategy, changes in strategies.items()
        if not (vary and (strategy == _ALL_LABELS or changes.keys() & vary.keys()))
        for values in product(*vary.values())
    ]


def parse_vary(flags: Sequence[str]) -> dict[str, list[Any]]:
    """Values are TOML's, or bare words. "none" leaves a setting unset.

    >>> parse_vary(["model.kind=eight, bayes", "routing.band=[0.2,0.9],none"])
    {'model.kind': ['eight', 'bayes'], 'routing.band': [[0.2, 0.9], None]}
    """
    vary: dict[str, list[Any]] = {}
    for flag in flags:
        key, _, listed = (part.strip() for part in flag.partition("="))
        if key.partition(".")[0] in _UNUSED or key in _OVERRULED or key == "reviewer":
            advice = " For more seeds, use --seeds." * (key == "seed")
            raise InputError(f"--vary cannot change {key} in a replay.{advice}")
        words = [word.strip() for word in re.split(r",(?![^\[]*\])", listed)]  # not within [ ]
        values = list(map(_value, words))
        repeats = key in vary or any(values.count(value) > 1 for value in values)
        if len(values) < 2 or repeats or not all(words) or not key:
            raise InputError(
                f"--vary {flag}: name each setting once, with two or more different values, "
                "such as review.per_day=20,40,80."
            )
        vary[key] = values
    return vary


def _value(word: str) -> Any:
    for written in (word, f"0{word}"):  # TOML wants a digit before the point.
        try:
            return tomllib.loads(f"value = {written}")["value"]
        except tomllib.TOMLDecodeError:
            continue
    return {"none": None, "true": True, "false": False}.get(word.lower(), word)


def shown(value: Any) -> str:
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
