"""How close the filter's estimates of itself come to the truth, on real texts.

Each run replays 6,000 messages through the whole loop, with a review budget of 5% or 40 a day. It
begins with the starter, refitted without these corpora.
"""

import sys
from collections.abc import Callable
from dataclasses import asdict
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
from spamloop.simulate.scoring import outcomes_of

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


# The filter's review settings, and the reviewer.
Reviewing = tuple[dict[str, float], ReviewerSettings]
PROMPT: Reviewing = {"budget": 0.05}, ReviewerSettings()
BY_DAY: Reviewing = {"per_day": 40}, ReviewerSettings(per_day=40, hours=(9, 17))
CONDITIONS: dict[str, tuple[Callable[[Stream, Random], Stream], Reviewing]] = {
    "As they are": (shuffled, PROMPT),
    "With repeats": (with_repeats, PROMPT),
    "With repeats, 40 labels a day": (with_repeats, BY_DAY),
    "A tenth spam": (little_spam, PROMPT),
}
FIGURES = "recall", "spam_stopped", "ham_lost", "ham_late", "spam_rate"


def run(stream: Stream, reviewing: Reviewing, seed: int) -> tuple[Period, dict[str, float]]:
    """The estimates, and the truth of `FIGURES`."""
    review, reviewer = reviewing
    model = {"starter": starter_without(*CORPORA)}
    settings, clock = {**SETTINGS, "seed": seed, "review": review, "model": model}, ManualClock()
    messages, truths = zip(*stream, strict=True)
    with Filter.open(IN_MEMORY, settings, clock=clock) as spam_filter:
        table = replay(spam_filter, clock, messages, truths, reviewer)
        period = spam_filter.estimate()
    spam = table.filter(truth="spam")
    on_arrival = {"recall": (spam["route"] != "inbox").mean(), "spam_rate": len(spam) / len(table)}
    return period, asdict(outcomes_of(table)) | on_arrival


def main() -> None:
    seeds, texts, table = int(sys.argv[1]) if len(sys.argv) > 1 else 5, real_texts(), []
    for name, (stream, reviewing) in CONDITIONS.items():
        runs = [run(stream(texts, Random(seed)), reviewing, seed) for seed in range(seeds)]
        table.append([name, f"{mean(period.labels for period, _ in runs):.0f}"])
        for figure in FIGURES:
            pairs = [(getattr(period, figure), truth[figure]) for period, truth in runs]
            covered = sum(one.low - 1e-9 <= true <= one.high + 1e-9 for one, true in pairs)
            table[-1].append(f"{mean(one.high - one.low for one, _ in pairs):.3f}, {covered}")
    print_table(["Traffic", "Labels", *FIGURES], table)


if __name__ == "__main__":
    main()
