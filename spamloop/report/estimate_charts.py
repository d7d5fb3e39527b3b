"""Estimates over time with their intervals, and the truth over them where it is known."""

import numpy as np
from matplotlib.axes import Axes

from spamloop.monitor.estimates import Estimate
from spamloop.monitor.overview import Overview
from spamloop.report import canvas
from spamloop.report.canvas import Chart
from spamloop.report.timeline import Timeline, from_zero, with_gaps
from spamloop.report.truth import Truth
from spamloop.report.truth_charts import middles

# The field of a period, that of the truth, the least height of the scale, title and note.
_MEASURES = (
    ("recall", "kept_out", 1, "Estimated recall", "Share of spam that was blocked or held."),
    ("precision", "precision", 1, "Estimated precision", "Share of blocked that was spam."),
    ("spam_rate", "spam_rate", 0.1, "Estimated spam rate", "Share of all messages."),
    ("ham_blocked", "ham_blocked", 0.02, "Estimated ham blocked", "Share of legitimate messages."),
)
_COST = ("error_cost", None, 10, "Estimated cost of mistakes", "Per 1,000 messages.")
_SAMPLE_SIZE_WIDTH = 42


def estimate_charts(overview: Overview, truth: Truth | None, timeline: Timeline) -> list[Chart]:
    edges = [timeline.start, *(period.last for period in overview.periods)]

    def one(field: str, true_field: str | None, height: float, title: str, note: str) -> Chart:
        def draw(axes: Axes) -> None:
            estimates = [getattr(period, field) for period in overview.periods]
            _steps(axes, edges, estimates)
            if truth and true_field:
                live = truth.live_with_repeats or truth.arms[0]
                values = with_gaps([getattr(window, true_field) for window in live.series])
                axes.plot(middles(live), values, color=canvas.INK, linewidth=1.3, label="truth")
            from_zero(axes, height, shares=true_field is not None)
            _sample_sizes(axes, edges, estimates)

        return timeline.chart(title, note, draw, wide=field == "recall" and not truth)

    return [one(*measure) for measure in (_MEASURES if truth else (*_MEASURES, _COST))]


def _steps(axes: Axes, edges: list[int], estimates: list[Estimate]) -> None:
    lows, highs = [one.low for one in estimates], [one.high for one in estimates]
    values = with_gaps([one.value for one in estimates])
    x = np.repeat(edges, 2)[1:-1]
    axes.plot(x, values.repeat(2), color=canvas.BLUE, linewidth=2.4, label="estimate")
    axes.stairs(
        highs, edges, baseline=lows, fill=True, color=canvas.BLUE, alpha=0.14, label="95% interval"
    )


def _sample_sizes(axes: Axes, edges: list[int], estimates: list[Estimate]) -> None:
    """Under the zero line, if there is room. The page also lists them in a table."""
    if axes.bbox.width / len(estimates) < _SAMPLE_SIZE_WIDTH:
        return
    top = axes.get_ylim()[1]
    axes.set_ylim(-0.17 * top, top)
    axes.set_yticks([tick for tick in axes.get_yticks() if 0 <= tick <= top])
    for start, end, estimate in zip(edges, edges[1:], estimates, strict=False):
        label = axes.text((start + end) / 2, -0.1 * top, f"n={estimate.labels:,}", ha="center")
        label.set(size=10.5, bbox={"color": "white", "pad": 0})
