"""What 100,000 rules cost: the rate of `process` with them, against the rate with none."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from random import Random
from statistics import median
from string import ascii_lowercase
from time import process_time

from benchmarks.contenders import print_table
from spamloop import Filter, Message
from spamloop.datasets.corpus import builtin_corpus

RULES, BATCH, BATCHES = 100_000, 2_000, 30
# One in so many of the traffic's hosts, numbers, senders and phrases has a rule.
RULED = 100
KINDS = ("domain", "number", "sender", "contains")


def word(rng: Random) -> str:
    return "".join(rng.choices(ascii_lowercase, k=rng.randint(5, 9)))


MAKERS: dict[str, Callable[[Random], str]] = {
    "domain": lambda rng: f"{word(rng)}.com",
    "number": lambda rng: f"+4474{rng.randrange(10**8):08}",
    "sender": word,
    "contains": lambda rng: f"{word(rng)} {word(rng)}",
}


def traffic(rng: Random, texts: list[str], listed: dict[str, list[str]]) -> list[Message]:
    """Each has a sender of its own, a third a link and a tenth a number."""

    def value(kind: str) -> str:
        return MAKERS[kind](rng) if rng.randrange(RULED) else rng.choice(listed[kind])

    messages = []
    for _ in range(BATCH):
        link = f" https://{value('domain')}/a" if rng.random() < 1 / 3 else ""
        number = f" Call {value('number')}" if rng.random() < 1 / 10 else ""
        text = f"{rng.choice(texts)} {value('contains')}{link}{number}"
        messages.append(Message(text, sender=value("sender")))
    return messages


def cpu_seconds(work: Callable[..., object], *arguments: object) -> float:
    start = process_time()
    work(*arguments)
    return process_time() - start


def compare(folder: Path, kinds: tuple[str, ...], texts: list[str]) -> list[str]:
    rng = Random(0)
    listed = {kind: [MAKERS[kind](rng) for _ in range(RULES // len(kinds))] for kind in KINDS}
    rules = [{"action": "block", kind: value} for kind in kinds for value in listed[kind]]
    paths = [shutil.copy(folder / "trained.db", folder / f"{kinds} {n}.db") for n in range(2)]
    with Filter.open(paths[0]) as plain, Filter.open(paths[1]) as ruled:
        adding = cpu_seconds(ruled.add_rules, rules)
        loading = cpu_seconds(ruled.explain, "hello")
        ratios = []
        for number in range(BATCHES):
            messages = traffic(rng, texts, listed)
            # Whichever goes second finds the hosts and numbers cached, so they take turns.
            order = (plain, ruled) if number % 2 else (ruled, plain)
            took = {each: cpu_seconds(each.process, messages) for each in order}
            ratios.append(took[plain] / took[ruled])
        hits = sum(rule.hits for rule in ruled.rules())
    ratio = (median(ratios[::2]) * median(ratios[1::2])) ** 0.5
    matched = f"{hits / BATCH / BATCHES:.1%}"
    return [", ".join(kinds), f"{ratio:.2f}", matched, f"{adding:.1f} s", f"{loading:.1f} s"]


def main() -> None:
    corpus = builtin_corpus()
    with tempfile.TemporaryDirectory() as name:
        with Filter.open(Path(name) / "trained.db") as spam_filter:
            spam_filter.train(corpus.texts, corpus.labels)
            spam_filter.explain("hello")
        rows = [
            compare(Path(name), kinds, list(corpus.texts))
            for kinds in (KINDS[:1], KINDS[:3], KINDS)
        ]
    print_table([f"{RULES:,} rules by", "Rate, against none", "Matched", "Adding", "Loading"], rows)


if __name__ == "__main__":
    main()
