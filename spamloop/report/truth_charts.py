"""Charts that only a simulation can draw: the live loop against the frozen models."""

from collections.abc import Callable
from itertools import cycle
from statistics import median
from typing import Any

from matplotlib.axes import Axes

from spamloop.report import canvas
from spamloop.report.canvas import Chart
from spamloop.report.timeline import Timeline, from_zero, with_gaps
from spamloop.report.truth import Arm, ArmScores, Truth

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

Measure = Callable[[ArmScores], float | None]


def middles(arm: Arm) -> list[float]:
    return [(window.first + window.last) / 2 for window in arm.series]


def truth_charts(truth: Truth, timeline: Timeline) -> list[Chart]:
    live = truth.arms[0]
    width = live.series[0].last - live.series[0].first + 1

    def lines(axes: Axes, measure: Measure) -> None:
        for arm, look in zip(truth.arms, cycle(_LOOKS)):
            values = with_gaps([measure(window) for window in arm.series])
            axes.plot(middles(arm), values, label=arm.name, **look)

    fewest = min(_FEWEST_SPAM, median(window.spam for window in live.series) / 2)

    def kept_out(window: ArmScores) -> float | None:
        return window.kept_out if window.spam >= fewest else None

    def draw_kept_out(axes: Axes) -> None:
        lines(axes, kept_out)
        axes.fill_between(
            middles(live),
            with_gaps([window.spam_blocked for window in live.series]),
            with_gaps([kept_out(window) for window in live.series]),
            color=canvas.BLUE,
            alpha=0.13,
            linewidth=0,
            label=f"held for review by the {live.name}",
        )
        from_zero(axes, 1)

    def draw_ham(axes: Axes) -> None:
        lines(axes, lambda window: window.ham_blocked)
        from_zero(axes, 0.02)

    def draw_cost(axes: Axes) -> None:
        lines(axes, lambda window: window.cost)
        from_zero(axes, 10, shares=False)

    return [
        timeline.chart(
            "Spam kept out of the inbox",
            f"Blocked or held, among the {width:,} messages around each point. "
            "A frozen model never learns.",
            draw_kept_out,
            wide=True,
        ),
        timeline.chart("Ham blocked", "Share of legitimate messages.", draw_ham),
        timeline.chart("Cost per 1,000 messages", "Mistakes and reviews together.", draw_cost),
    ]
