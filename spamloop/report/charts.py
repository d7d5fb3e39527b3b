"""The drift report's charts of what the filter can tell by itself."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes

from spamloop.model.calibration import Floats
from spamloop.monitor.estimates import Estimate
from spamloop.monitor.overview import Overview
from spamloop.records import FLAG_SIGNALS
from spamloop.report import canvas
from spamloop.report.canvas import Chart, reliability_chart
from spamloop.report.episode_text import SIGNAL_NAMES
from spamloop.report.timeline import Timeline, from_zero, with_gaps
from spamloop.report.truth import Backtest, Truth
from spamloop.report.truth_charts import comparison_charts, middles, truth_charts

# The field of a period and of the truth, the least height of the scale, title and note.
_MEASURES = (
    ("spam_stopped", 1, "Estimated spam stopped", "Share of spam that never reached the inbox."),
    ("ham_lost", 0.02, "Estimated ham lost", "Share of ham that never reached it."),
    ("ham_late", 0.02, "Estimated ham late", "Share of ham that waited over two hours."),
    ("precision", 1, "Estimated precision", "Share of what was blocked on arrival that was spam."),
    ("spam_rate", 0.1, "Estimated spam rate", "Share of all messages."),
)
_SAMPLE_SIZE_WIDTH = 42


def charts(
    overview: Overview, truth: Truth | None, backtest: Backtest | None
) -> dict[str, list[Chart]]:
    is_dated = backtest.span is not None if backtest else truth is None
    changes = [one for one in overview.activations if one.first_message > 1]
    timeline = Timeline(
        overview.first - 1,
        overview.last,
        [(stretch.last, stretch.ended_at) for stretch in overview.stretches] if is_dated else (),
        truth.phases if truth else (),
        retrainings=[one.first_message - 1 for one in changes if not one.rollback],
        rollbacks=[one.first_message - 1 for one in changes if one.rollback],
        alarms=[alarm.message for alarm in overview.alarms],
        episodes=[(one.first - 1, one.last) for one in overview.episodes],
    )
    scores = [_scores_chart(overview)]
    if overview.calibration_error is not None:
        note = f"Weighted by chance of review. Calibration error {overview.calibration_error:.3f}."
        scores.insert(0, reliability_chart(overview.reliability, note))
    return {
        "truth": truth_charts(truth, timeline) if truth else [],
        "comparison": comparison_charts(truth.comparison) if truth and truth.comparison else [],
        "estimates": _estimate_charts(overview, truth, timeline) if overview.enough_labels else [],
        "signals": [_signal_chart(overview, name, timeline) for name in FLAG_SIGNALS],
        "scores": scores,
        "queue": [
            _queue_chart(overview, timeline),
            _routes_chart(overview, timeline),
        ],
        "models": [
            _thresholds_chart(overview, timeline),
            _rate_chart(overview, timeline),
        ],
    }


def _estimate_charts(overview: Overview, truth: Truth | None, timeline: Timeline) -> list[Chart]:
    edges = [timeline.start, *(period.last for period in overview.periods)]

    def one(field: str, height: float, title: str, note: str) -> Chart:
        def draw(axes: Axes) -> None:
            estimates = [getattr(period, field) for period in overview.periods]
            _steps(axes, edges, estimates)
            if truth:
                live = truth.live_with_repeats or truth.arms[0]
                values = with_gaps([getattr(window, field) for window in live.series])
                axes.plot(middles(live), values, color=canvas.INK, linewidth=1.3, label="truth")
            from_zero(axes, height)
            _sample_sizes(axes, edges, estimates)

        return timeline.chart(title, note, draw, wide=field == "spam_stopped")

    return [one(*measure) for measure in _MEASURES]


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


def _edges(overview: Overview) -> list[int]:
    return [overview.first - 1, *(one.last for one in overview.stretches)]


def _signal_chart(overview: Overview, signal: str, timeline: Timeline) -> Chart:
    def draw(axes: Axes) -> None:
        shares = [one.signals[signal] for one in overview.stretches]
        axes.stairs(shares, _edges(overview), fill=True, color=canvas.BLUE, alpha=0.45)
        from_zero(axes, 0.1)

    its_alarms = [alarm.message for alarm in overview.alarms if alarm.signal == signal]
    alone = replace(timeline, retrainings=(), rollbacks=(), alarms=its_alarms)
    return alone.chart(SIGNAL_NAMES[signal].capitalize(), "Share of all messages.", draw)


def _routes_chart(overview: Overview, timeline: Timeline) -> Chart:
    def draw(axes: Axes) -> None:
        edges = _edges(overview)
        blocked = np.array([one.blocked for one in overview.stretches]) / np.diff(edges)
        both = blocked + np.array([one.held for one in overview.stretches]) / np.diff(edges)
        axes.stairs(blocked, edges, fill=True, color=canvas.SPAM, alpha=0.55, label="blocked")
        axes.stairs(both, edges, baseline=blocked, fill=True, color=canvas.BAND, label="held")
        from_zero(axes, 0.1)

    return timeline.chart("Blocked and held", "Shares of all messages, on arrival.", draw)


def _queue_chart(overview: Overview, timeline: Timeline) -> Chart:
    def draw(axes: Axes) -> None:
        ends, waiting = _edges(overview), [0, *(one.waiting for one in overview.stretches)]
        axes.fill_between(ends, waiting, color=canvas.BLUE, alpha=0.14, linewidth=0)
        axes.plot(ends, waiting, color=canvas.BLUE, label="items waiting")
        from_zero(axes, 10, shares=False)

    return timeline.chart("Queue size", "Near-duplicates share one item.", draw)


def _thresholds_chart(overview: Overview, timeline: Timeline) -> Chart:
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


def _rate_chart(overview: Overview, timeline: Timeline) -> Chart:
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


def _scores_chart(overview: Overview) -> Chart:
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
