"""The passport for a terminal."""

import shutil
import sys
import textwrap
from collections.abc import Iterator

from spamloop.cli.output import Shown, Table
from spamloop.evaluate import sentences
from spamloop.evaluate.passport import Classes, Passport
from spamloop.evaluate.two_way import OperatingPoint, TwoWay
from spamloop.model.metrics import Rate
from spamloop.plural import counted
from spamloop.report.notation import excerpt, number, percent, probability


def passport_text(passport: Passport) -> Iterator[Shown]:
    name, two_way = sentences.MODEL_NAMES[passport.model], passport.two_way
    yield f"Passport of the {name}"
    labels = sentences.label_counts(passport.class_counts)
    yield _wrapped(f"{passport.file}: {counted(passport.rows, 'message')} ({labels}).")
    yield (_wrapped(f"Caution. {caution}") for caution in sentences.cautions(passport))
    yield _heading("1. Confusion matrix" if two_way else "Data", sentences.origin(passport))
    if two_way:
        yield _two_way(two_way)
    yield _heading(
        f"{'5. ' if two_way else ''}Where and when it holds", sentences.validity(passport)
    )
    if passport.classes:
        yield _classes(passport.classes)
    if two_way and (comparison := passport.comparison):
        other = sentences.MODEL_NAMES[comparison.against]
        yield _heading(f"Against the {other}", sentences.comparison(passport, comparison))
        yield _outcomes([(name, two_way.operating_point), (other, comparison.outcome)])
    if passport.weights:
        yield _heading("Weights", "Log-odds towards spam for each unit, before calibration.")
        yield Table(["feature", ">weight"], [(n, f"{w:+.2f}") for n, w in passport.weights.items()])
    if two_way and two_way.mistakes:
        yield _heading("Worst mistakes", "Ham that looked most like spam, then missed spam.")
        rows = [(m.label, probability(m.p_spam), excerpt(m.text, 100)) for m in two_way.mistakes]
        yield Table(["label", ">P(spam)", "text"], rows)


def _two_way(two_way: TwoWay) -> Iterator[Shown]:
    point, matrix = two_way.operating_point, two_way.operating_point.confusion
    columns = [f"p >= {probability(two_way.thresholds.block)}", ">blocked", ">delivered"]
    yield Table(columns, [("spam", matrix.tp, matrix.fn), ("ham", matrix.fp, matrix.tn)])
    yield _heading("2. Baseline", "Beside the two trivial answers. Cost is per 1,000 messages.")
    yield _outcomes(sentences.rules(two_way))
    yield _heading("3. Operating point", sentences.operating_point(two_way))
    rates = {"precision": point.precision, "recall": point.recall, "ham blocked": point.ham_blocked}
    yield _rates(rates), _wrapped(sentences.band(two_way))
    if two_way.precision_recall and two_way.roc:
        average, area = two_way.precision_recall.area, two_way.roc.area
        yield f"Over all thresholds: average precision {average:.3f}, ROC area {area:.3f}."
    yield _heading("4. Calibration", sentences.calibration(two_way.calibration_error))
    rows = (
        (f"{b.start:.1f} to {b.end:.1f}", b.count, percent(b.predicted), percent(b.observed))
        for b in two_way.reliability
    )
    yield Table(["P(spam)", ">messages", ">promised", ">observed"], rows)


def _classes(classes: Classes) -> Iterator[Shown]:
    yield _heading(
        f"Telling {len(classes.matrix)} labels apart",
        f"Softmax, abstaining under {classes.abstain_below:g}. Rows are true labels. "
        f"Macro recall is {percent(classes.macro_recall)}.",
    )
    yield Table(
        ["", *(f">{excerpt(row.label, 30)}" for row in classes.matrix), ">abstained", ">recall"],
        [(r.label, *r.called, r.abstained, percent(r.recall.value)) for r in classes.matrix],
    )
    rates = {"micro recall": classes.micro_recall, "baseline: commonest label": classes.baseline}
    rates |= {"abstained": classes.abstained, "right when it answered": classes.answered_right}
    yield _rates(rates)


def _outcomes(outcomes: list[tuple[str, OperatingPoint]]) -> Table:
    rows = (
        (
            name,
            *(percent(rate.value) for rate in (one.precision, one.recall, one.accuracy)),
            *(number(one.f1, 3), number(one.mcc, 3), number(one.cost, 1)),
        )
        for name, one in outcomes
    )
    return Table(["", ">precision", ">recall", ">accuracy", ">F1", ">MCC", ">cost"], rows)


def _rates(rates: dict[str, Rate]) -> Table:
    rows = (
        (n, percent(r.value), sentences.fraction(r), sentences.interval(r))
        for n, r in rates.items()
    )
    return Table(["", ">value", ">count", "95% Wilson interval"], rows)


def _heading(title: str, introduction: str) -> list[str]:
    return ["", title, *_wrapped(introduction)]


def _wrapped(text: str) -> list[str]:
    width = min(shutil.get_terminal_size().columns, 100)
    return textwrap.wrap(text, width) if sys.stdout.isatty() else [text]
