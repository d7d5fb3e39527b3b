"""How close the filter's estimates of itself come to the truth, on real texts.

Each run replays 6,000 messages through the whole loop, with the default review budget of 5%. It
begins with the starter, refitted without these corpora.
"""

import sys
from collections.abc import Callable
from random import Random
from statistics import mean

from benchmarks.contenders import print_table
from benchmarks.corpora import modern
from benchmarks.starters import starter_without
from spamloop import Filter, Message
from spamloop.clock import ManualClock
from spamloop.monitor.estimates import Period
from spamloop.records import Label
from spamloop.simulate.replay import IN_MEMORY, replay
from spamloop.simulate.reviewer import ReviewerSettings

LENGTH = 6_000
CORPORA = ("ph-inbox", "thai-gateway", "indonesia-2016")
# Fewer retrainings than by default, to keep a run short.
SETTINGS = {"schedule": {"after_labels": 75, "interval_minutes": 600.0}}

Stream = list[tuple[Message, Label]]


def real_texts() -> Stream:
    return [
        (Message(message.text, sender=message.sender), label)
        for log in map(modern, CORPORA)
        for message, label in zip(log.messages, log.labels, strict=True)
        if label
    ]


def shuffled(texts: Stream, rng: Random) -> Stream:
    return rng.sample(texts, LENGTH)


def little_spam(texts: Stream, rng: Random) -> Stream:
    """There is not enough ham, so some comes twice."""
    ham, spam = ([row for row in texts if row[1] == label] for label in ("ham", "spam"))
    chosen = rng.sample(spam, LENGTH // 10) + ham
    return rng.sample(chosen + rng.sample(ham, LENGTH - len(chosen)), LENGTH)


def with_repeats(texts: Stream, rng: Random) -> Stream:
    """Each text is a campaign of 1 to 300 copies, sent within about 300 messages."""
    timed: list[tuple[float, int]] = []
    while len(timed) < LENGTH:
        row, start = rng.randrange(len(texts)), rng.uniform(0, LENGTH)
        copies = min(int(rng.paretovariate(1.1)), 300)
        timed += [(start + rng.uniform(0, 300), row) for _ in range(copies)]
    return [texts[row] for _, row in sorted(timed)[:LENGTH]]


PROMPT, SLOW = ReviewerSettings(), ReviewerSettings(budget=0.02)
CONDITIONS: dict[str, tuple[Callable[[Stream, Random], Stream], ReviewerSettings]] = {
    "As they are": (shuffled, PROMPT),
    "With repeats": (with_repeats, PROMPT),
    "With repeats, slow reviewer": (with_repeats, SLOW),
    "A tenth spam": (little_spam, PROMPT),
}


def run(stream: Stream, reviewer: ReviewerSettings, seed: int) -> tuple[Period, float, float]:
    """The estimates, and the true recall and spam rate."""
    settings = {**SETTINGS, "seed": seed, "model": {"starter": starter_without(*CORPORA)}}
    clock = ManualClock()
    messages, truths = zip(*stream, strict=True)
    with Filter.open(IN_MEMORY, settings, clock=clock) as spam_filter:
        routes = replay(spam_filter, clock, messages, truths, reviewer)["route"]
        period = spam_filter.estimate()
    kept_out = [
        route != "inbox" for route, its in zip(routes, truths, strict=True) if its == "spam"
    ]
    return period, mean(kept_out), len(kept_out) / len(stream)


def main() -> None:
    seeds, texts, table = int(sys.argv[1]) if len(sys.argv) > 1 else 5, real_texts(), []
    for name, (stream, reviewer) in CONDITIONS.items():
        runs = [run(stream(texts, Random(seed)), reviewer, seed) for seed in range(seeds)]
        labels = mean(period.labels for period, _, _ in runs)
        for figure, pairs in {
            "Recall": [(period.recall, recall) for period, recall, _ in runs],
            "Spam rate": [(period.spam_rate, rate) for period, _, rate in runs],
        }.items():
            width = mean(one.high - one.low for one, _ in pairs)
            errors = [abs(one.value - true) for one, true in pairs if one.value is not None]
            covered = sum(one.low <= true <= one.high for one, true in pairs)
            error = f"{mean(errors):.3f}" if errors else "–"
            cells = f"{width:.3f}", error, f"{covered} of {seeds}", f"{seeds - len(errors)}"
            table.append([name, f"{labels:.0f}", figure, *cells])
    print_table(["Traffic", "Labels", "Figure", "Width", "Error", "Covered", "No value"], table)


if __name__ == "__main__":
    main()
