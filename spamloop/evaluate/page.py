"""The passport as one self-contained HTML page, with its charts and its threshold lab."""

from collections.abc import Sequence
from dataclasses import asdict
from random import Random
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from spamloop.arrays import Floats
from spamloop.evaluate import sentences
from spamloop.evaluate.passport import Passport
from spamloop.evaluate.trial import GroupedTexts, Trial
from spamloop.evaluate.two_way import Line, TwoWay
from spamloop.model.calibration import logit
from spamloop.model.metrics import Rate
from spamloop.model.version import Model
from spamloop.report import canvas
from spamloop.report.canvas import Chart, reliability_chart
from spamloop.report.page import render
from spamloop.simulate.attacks import ATTACKS, apply_attacks

_TICKS = (0.0001, 0.01, 0.5, 0.99, 0.9999)
_EDGE = 1e-9
_STACKED = ("no_small_print", "rewording", "picture", "cover_story")
_MOST_ATTACKED = 1000
_MOST_EXACT = 20_000


def passport_html(passport: Passport, trial: Trial) -> str:
    two_way = passport.two_way
    values: dict[str, Any] = {"curves": [], "calibration": [], "lab": None}
    if two_way and trial.candidate:
        note = "On the diagonal, a probability means what it says."
        values["calibration"] = [reliability_chart(two_way.reliability, note), _histogram(two_way)]
        if two_way.precision_recall and two_way.roc:
            values["curves"] = _curves(two_way, two_way.precision_recall, two_way.roc)
            values["lab"] = {
                **_lab_scores(trial.candidate, trial.test, passport.seed),
                "costs": two_way.costs,
                "thresholds": asdict(two_way.thresholds),
            }
    return render("spamloop.evaluate", "passport.html", passport=passport, say=sentences, **values)


def _histogram(two_way: TwoWay) -> Chart:
    counts = two_way.histogram
    low, block, high = (
        logit(min(max(p, _EDGE), 1 - _EDGE)) for p in asdict(two_way.thresholds).values()
    )

    def draw(axes: Axes) -> None:
        if low < high:
            axes.axvspan(low, high, color=canvas.BAND, alpha=0.3, linewidth=0, label="review band")
        for name, colour in (("ham", canvas.HAM), ("spam", canvas.SPAM)):
            heights = getattr(counts, name)
            axes.stairs(heights, counts.edges, fill=True, color=colour, alpha=0.7, label=name)
        axes.axvline(block, color=canvas.INK, linestyle="--", linewidth=1.2, label="threshold")
        axes.set_yscale("symlog", linthresh=1, linscale=0.3)
        axes.set(xlim=(counts.edges[0], counts.edges[-1]), xlabel="Probability of spam given")
        axes.set_xticks([logit(p) for p in _TICKS], [f"{p:g}" for p in _TICKS])
        axes.yaxis.set_major_formatter(canvas.THOUSANDS)

    return Chart("Messages by score", "Both axes are stretched to show the few in doubt.", draw)


def _curves(two_way: TwoWay, precision_recall: Line, roc: Line) -> list[Chart]:
    point = two_way.operating_point

    def mark(axes: Axes, x: Rate, y: Rate) -> None:
        if x.value is not None and y.value is not None:
            axes.plot(x.value, y.value, "o", color=canvas.INK, label="operating point")
        axes.xaxis.set_major_formatter(canvas.PERCENT)
        axes.yaxis.set_major_formatter(canvas.PERCENT)

    def draw_precision(axes: Axes) -> None:
        axes.step(precision_recall.x, precision_recall.y, where="post", color=canvas.BLUE)
        base = two_way.all_spam.precision.value or 0
        axes.axhline(base, color=canvas.GREY, linestyle="--", linewidth=1.2, label="guessing")
        axes.set(xlim=(0, 1.01), ylim=(0, 1.03), xlabel="Recall")
        mark(axes, point.recall, point.precision)

    def draw_roc(axes: Axes) -> None:
        axes.plot(roc.x, roc.y, color=canvas.BLUE)
        steps = [0, *(10 ** (-tenth / 10) for tenth in range(40, -1, -1))]
        axes.plot(steps, steps, "--", color=canvas.GREY, linewidth=1.2, label="guessing")
        axes.set_xscale("symlog", linthresh=0.001, linscale=0.5)
        axes.set(xlim=(-0.0001, 1), ylim=(0, 1.03), xlabel="Ham blocked")
        axes.set_xticks([0, 0.001, 0.01, 0.1, 1])
        mark(axes, point.ham_blocked, point.recall)

    average = f"Average precision {precision_recall.area:.3f}."
    return [
        Chart("Precision by recall", average, draw_precision),
        Chart("Recall by ham blocked (ROC)", f"Area under the curve {roc.area:.3f}.", draw_roc),
    ]


def _lab_scores(candidate: Model, test: GroupedTexts, seed: int) -> dict[str, Any]:
    """Tallies of log-odds for the ham, the spam, and the same spam under each attack.

    No text goes into them.
    """
    ham, spam = (test[np.flatnonzero(side)].texts for side in (~test.is_spam, test.is_spam))
    targets = Random(seed).sample(spam, min(len(spam), _MOST_ATTACKED))

    def attacked(names: Sequence[str]) -> list[tuple[float, int]]:
        random = Random(seed)
        return _tally(
            candidate.text_log_odds([apply_attacks(names, t, random, ham) for t in targets])
        )

    return {
        "calibrated_rate": candidate.calibration.spam_rate,
        "ham": _tally(candidate.text_log_odds(ham)),
        "spam": _tally(candidate.text_log_odds(spam)),
        "attacks": [
            {"name": " + ".join(names).replace("_", " "), "spam": attacked(names)}
            for names in (_STACKED, *((name,) for name in ATTACKS))
        ],
    }


def _tally(log_odds: Floats) -> list[tuple[float, int]]:
    # Coarser scores keep the page of a large file small.
    rounded = log_odds.clip(-30, 30).round(5 if len(log_odds) <= _MOST_EXACT else 2)
    values, counts = np.unique(rounded, return_counts=True)
    return list(zip(values.tolist(), counts.tolist(), strict=True))
