"""Draws a chart with matplotlib and returns it as SVG to put inline in a page."""

import io
import re
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from spamloop.model.metrics import ReliabilityBin

INK, MUTED, GRID = "#1b2430", "#5b6675", "#e4e8ee"
BLUE, ORANGE, GREY, PURPLE = "#1c64c4", "#e07b12", "#98a2b0", "#7a4fc0"
SPAM, HAM, BAND = "#c8372d", "#2a8aa3", "#f2c14e"

PERCENT = FuncFormatter(lambda value, _: f"{round(100 * value, 4):g}%")
THOUSANDS = FuncFormatter(lambda value, _: f"{value:,.10g}")

_LOOK: dict[str, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.labelcolor": MUTED,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titley": 1,
    "font.size": 12.5,
    "grid.color": GRID,
    "grid.linewidth": 1,
    "lines.linewidth": 2,
    "svg.fonttype": "none",
    "text.color": MUTED,
    "text.parse_math": False,
    "xtick.color": GREY,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "ytick.left": False,
}
# In points, which a desktop page shows at about one pixel each.
_COLUMN, _WIDE, _PHONE = (470, 250), (980, 310), (400, 290)
_LEFT, _RIGHT, _TOP, _BOTTOM = 54, 20, 24, 44

# Line breaks in a path, and decimals beyond the second.
_SPARE = re.compile(r"(?<=\.\d\d)\d+|(?<= )\n")
# matplotlib's settings are global, and the service draws from several threads.
_drawing = threading.Lock()

Draw = Callable[[Axes], None]


class Chart:
    """A wide chart is drawn again for phones, where its lettering would shrink too far.

    `keys` has the colour and shape of each label. The page sets them as text, which can wrap.
    """

    def __init__(self, title: str, note: str, draw: Draw, *, wide: bool = False) -> None:
        self.title, self.note = title, note
        self.svg, axes = _render(title, draw, *(_WIDE if wide else _COLUMN))
        self.phone_svg = _render(title, draw, *_PHONE)[0] if wide else None
        handles, labels = axes.get_legend_handles_labels()
        self.keys = dict(zip(labels, map(_key, handles), strict=True))


def reliability_chart(bins: Sequence[ReliabilityBin], note: str) -> Chart:
    def draw(axes: Axes) -> None:
        predicted, observed = [one.predicted for one in bins], [one.observed for one in bins]
        axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1.2, label="perfect calibration")
        lows, highs = [one.low for one in bins], [one.high for one in bins]
        axes.vlines(predicted, lows, highs, color=BLUE, alpha=0.25, linewidth=5)
        label = "observed, with 95% interval and number of labels"
        axes.plot(predicted, observed, "o", color=BLUE, markersize=7, label=label, clip_on=False)
        for one in bins:
            middle = (one.start + one.end) / 2
            axes.text(middle, 1.07, f"{one.count:,}", ha="center", fontsize=11)
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.03, 1.03), xlabel="Probability of spam given")
        axes.yaxis.set_major_formatter(PERCENT)

    return Chart("Share that was spam, by probability", note, draw)


def _render(title: str, draw: Draw, width: int, height: int) -> tuple[Markup, Axes]:
    # The salt keeps ids the same from run to run, and distinct from chart to chart.
    look = {**_LOOK, "svg.hashsalt": f"{title} {width}"}
    with _drawing, style.context(["default", look]), warnings.catch_warnings():
        # The browser sets the text, in fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(width / 72, height / 72), dpi=72, frameon=False)
        inner = (width - _LEFT - _RIGHT) / width, (height - _TOP - _BOTTOM) / height
        axes = figure.add_axes((_LEFT / width, _BOTTOM / height, *inner), facecolor="none")
        draw(axes)
        # Fixed places for the labels, like that for the title, spare measuring every tick again.
        axes.xaxis.set_label_coords(0.5, -25 / axes.bbox.height)
        axes.yaxis.set_label_coords(0, 0)
        FigureCanvasSVG(figure).print_svg(drawn := io.StringIO())  # type: ignore[no-untyped-call]
    body = drawn.getvalue().partition("</metadata>")[2]
    body = re.sub(r'<style.*?</style>|(?<=<g) id="[^"]*"', "", body)
    body = re.sub(r'(?<=\s)d="[^"]*"', lambda path: _SPARE.sub("", path[0]), body)
    opening = Markup('<svg viewBox="0 0 {} {}" role="img" aria-label="{}">')
    return opening.format(width, height, title) + Markup(body), axes


def _key(drawn: Any) -> tuple[str, str]:
    if not isinstance(drawn, Line2D):
        return to_hex(to_rgba_array(drawn.get_facecolor())[0], keep_alpha=True), "area"
    marker = {"^": "triangle", "v": "triangle down", "D": "diamond"}.get(str(drawn.get_marker()))
    shape = {"-": "line", "None": marker or "dot"}.get(str(drawn.get_linestyle()), "dashes")
    return to_hex(drawn.get_color()), shape
