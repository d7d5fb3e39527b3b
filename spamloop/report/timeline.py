"""The shared axis of charts over time: message numbers, with what happened along the way."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from spamloop.clock import HOUR
from spamloop.model.calibration import Floats
from spamloop.report import canvas
from spamloop.report.canvas import Chart, Draw
from spamloop.report.truth import PhaseSpan

_LETTER_WIDTH = 6.6
_MOST_MARKS = 150


@dataclass(frozen=True, slots=True)
class Timeline:
    """It runs from just after message `start` to message `messages`.

    `times` pairs message numbers with their arrival. With none, the axis shows no dates.
    """

    start: int
    messages: int
    times: Sequence[tuple[int, float]]
    phases: Sequence[PhaseSpan]
    retrainings: Sequence[int]
    rollbacks: Sequence[int]
    alarms: Sequence[int]
    episodes: Sequence[tuple[int, int]]

    def chart(self, title: str, note: str, draw: Draw, *, wide: bool = False) -> Chart:
        def framed(axes: Axes) -> None:
            draw(axes)
            self._mark_phases(axes)
            self._mark_events(axes)
            self._label_axis(axes)

        return canvas.chart(title, note, framed, wide=wide)

    def _label_axis(self, axes: Axes) -> None:
        steps = MaxNLocator(int(axes.bbox.width / 80), integer=True, steps=[1, 2, 5, 10])
        ticks = [int(at) for at in steps.tick_values(self.start, self.messages) if self._shows(at)]
        labels = [f"{tick:,}" for tick in ticks]
        span = self.times[-1][1] - self.times[0][1] if self.times else 0
        if span < HOUR:
            axes.set_xlabel("Messages received")
        else:
            form = "%H:%M" if span < 48 * HOUR else "%d %b" if span < 8000 * HOUR else "%b %Y"
            moments = np.interp(ticks, *np.transpose(self.times))
            for place, moment in enumerate(moments[1:], 1):
                labels[place] += datetime.fromtimestamp(moment, UTC).strftime("\n" + form)
            labels[0] += "\nmessages"
        axes.set_xticks(ticks, labels)
        axes.set_xlim(self.start, self.messages)

    def _shows(self, message: float) -> bool:
        return self.start <= message <= self.messages

    @property
    def _length(self) -> int:
        return self.messages - self.start

    def _mark_phases(self, axes: Axes) -> None:
        names = [f"{place}. {phase.name}" for place, phase in enumerate(self.phases, 1)]
        named = all(
            len(name) * _LETTER_WIDTH < axes.bbox.width * (one.last - one.first) / self._length
            for name, one in zip(names, self.phases, strict=True)
        )
        for place, phase in enumerate(self.phases):
            if place:
                axes.axvline(phase.first - 1, color=canvas.GREY, linewidth=0.8, zorder=1)
            axes.text(
                (phase.first + phase.last) / 2,
                1.015,
                names[place] if named else str(place + 1),
                ha="center",
                color=canvas.INK,
                transform=axes.get_xaxis_transform(),
            )

    def _mark_events(self, axes: Axes) -> None:
        # A scenario's phases divide the chart already.
        for start, end in () if self.phases else self.episodes:
            axes.axvspan(start, end, color=canvas.SPAM, alpha=0.06, linewidth=0, label="episode")
        for number in filter(self._shows, self.rollbacks):
            axes.axvline(number, color=canvas.PURPLE, linewidth=1, linestyle=":")
        for label, numbers, marker, colour in (
            ("retrained", self.retrainings, "^", canvas.MUTED),
            ("rolled back", self.rollbacks, "v", canvas.PURPLE),
            ("alarm", self.alarms, "D", canvas.SPAM),
        ):
            if shown := list(filter(self._shows, numbers)):
                # One mark stands for all that would cover it.
                apart = {number * _MOST_MARKS // self._length: number for number in shown}
                axes.plot(
                    list(apart.values()),
                    [1 if marker == "v" else 0] * len(apart),
                    marker,
                    color=colour,
                    markersize=7,
                    markeredgecolor="white",
                    markeredgewidth=0.6,
                    label=label,
                    clip_on=False,
                    zorder=5,
                    transform=axes.get_xaxis_transform(),
                )


def with_gaps(values: Sequence[float | None]) -> Floats:
    """What was not measured breaks the line."""
    return np.array(values, np.float64)


def from_zero(axes: Axes, at_least: float, *, shares: bool = True) -> None:
    """Start the scale at zero, and keep it tall enough that noise does not look like news."""
    top = max(at_least, axes.dataLim.ymax if np.isfinite(axes.dataLim.ymax) else 0)
    axes.set_ylim(-0.04 * top, 1.04 * top)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=not shares, steps=[1, 2, 2.5, 5, 10]))
    axes.yaxis.set_major_formatter(canvas.PERCENT if shares else canvas.THOUSANDS)
