"""The drift report's charts. Those over time share one axis: message numbers, with what happened
along the way. A value that was not measured is NaN, which breaks a line."""

from collections.abc import Callable
from dataclasses import astuple
from datetime import UTC, datetime
from functools import partial
from itertools import cycle
from statistics import median
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from spamloop.clock import HOUR
from spamloop.monitor.overview import Overview
from spamloop.records import FLAG_SIGNALS
from spamloop.report import canvas
from spamloop.report.canvas import BAND, BLUE, GREY, INK, MUTED, PURPLE, SPAM, Chart, Draw
from spamloop.report.truth import MEASURES, ArmResults, Comparison, Contender, Truth
from spamloop.report.verdict import SIGNAL_NAMES

# The field of a period and of the truth, the least height of the scale, and the note.
_ESTIMATES = (
    ("spam_stopped", 1, "Share of spam that never reached the inbox."),
    ("ham_lost", 0.02, "Share of ham that never reached it."),
    ("ham_late", 0.02, "Share of ham that waited over two hours."),
    ("precision", 1, "Share of what was blocked on arrival that was spam."),
    ("spam_rate", 0.1, "Share of all messages."),
)
_COMPARED_HEIGHTS = {"spam_stopped": 1.0, "ham_lost": 0.002, "ham_late": 0.002, "cost": 1.0}
_ARM_LOOKS: tuple[dict[str, Any], ...] = (
    {"color": BLUE, "linewidth": 2.8, "zorder": 4},
    {"color": canvas.ORANGE, "linewidth": 2.2, "zorder": 3},
    *({"color": c, "linewidth": 1.4, "linestyle": "--"} for c in (MUTED, PURPLE, canvas.HAM, SPAM)),
)
_MARK: dict[str, Any] = {"ms": 7, "mec": "white", "mew": 0.6, "clip_on": False, "zorder": 5}
_LETTER_WIDTH, _SAMPLE_SIZE_WIDTH, _MOST_MARKS = 6.6, 42, 150
# A share of fewer spam than this jumps about by chance, so the line breaks there.
_FEWEST_SPAM = 8
_CLEARLY_MORE = 1.5

_floats: Callable[..., Any] = partial(np.array, dtype=np.float64)


