"""What a setting or a strategy changes: differences between arms, paired by seed."""

import math
from dataclasses import asdict, replace

import polars as pl

from spamloop.report.notation import listed
from spamloop.report.truth import MEASURES, Comparison, Contender, Mean
from spamloop.simulate.arms import LIVE, Arm, shown
from spamloop.simulate.run import Played
from spamloop.simulate.scoring import mean_of, message_cost, outcomes_of

_DEEDS = {
    "spam_stopped": "stops {} spam",
    "ham_lost": "loses {} ham",
    "ham_late": "makes {} ham late",
}


def contenders_of(run: Played) -> list[Arm]:
    return [arm for arm in run.arms if not arm.frozen]


def runs_table(run: Played) -> pl.DataFrame:
    """A row for each contender and seed. All are priced by the first's costs, to be comparable."""
    cost = 1000 * message_cost(run.config.costs).filter(pl.col("truth").is_not_null()).mean()
    rows = (
        {"arm": arm.name, "seed": seed}
        | {key: shown(value) for key, value in arm.varied.items()}
        | {"labels": tables[arm.name]["answer"].count()}
        | asdict(outcomes_of(tables[arm.name]))
        | {"cost": tables[arm.name].select(cost).item()}
        for arm in contenders_of(run)
        for seed, tables in run.tables.items()
    )
    return pl.DataFrame(rows, infer_schema_length=None)


def comparison_of(run: Played) -> Comparison | None:
    """The first series is compared with its first arm, and each other with the first series."""
    if len(arms := contenders_of(run)) < 2:
        return None
    runs, key = runs_table(run), next(iter(arms[0].varied), None)

    fewest = runs.select("spam", "ham").min().row(0, named=True)
    steps = {measure: 1 / max(fewest[measure.partition("_")[0]], 1) for measure in _DEEDS}

    def values(arm: Arm, measure: str) -> pl.Series:
        return runs.filter(arm=arm.name)[measure].cast(pl.Float64)

    def contender(arm: Arm) -> Contender:
        value = arm.varied.get(key or "")
        other = next(one for one in arms if one.varied.get(key or "") == value)
        other = arms[0] if other is arm else other
        means, differences = {}, {}
        for measure in MEASURES:
            most = 1.0 if measure in _DEEDS else math.inf
            means[measure] = mean_of(values(arm, measure).to_list(), most)
            if other is not arm:
                paired = values(arm, measure) - values(other, measure)
                differences[measure] = _difference(paired, most, steps.get(measure, 0.0))
        rest = {name: one for name, one in arm.varied.items() if name != key}
        against = other.name if differences else None
        said = verdict(arm.name, other.name, differences) if differences else ""
        series = replace(arm, varied=rest).name
        return Contender(arm.name, series, shown(value), means, against, differences, said)

    note = "Over the whole run, repeats too. Arms share each seed's traffic, so differences are "
    note += "paired, with 95% intervals." if len(run.tables) > 1 else "paired."
    if not run.plan.originals:
        note += " Seeds change only the draws for review, so the intervals hold for this log alone."
    if any(name.startswith("costs.") for name in arms[0].varied):
        note += f" All are priced with the costs of the {LIVE}."
    return Comparison(key, note, tuple(map(contender, arms)))


def _difference(paired: pl.Series, most: float, step: float) -> Mean:
    """Seeds can agree on a small count by chance, so the interval spans a `step`: one message."""
    mean = mean_of(paired.to_list(), most, -most)
    if not mean.value or mean.low is None or mean.high is None:
        return mean
    return Mean(mean.value, min(mean.low, mean.value - step), max(mean.high, mean.value + step))


def verdict(name: str, other: str, differences: dict[str, Mean]) -> str:
    """Says only what the intervals show.

    >>> unclear, less = Mean(0.1, -0.1, 0.3), Mean(-2.0, -3.0, -1.0)
    >>> print(verdict("B", "A", dict.fromkeys(_DEEDS, unclear) | {"ham_lost": less, "cost": less}))
    Against A, B loses less ham. All costs counted, B is better.
    """
    cost = differences["cost"]
    if cost.low is None:
        return f"One seed cannot tell whether {name} or {other} is better. Add --seeds 5."
    deeds = [
        deed.format("more" if sign > 0 else "less")
        for measure, deed in _DEEDS.items()
        if (sign := _sign(differences[measure]))
    ]
    found = listed(deeds) or "shows no clear difference in spam stopped, ham lost or ham late"
    tie = "they are equal" if cost.low == cost.high else "these runs cannot tell which is better"
    ending = {-1: f"{name} is better", 0: tie, 1: f"{other} is better"}[_sign(cost)]
    return f"Against {other}, {name} {found}. All costs counted, {ending}."


def _sign(difference: Mean) -> int:
    return ((difference.low or 0) > 1e-9) - ((difference.high or 0) < -1e-9)
