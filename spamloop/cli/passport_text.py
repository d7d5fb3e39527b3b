"""The passport for a terminal."""

import shutil
import sys
import textwrap

from spamloop.cli.output import print_table, say
from spamloop.evaluate import wording
from spamloop.evaluate.classes import Classes
from spamloop.evaluate.decisions import Mistake, OperatingPoint
from spamloop.evaluate.passport import Passport
from spamloop.evaluate.two_way import TwoWay
from spamloop.model.metrics import Rate
from spamloop.report.formats import counted, excerpt, number, percent, probability


def print_passport(passport: Passport) -> None:
    name, two_way = wording.MODEL_NAMES[passport.model], passport.two_way
    say(f"Passport of the {name}")
    labels = wording.label_counts(passport.class_counts)
    _paragraph(f"{passport.file}: {counted(passport.rows, 'message')} ({labels}).")
    for caution in wording.cautions(passport):
        _paragraph(f"Caution. {caution}")
    _heading("1. Confusion matrix" if two_way else "Data", wording.origin(passport))
    if two_way:
        _two_way(two_way)
    _heading(f"{'5. ' if two_way else ''}Where and when it holds", wording.validity(passport))
    if passport.classes:
        _classes(passport.classes)
    if two_way and (comparison := passport.comparison):
        other = wording.MODEL_NAMES[comparison.against]
        _heading(f"Against the {other}", wording.comparison(passport, comparison))
        _outcomes([(name, two_way.operating_point), (other, comparison.outcome)])
    if passport.weights:
        _heading("Weights", "Log-odds towards spam for each unit, before calibration.")
        print_table(["feature", ">weight"], [(n, f"{w:+.2f}") for n, w in passport.weights.items()])
    if two_way and two_way.mistakes:
        _heading("Worst mistakes", "Ham that looked most like spam, then missed spam.")
        _examples(two_way.mistakes)


def _two_way(two_way: TwoWay) -> None:
    point, matrix = two_way.operating_point, two_way.operating_point.confusion
    print_table(
        [f"p >= {probability(two_way.thresholds.block)}", ">blocked", ">delivered"],
        [("spam", f"{matrix.tp:,}", f"{matrix.fn:,}"), ("ham", f"{matrix.fp:,}", f"{matrix.tn:,}")],
    )
    _heading("2. Baseline", "The model beside the two trivial answers. Cost is per 1,000 messages.")
    _outcomes(wording.rules(two_way))
    _heading("3. Operating point", wording.operating_point(two_way))
    _rates({"precision": point.precision, "recall": point.recall, "ham blocked": point.ham_blocked})
    _paragraph(wording.band(two_way))
    if two_way.precision_recall and two_way.roc:
        average, area = two_way.precision_recall.area, two_way.roc.area
        say(f"Over all thresholds: average precision {average:.3f}, ROC area {area:.3f}.")
    _heading("4. Calibration", wording.calibration(two_way.calibration_error))
    print_table(
        ["P(spam)", ">messages", ">promised", ">observed"],
        [
            (
                f"{b.start:.1f} to {b.end:.1f}",
                f"{b.count:,}",
                *map(percent, (b.predicted, b.observed)),
            )
            for b in two_way.reliability
        ],
    )


def _classes(classes: Classes) -> None:
    _heading(
        f"Telling {len(classes.matrix)} labels apart",
        f"Softmax, abstaining under {classes.abstain_below:g}. Rows are true labels. "
        f"Macro recall is {percent(classes.macro_recall)}.",
    )
    print_table(
        ["", *(f">{excerpt(row.label, 30)}" for row in classes.matrix), ">abstained", ">recall"],
        [
            (row.label, *map(number, (*row.called, row.abstained)), percent(row.recall.value))
            for row in classes.matrix
        ],
    )
    _rates(
        {
            "micro recall": classes.micro_recall,
            "baseline: commonest label": classes.baseline,
            "abstained": classes.abstained,
            "right when it answered": classes.answered_right,
        }
    )


def _outcomes(outcomes: list[tuple[str, OperatingPoint]]) -> None:
    print_table(
        ["", ">precision", ">recall", ">accuracy", ">F1", ">MCC", ">cost"],
        [
            (
                name,
                *(percent(rate.value) for rate in (one.precision, one.recall, one.accuracy)),
                *(number(one.f1, 3), number(one.mcc, 3), number(one.cost, 1)),
            )
            for name, one in outcomes
        ],
    )


def _rates(rates: dict[str, Rate]) -> None:
    print_table(
        ["", ">value", ">count", "95% Wilson interval"],
        [
            (name, percent(rate.value), wording.fraction(rate), wording.interval(rate))
            for name, rate in rates.items()
        ],
    )


def _examples(examples: list[Mistake]) -> None:
    print_table(
        ["label", ">P(spam)", "text"],
        [(one.label, probability(one.p_spam), excerpt(one.text, 100)) for one in examples],
    )


def _heading(title: str, introduction: str) -> None:
    say()
    say(title)
    _paragraph(introduction)


def _paragraph(text: str) -> None:
    width = min(shutil.get_terminal_size().columns, 100)
    for line in textwrap.wrap(text, width) if sys.stdout.isatty() else [text]:
        say(line)
