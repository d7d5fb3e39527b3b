"""Charts that need no labels: what arrived, what waited, and where the thresholds stood."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes

from spamloop.monitor.overview import Overview
from spamloop.report import canvas
from spamloop.report.canvas import Chart
from spamloop.report.timeline import Timeline, from_zero
from spamloop.report.verdict import SIGNAL_NAMES


def signal_chart(overview: Overview, signal: str, timeline: Timeline) -> Chart:
    def draw(axes: Axes) -> None:
        edges = [0, *(one.last for one in overview.stretches)]
        shares = [one.signals[signal] for one in overview.stretches]
        axes.stairs(shares, edges, fill=True, color=canvas.BLUE, alpha=0.45)
        from_zero(axes, 0.1)

    its_alarms = [alarm.message for alarm in overview.alarms if alarm.signal == signal]
    alone = replace(timeline, retrainings=(), alarms=its_alarms)
    return alone.chart(SIGNAL_NAMES[signal].capitalize(), "Share of all messages.", draw)


def routes_chart(overview: Overview, timeline: Timeline) -> Chart:
    def draw(axes: Axes) -> None:
        edges = np.array([0, *(one.last for one in overview.stretches)])
        blocked = np.array([one.blocked for one in overview.stretches]) / np.diff(edges)
        both = blocked + np.array([one.held for one in overview.stretches]) / np.diff(edges)
        axes.stairs(blocked, edges, fill=True, color=canvas.SPAM, alpha=0.55, label="blocked")
        axes.stairs(both, edges, baseline=blocked, fill=True, color=canvas.BAND, label="held")
        from_zero(axes, 0.1)

    return timeline.chart("Blocked and held", "Shares of all messages, on arrival.", draw)


def queue_chart(overview: Overview, timeline: Timeline) -> Chart:
    def draw(axes: Axes) -> None:
        ends = [0, *(one.last for one in overview.stretches)]
        waiting = [0, *(one.waiting for one in overview.stretches)]
        axes.fill_between(ends, waiting, color=canvas.BLUE, alpha=0.14, linewidth=0)
        axes.plot(ends, waiting, color=canvas.BLUE, label="items waiting")
        from_zero(axes, 10, shares=False)

    return timeline.chart("Queue size", "Near-duplicates share one item.", draw)


def thresholds_chart(overview: Overview, timeline: Timeline) -> Chart:
    def draw(axes: Axes) -> None:
        edges = [*(model.first_message - 1 for model in overview.models), timeline.messages]
        low, block, high = zip(*((m.low, m.block, m.high) for m in overview.models), strict=True)
        axes.stairs(
            high, edges, baseline=low, fill=True, color=canvas.BAND, alpha=0.35, label="review band"
        )
        axes.step(edges, [*block, block[-1]], where="post", color=canvas.INK, label="block from")
        axes.set_ylim(0, 1.04)

    note = "Probability of spam, as stored with each version."
    return timeline.chart("Thresholds", note, draw)


def rate_chart(overview: Overview, timeline: Timeline) -> Chart:
    def draw(axes: Axes) -> None:
        edges = [*(model.first_message - 1 for model in overview.models), timeline.messages]
        rates = [model.spam_rate for model in overview.models]
        axes.step(edges, [*rates, rates[-1]], where="post", color=canvas.INK, label="spam rate")
        from_zero(axes, 0.1)

    return timeline.chart("Spam rate assumed", "What each version is calibrated for.", draw)


def scores_chart(overview: Overview) -> Chart:
    def draw(axes: Axes) -> None:
        width = 1 / len(overview.recent_scores)
        for counts, offset, colour, period in (
            (overview.earlier_scores, 0.3, canvas.GREY, overview.earlier),
            (overview.recent_scores, 0.7, canvas.BLUE, overview.recent),
        ):
            if period:
                places = (np.arange(len(counts)) + offset) * width
                label = f"messages {period.first:,} to {period.last:,}"
                axes.bar(
                    places, np.divide(counts, sum(counts)), 0.4 * width, color=colour, label=label
                )
        axes.set_yscale("symlog", linthresh=0.001, linscale=0.3)
        axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Probability of spam given")
        axes.yaxis.set_major_formatter(canvas.PERCENT)

    note = "On a logarithmic scale. Drift tends to fill the middle."
    return canvas.chart("Scores, earlier and lately", note, draw)
