"""What the passport says in words, alike in the page and the terminal."""

from spamloop.evaluate.passport import Passport
from spamloop.evaluate.two_way import OperatingPoint, TwoModels, TwoWay
from spamloop.model.metrics import Rate
from spamloop.plural import counted
from spamloop.report.notation import number, percent, probability

MODEL_NAMES = {
    "default": "default model",
    "eight": "eight-feature model",
    "bayes": "naive Bayes model",
}


def interval(rate: Rate) -> str:
    return f"{percent(rate.low)} to {percent(rate.high)}" if rate.trials else "nothing to count"


def fraction(rate: Rate) -> str:
    return f"{rate.hits:,} of {rate.trials:,}"


def label_counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {label}" for label, count in counts.items())


def origin(passport: Passport) -> str:
    tested = f"{counted(passport.test_rows, 'message')} ({label_counts(passport.test_counts)})"
    if passport.model_version is not None:
        return (
            f"Version {passport.model_version} of the database, tested on all {tested} "
            f"of {passport.file}."
        )
    return (
        f"Tested on {tested}, after training on the other {passport.training_rows:,} of "
        f"{passport.file}. The split is {passport.split}, with seed {passport.seed}."
    )


def cautions(passport: Passport) -> list[str]:
    found = []
    if passport.overlap:
        remedy = "The default split has none."
        if passport.model_version is not None:
            remedy = "Test on messages that it has never seen."
        found.append(
            f"The test overlaps the training labels: {passport.overlap:,} of its "
            f"{counted(passport.test_rows, 'message')} repeat one that the model trained on, "
            f"or nearly do, which flatters every figure. {remedy}"
        )
    if not passport.two_way:
        found.append(
            "These labels do not come down to ham and spam, so there are no costs and no "
            "threshold. For those, map each label to one of the two with --label-map."
        )
    return found


def rules(two_way: TwoWay) -> list[tuple[str, OperatingPoint]]:
    return [
        (f"Block from {probability(two_way.thresholds.block)}", two_way.operating_point),
        ("Block from 0.5", two_way.at_half),
        ("Baseline: all ham", two_way.all_ham),
        ("Baseline: all spam", two_way.all_spam),
    ]


def operating_point(two_way: TwoWay) -> str:
    ham, spam = two_way.costs["blocked_ham"], two_way.costs["missed_spam"]
    best = probability(ham / (ham + spam))
    used = probability(two_way.thresholds.block)
    return (
        f"A blocked ham costs {ham:g} and a missed spam {spam:g}, so "
        f"blocking pays from p = τ* = {best}."
    ) + ("" if used == best else f" This model is set to block from {used} instead.")


def band(two_way: TwoWay) -> str:
    thresholds, held = two_way.thresholds, two_way.band
    if thresholds.low >= thresholds.high:
        return "There is no review band: no message is worth the cost of a review."
    return (
        f"The review band, {probability(thresholds.low)} to {probability(thresholds.high)}, holds "
        f"{counted(held.messages.hits, 'message')} ({percent(held.messages.value)}): "
        f"{held.spam:,} spam and {held.ham:,} ham, with {fraction(held.errors)} errors. "
        f"Reviewing them takes the cost per 1,000 messages from "
        f"{number(two_way.operating_point.cost, 1)} to {number(held.cost, 1)}."
    )


def calibration(error: float) -> str:
    return f"The calibration error is {error:.3f}: the mean gap between promised and observed."


def validity(passport: Passport) -> str:
    rate = ""
    if passport.two_way:
        rate = f", of which {percent(passport.two_way.all_spam.precision.value)} is spam"
    return (
        f"Issued on {passport.date}, for traffic like that of {passport.file}{rate}. Another mix "
        "of messages, or spammers who adapt, will give other figures: `spamloop report` "
        "follows live traffic."
    )


def comparison(passport: Passport, result: TwoModels) -> str:
    this, other = MODEL_NAMES[passport.model], MODEL_NAMES[result.against]
    verdict = "The difference could be chance"
    if result.significant:
        better = this if result.only_this_right > result.only_other_right else other
        verdict = f"The {better} makes fewer mistakes"
    return (
        f"They disagree on {counted(result.only_this_right + result.only_other_right, 'message')}: "
        f"the {this} is right on {result.only_this_right:,} and the {other} on "
        f"{result.only_other_right:,}. {verdict} (exact McNemar test, p = {result.p_value:.2g})."
    )
