"""Charts that need no labels: what arrived, what waited, and where the thresholds stood."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes

from spamloop.model.calibration import Floats
from spamloop.monitor.overview import Overview
from spamloop.report import canvas
from spamloop.report.canvas import Chart
from spamloop.report.episode_text import SIGNAL_NAMES
from spamloop.report.timeline import Timeline, from_zero, with_gaps


def _edges(overview: Overview) -> list[int]:
    return [overview.first - 1, *(one.last for one in overview.stretches)]


def signal_chart(overview: Overview, signal: str, timeline: Timeline) -> Chart:
    def draw(axes: Axes) -> None:
        shares = [one.signals[signal] for one in overview.stretches]
        axes.stairs(shares, _edges(overview), fill=True, color=canvas.BLUE, alpha=0.45)
        from_zero(axes, 0.1)

    its_alarms = [alarm.message for alarm in overview.alarms if alarm.signal == signal]
    alone = replace(timeline, retrainings=(), rollbacks=(), alarms=its_alarms)
    return alone.chart(SIGNAL_NAMES[signal].capitalize(), "Share of all messages.", draw)


def routes_chart(overview: Overview, timeline: Timeline) -> Chart:
    def draw(axes: Axes) -> None:
        edges = _edges(overview)
        blocked = np.array([one.blocked for one in overview.stretches]) / np.diff(edges)
        both = blocked + np.array([one.held for one in overview.stretches]) / np.diff(edges)
        axes.stairs(blocked, edges, fill=True, color=canvas.SPAM, alpha=0.55, label="blocked")
        axes.stairs(both, edges, baseline=blocked, fill=True, color=canvas.BAND, label="held")
        from_zero(axes, 0.1)

    return timeline.chart("Blocked and held", "Shares of all messages, on arrival.", draw)


def queue_chart(overview: Overview, timeline: Timeline) -> Chart:
    def draw(axes: Axes) -> None:
        ends, waiting = _edges(overview), [0, *(one.waiting for one in overview.stretches)]
        axes.fill_between(ends, waiting, color=canvas.BLUE, alpha=0.14, linewidth=0)
        axes.plot(ends, waiting, color=canvas.BLUE, label="items waiting")
        from_zero(axes, 10, shares=False)

    return timeline.chart("Queue size", "Near-duplicates share one item.", draw)


def thresholds_chart(overview: Overview, timeline: Timeline) -> Chart:
    def draw(axes: Axes) -> None:
        edges, (low, block, high) = _by_version(overview, timeline, "low", "block", "high")
        axes.stairs(
            high, edges, baseline=low, fill=True, color=canvas.BAND, alpha=0.35, label="review band"
        )
        axes.step(edges, [*block, block[-1]], where="post", color=canvas.INK, label="block from")
        if now := overview.thresholds:
            levels, end = [now.low, now.block, now.high], [timeline.messages] * 3
            axes.plot(end, levels, "o", color=canvas.BLUE, label="in force now", clip_on=False)
        axes.set_ylim(0, 1.04)

    note = "Probability of spam. Each version’s, under the settings it was trained with."
    return timeline.chart("Thresholds", note, draw)


def rate_chart(overview: Overview, timeline: Timeline) -> Chart:
    def draw(axes: Axes) -> None:
        edges, (rates,) = _by_version(overview, timeline, "spam_rate")
        axes.step(edges, [*rates, rates[-1]], where="post", color=canvas.INK, label="spam rate")
        from_zero(axes, 0.1)

    return timeline.chart("Spam rate assumed", "What each version is calibrated for.", draw)


def _by_version(
    overview: Overview, timeline: Timeline, *fields: str
) -> tuple[list[int], list[Floats]]:
    """Where the active version changed, and its fields in between. The starter has none stored."""
    stored = {model.version: model for model in overview.models}
    changes = [one for one in overview.activations if one.first_message <= timeline.messages + 1]
    active = [None, *(stored.get(one.version) for one in changes)]
    edges = [0, *(one.first_message - 1 for one in changes), timeline.messages]
    return edges, [with_gaps([getattr(one, name, None) for one in active]) for name in fields]


def scores_chart(overview: Overview) -> Chart:
    def draw(axes: Axes) -> None:
        width = 1 / len(overview.recent_scores)
        for counts, offset, colour, period in (
            (overview.earlier_scores, 0.3, canvas.GREY, overview.earlier),
            (overview.recent_scores, 0.7, canvas.BLUE, overview.recent),
        ):
            if period and any(counts):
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