class Charts:
    """The page asks for those of each section that it shows. Unless `is_dated`, the axis shows no
    dates."""

    def __init__(self, overview: Overview, truth: Truth | None, is_dated: bool) -> None:
        self._overview, self._truth, self._is_dated = overview, truth, is_dated
        self._start, self._end = overview.first - 1, overview.last
        self._edges = [self._start, *self._by_stretch("last")]

    def truth(self, truth: Truth) -> list[Chart]:
        """The live loop against the frozen models."""
        series = truth.arms[0].series
        fewest = min(_FEWEST_SPAM, median(window.spam for window in series) / 2)

        def chart(field: str, height: float, fewest: float, note: str) -> Chart:
            def draw(axes: Axes) -> None:
                for arm, look in zip(truth.arms, cycle(_ARM_LOOKS)):
                    axes.plot(*_line(arm, field, fewest), label=arm.name, **look)
                _from_zero(axes, height)

            return self._over_time(MEASURES[field], note, draw, wide=field == "spam_stopped")

        around = f"Among the {series[0].last - series[0].first + 1:,} messages around each point."
        return [
            chart("spam_stopped", 1, fewest, f"{around} A frozen model never learns."),
            chart("ham_lost", 0.02, 0, "It never reached the inbox."),
            chart("ham_late", 0.02, 0, "It waited over two hours."),
        ]

    def comparison(self, comparison: Comparison) -> list[Chart]:
        """Each outcome against the first varied setting, and against the labels that it bought."""
        values = list(dict.fromkeys(one.value for one in comparison.contenders))
        series: dict[str, list[Contender]] = {}
        for one in comparison.contenders:
            series.setdefault(one.series, []).append(one)
        spent = [[one.means["labels"].value or 0 for one in arms] for arms in series.values()]

        def chart(measure: str, by_labels: bool) -> Chart:
            def draw(axes: Axes) -> None:
                for at, ((name, arms), look) in enumerate(zip(series.items(), cycle(_ARM_LOOKS))):
                    aside = 0.03 * (at - (len(series) - 1) / 2)
                    x = spent[at] if by_labels else [values.index(a.value) + aside for a in arms]
                    y, low, high = _floats([astuple(one.means[measure]) for one in arms]).T
                    axes.plot(np.sort(x), y[np.argsort(x)], marker="o", label=name, **look)
                    axes.vlines(x, low, high, color=look["color"], linewidth=1.2)
                _from_zero(axes, _COMPARED_HEIGHTS[measure], shares=measure != "cost")
                axes.set_xlabel("labels spent" if by_labels else str(comparison.key))
                if not by_labels:
                    axes.set_xticks(range(len(values)), values)
                    axes.margins(x=0.15)

            title = MEASURES[measure] + " by labels spent" * by_labels
            return Chart(title, "Means over the seeds, with 95% intervals.", draw)

        charts = [chart(measure, by_labels=False) for measure in _COMPARED_HEIGHTS]
        if max(spent[0]) > _CLEARLY_MORE * min(spent[0]):
            charts += (chart(measure, by_labels=True) for measure in ("spam_stopped", "cost"))
        return charts

    def estimates(self) -> list[Chart]:
        periods, truth = self._overview.periods, self._truth
        edges = np.array([self._start, *(period.last for period in periods)])

        def chart(field: str, height: float, note: str) -> Chart:
            values, lows, highs, sizes = _floats([astuple(getattr(p, field)) for p in periods]).T

            def draw(axes: Axes) -> None:
                x = edges.repeat(2)[1:-1]
                axes.plot(x, values.repeat(2), color=BLUE, linewidth=2.4, label="estimate")
                _area(axes, edges, highs, BLUE, 0.14, baseline=lows, label="95% interval")
                if truth:
                    line = _line(truth.live_with_repeats or truth.arms[0], field)
                    axes.plot(*line, color=INK, linewidth=1.3, label="truth")
                top = _from_zero(axes, height)
                # Sample sizes go under the zero line if there is room. A table lists them too.
                if axes.bbox.width / len(periods) >= _SAMPLE_SIZE_WIDTH:
                    axes.set_ylim(-0.17 * top, top)
                    axes.set_yticks([tick for tick in axes.get_yticks() if 0 <= tick <= top])
                    for at, size in zip((edges[1:] + edges[:-1]) / 2, sizes, strict=True):
                        label = axes.text(at, -0.1 * top, f"n={size:,.0f}", ha="center")
                        label.set(size=10.5, bbox={"color": "white", "pad": 0})

            title = f"Estimated {field.replace('_', ' ')}"
            return self._over_time(title, note, draw, wide=field == "spam_stopped")

        return [chart(*estimate) for estimate in _ESTIMATES]

    def signals(self) -> list[Chart]:
        overview = self._overview

        def chart(signal: str) -> Chart:
            def draw(axes: Axes) -> None:
                shares = [one[signal] for one in self._by_stretch("signals")]
                _area(axes, self._edges, shares, BLUE, 0.45)
                _from_zero(axes, 0.1)

            title = SIGNAL_NAMES[signal].capitalize()
            return self._over_time(title, "Share of all messages.", draw, signal=signal)

        def scores(axes: Axes) -> None:
            for counts, offset, colour, period in (
                (overview.earlier_scores, 0.1, GREY, overview.earlier),
                (overview.recent_scores, 0.5, BLUE, overview.recent),
            ):
                if period and any(counts):
                    edges = np.add.outer(range(len(counts)), [offset, offset + 0.4]) / len(counts)
                    bars = np.kron(counts, [1, 0])[:-1] / sum(counts)
                    label = f"messages {period.first:,} to {period.last:,}"
                    _area(axes, edges.ravel(), bars, colour, 1, label=label)
            axes.set_yscale("symlog", linthresh=0.001, linscale=0.3)
            axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Probability of spam given")
            axes.yaxis.set_major_formatter(canvas.PERCENT)

        charts = list(map(chart, FLAG_SIGNALS))
        if (error := overview.calibration_error) is not None:
            note = f"Weighted by chance of review. Calibration error {error:.3f}."
            charts.append(canvas.reliability_chart(overview.reliability, note))
        note = "On a logarithmic scale. Drift tends to fill the middle."
        return [*charts, Chart("Scores, earlier and lately", note, scores)]

    def queue(self) -> list[Chart]:
        edges, waiting = self._edges, [0, *self._by_stretch("waiting")]
        blocked, held = (self._by_stretch(name) / np.diff(edges) for name in ("blocked", "held"))

        def size(axes: Axes) -> None:
            axes.fill_between(edges, waiting, color=BLUE, alpha=0.14, linewidth=0)
            axes.plot(edges, waiting, color=BLUE, label="items waiting")
            _from_zero(axes, 10, shares=False)

        def routes(axes: Axes) -> None:
            _area(axes, edges, blocked, SPAM, 0.55, label="blocked")
            _area(axes, edges, blocked + held, BAND, 1, baseline=blocked, label="held")
            _from_zero(axes, 0.1)

        return [
            self._over_time("Queue size", "Near-duplicates share one item.", size),
            self._over_time("Blocked and held", "Shares of all messages, on arrival.", routes),
        ]

    def models(self) -> list[Chart]:
        """The figures of whichever version was active. The starter has none stored."""
        overview, stored = self._overview, {one.version: one for one in self._overview.models}
        changes = [one for one in overview.activations if one.first_message <= self._end + 1]
        active = [None, *(stored.get(one.version) for one in changes)]
        edges = [0, *(one.first_message - 1 for one in changes), self._end]
        low, block, high, rates = (
            _floats([getattr(one, name, None) for one in active])
            for name in ("low", "block", "high", "spam_rate")
        )

        def thresholds(axes: Axes) -> None:
            _area(axes, edges, high, BAND, 0.35, baseline=low, label="review band")
            axes.step(edges, [*block, block[-1]], where="post", color=INK, label="block from")
            if now := overview.thresholds:
                levels = [self._end] * 3, [now.low, now.block, now.high]
                axes.plot(*levels, "o", color=BLUE, label="in force now", clip_on=False)
            axes.set_ylim(0, 1.04)

        def rate(axes: Axes) -> None:
            axes.step(edges, [*rates, rates[-1]], where="post", color=INK, label="spam rate")
            _from_zero(axes, 0.1)

        note = "Probability of spam. Each version’s, under the settings it was trained with."
        return [
            self._over_time("Thresholds", note, thresholds),
            self._over_time("Spam rate assumed", "What each version is calibrated for.", rate),
        ]

    def _by_stretch(self, name: str) -> list[Any]:
        return [stretch[name] for stretch in self._overview.stretches]

    def _over_time(
        self, title: str, note: str, draw: Draw, *, wide: bool = False, signal: str | None = None
    ) -> Chart:
        """The chart of a `signal` marks only its own alarms."""

        def framed(axes: Axes) -> None:
            draw(axes)
            self._mark_phases(axes)
            self._mark_events(axes, signal)
            self._label_axis(axes)

        return Chart(title, note, framed, wide=wide)

    def _mark_phases(self, axes: Axes) -> None:
        """Those of a scenario, or else the episodes."""
        phases = self._truth.phases if self._truth else ()
        for one in () if phases else self._overview.episodes:
            axes.axvspan(one.first - 1, one.last, color=SPAM, alpha=0.06, lw=0, label="episode")
        letters = axes.bbox.width / (self._end - self._start) / _LETTER_WIDTH
        fit = all(len(phase.name) + 3 < letters * (phase.last - phase.first) for phase in phases)
        for number, phase in enumerate(phases, 1):
            if number > 1:
                axes.axvline(phase.first - 1, color=GREY, linewidth=0.8, zorder=1)
            name, middle = f"{number}" + f". {phase.name}" * fit, (phase.first + phase.last) / 2
            axes.text(middle, 1.015, name, ha="center", c=INK, transform=axes.get_xaxis_transform())

    def _mark_events(self, axes: Axes, signal: str | None) -> None:
        changes = [] if signal else [a for a in self._overview.activations if a.first_message > 1]
        alarms = [one.message for one in self._overview.alarms if signal in (None, one.signal)]
        for label, marker, colour, numbers in (
            ("retrained", "^", MUTED, [a.first_message - 1 for a in changes if not a.rollback]),
            ("rolled back", "v", PURPLE, [a.first_message - 1 for a in changes if a.rollback]),
            ("alarm", "D", SPAM, alarms),
        ):
            # One mark stands for all that would cover it.
            length, shown = self._end - self._start, filter(self._shows, numbers)
            if x := list({at * _MOST_MARKS // length: at for at in shown}.values()):
                look = {"color": colour, "transform": axes.get_xaxis_transform(), **_MARK}
                axes.plot(x, [marker == "v"] * len(x), marker, label=label, **look)
            for at in x if marker == "v" else ():
                axes.axvline(at, color=PURPLE, linewidth=1, linestyle=":")

    def _label_axis(self, axes: Axes) -> None:
        steps = MaxNLocator(int(axes.bbox.width / 80), integer=True, steps=[1, 2, 5, 10])
        ticks = [int(at) for at in steps.tick_values(self._start, self._end) if self._shows(at)]
        times, below = self._by_stretch("ended_at"), [""] * len(ticks)
        if not self._is_dated or (span := times[-1] - times[0]) < HOUR:
            axes.set_xlabel("Messages received")
        else:
            form = "\n%H:%M" if span < 48 * HOUR else "\n%d %b" if span < 8000 * HOUR else "\n%b %Y"
            moments = np.interp(ticks[1:], self._edges[1:], times)
            below = ["\nmessages", *(f"{datetime.fromtimestamp(at, UTC):{form}}" for at in moments)]
        axes.set_xticks(ticks, [f"{at:,}{more}" for at, more in zip(ticks, below, strict=True)])
        axes.set_xlim(self._start, self._end)

    def _shows(self, message: float) -> bool:
        return self._start <= message <= self._end


def _line(arm: ArmResults, field: str, fewest_spam: float = 0) -> tuple[list[float], Any]:
    values = [getattr(one, field) if one.spam >= fewest_spam else None for one in arm.series]
    return [(one.first + one.last) / 2 for one in arm.series], _floats(values)


def _area(axes: Axes, edges: Any, heights: Any, colour: str, alpha: float, **more: Any) -> None:
    axes.stairs(heights, edges, fill=True, color=colour, alpha=alpha, **more)


def _from_zero(axes: Axes, at_least: float, *, shares: bool = True) -> float:
    """Start the scale at zero, and keep it tall enough that noise does not look like news."""
    top = max(at_least, axes.dataLim.ymax if np.isfinite(axes.dataLim.ymax) else 0)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=not shares, steps=[1, 2, 2.5, 5, 10]))
    axes.yaxis.set_major_formatter(canvas.PERCENT if shares else canvas.THOUSANDS)
    return axes.set_ylim(-0.04 * top, 1.04 * top)[1]
