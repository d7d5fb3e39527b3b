"""Charts that only a simulation can draw: the live loop against the frozen models."""

from collections.abc import Callable
from dataclasses import astuple
from itertools import cycle
from operator import attrgetter
from statistics import median
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from spamloop.report import canvas
from spamloop.report.canvas import Chart
from spamloop.report.timeline import Timeline, from_zero, with_gaps
from spamloop.report.truth import MEASURES, Arm, ArmScores, Comparison, Contender, Truth

_LOOKS: tuple[dict[str, Any], ...] = (
    {"color": canvas.BLUE, "linewidth": 2.8, "zorder": 4},
    {"color": canvas.ORANGE, "linewidth": 2.2, "zorder": 3},
    *(
        {"color": colour, "linewidth": 1.4, "linestyle": "--"}
        for colour in (canvas.MUTED, canvas.PURPLE, canvas.HAM, canvas.SPAM)
    ),
)

# A share of fewer spam than this jumps about by chance, so the line breaks there.
_FEWEST_SPAM = 8
_HEIGHTS = {"spam_stopped": 1.0, "ham_lost": 0.002, "ham_late": 0.002, "cost": 1.0}
_CLEARLY_MORE = 1.5

Measure = Callable[[ArmScores], float | None]


def middles(arm: Arm) -> list[float]:
    return [(window.first + window.last) / 2 for window in arm.series]


def truth_charts(truth: Truth, timeline: Timeline) -> list[Chart]:
    live = truth.arms[0]
    width = live.series[0].last - live.series[0].first + 1

    fewest = min(_FEWEST_SPAM, median(window.spam for window in live.series) / 2)

    def stopped(window: ArmScores) -> float | None:
        return window.spam_stopped if window.spam >= fewest else None

    def drawing(measure: Measure, height: float, shares: bool = True) -> canvas.Draw:
        def draw(axes: Axes) -> None:
            for arm, look in zip(truth.arms, cycle(_LOOKS)):
                values = with_gaps([measure(window) for window in arm.series])
                axes.plot(middles(arm), values, label=arm.name, **look)
            from_zero(axes, height, shares=shares)

        return draw

    around = f"Among the {width:,} messages around each point. A frozen model never learns."
    lost, late = (drawing(attrgetter(name), 0.02) for name in ("ham_lost", "ham_late"))
    return [
        timeline.chart("Spam stopped", around, drawing(stopped, 1), wide=True),
        timeline.chart("Ham lost", "It never reached the inbox.", lost),
        timeline.chart("Ham late", "It waited over two hours.", late),
    ]


def comparison_charts(comparison: Comparison) -> list[Chart]:
    """Each outcome against the first varied setting, and against the labels that it bought."""
    if not comparison.key:
        return []
    values = list(dict.fromkeys(one.value for one in comparison.contenders))
    series: dict[str, list[Contender]] = {}
    for one in comparison.contenders:
        series.setdefault(one.series, []).append(one)

    def chart(measure: str, by_labels: bool) -> Chart:
        def draw(axes: Axes) -> None:
            for at, ((name, arms), look) in enumerate(zip(series.items(), cycle(_LOOKS))):
                aside = 0.03 * (at - (len(series) - 1) / 2)
                x = [values.index(one.value) + aside for one in arms]
                x = [one.means["labels"].value or 0 for one in arms] if by_labels else x
                y, low, high = map(
                    with_gaps, zip(*(astuple(one.means[measure]) for one in arms), strict=True)
                )
                order = np.argsort(x)
                axes.plot(np.sort(x), y[order], marker="o", label=name, **look)
                axes.vlines(x, low, high, color=look["color"], linewidth=1.2)
            from_zero(axes, _HEIGHTS[measure], shares=measure != "cost")
            axes.set_xlabel("labels spent" if by_labels else str(comparison.key))
            if not by_labels:
                axes.set_xticks(range(len(values)), values)
                axes.margins(x=0.15)

        title = MEASURES[measure] + " by labels spent" * by_labels
        return canvas.chart(title, "Means over the seeds, with 95% intervals.", draw)

    charts = [chart(measure, by_labels=False) for measure in _HEIGHTS]
    spent = [one.means["labels"].value or 0 for one in next(iter(series.values()))]
    if max(spent) > _CLEARLY_MORE * min(spent):
        charts += (chart(measure, by_labels=True) for measure in ("spam_stopped", "cost"))
    return charts
