"""Speed and memory of the whole loop: storing, retraining, streaming, reporting and start-up."""

import argparse
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from random import Random
from statistics import median
from time import perf_counter

from benchmarks.corpora import collection
from spamloop import Filter, Message
from spamloop.datasets.corpus import Corpus

BATCH = 2_000
# A child's peak memory starts from its parent's, so a small process in between measures it.
MEASURE = """
import resource, subprocess as s, sys, time
start = time.perf_counter()
s.run(sys.argv[1:], check=True, stdout=s.DEVNULL, stderr=s.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def spliced(corpus: Corpus, seed: int = 0) -> Iterator[tuple[str, str]]:
    """Endless labelled texts, each the first half of one message and the second of another."""
    rng = Random(seed)
    words = {"ham": [], "spam": []}
    for text, label in zip(corpus.texts, corpus.labels, strict=True):
        words[label].append(text.split())
    while True:
        label = rng.choice(corpus.labels)
        first, second = rng.choices(words[label], k=2)
        yield " ".join(first[: (len(first) + 1) // 2] + second[len(second) // 2 :]), label


def seconds(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start


def command(*arguments: object, **variables: str) -> tuple[float, float]:
    """The seconds and the peak megabytes of one spamloop command."""
    spamloop = [sys.executable, "-m", "spamloop", *map(str, arguments)]
    measured = subprocess.check_output(
        [sys.executable, "-c", MEASURE, *spamloop], env=os.environ | variables
    )
    took, peak = map(float, measured.split())
    return took, peak


def write_labelled(file: Path, labelled: Iterable[tuple[str, str]]) -> None:
    with file.open("w", encoding="utf-8") as out:
        out.writelines(f"{label}\t{text}\n" for text, label in labelled)


def storing(corpus: Corpus, folder: Path) -> None:
    count = 200_000
    texts, rng = [text for text, _ in islice(spliced(corpus), count)], Random(0)
    links = (f" https://s{rng.randrange(3_000)}.example/{n}" * (n % 3 == 0) for n in range(count))
    numbers = [f"+4477009{rng.randrange(100_000):05}" for _ in range(count)]
    nobody = [None] * count
    streams = {
        "spliced texts": (texts, nobody),
        "the collection repeated": (list(islice(cycle(corpus.texts), count)), nobody),
        "with senders and links": (list(map(str.__add__, texts, links)), numbers),
    }
    for name, (texts, senders) in streams.items():
        shutil.copy(folder / "trained.db", folder / f"{name}.db")
        with (
            Filter.open(folder / f"{name}.db") as spam_filter,
            closing(sqlite3.connect(folder / f"bare {name}.db")) as bare,
        ):
            bare.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                "CREATE TABLE messages (id INTEGER PRIMARY KEY, text TEXT)"
            )
            spam_filter.process([Message(text) for text in texts[:BATCH]])
            ours = theirs = 0.0
            for start in range(0, count, BATCH):
                batch = list(enumerate(texts[start : start + BATCH], start))
                messages = [Message(text, f"m{n}", senders[n]) for n, text in batch]
                rows = [(text,) for _, text in batch]
                began = perf_counter()
                spam_filter.process(messages)
                between = perf_counter()
                with bare:
                    bare.executemany("INSERT INTO messages (text) VALUES (?)", rows)
                ours, theirs = ours + between - began, theirs + perf_counter() - between
        print(
            f"process, {name}: {count / ours:,.0f}/s against {count / theirs:,.0f}/s "
            f"for bare executemany: {theirs / ours:.2f} times"
        )


def retraining(corpus: Corpus, folder: Path) -> None:
    for count in (10_000, 100_000):
        file, database = folder / "labels.tsv", folder / f"{count}.db"
        write_labelled(file, islice(spliced(corpus), count))
        command("train", file, "--db", database)
        took, peak = command("retrain", "--force", "--db", database)
        print(f"retrain on {count:,} labels: {took:.1f} s, {peak:.0f} MB")


def streaming(corpus: Corpus, folder: Path) -> None:
    for count in (500_000, 5_000_000):
        file, database = folder / "stream.txt", folder / f"{count}.db"
        shutil.copy(folder / "trained.db", database)
        with file.open("w", encoding="utf-8") as out:
            out.writelines(f"{text}\n" for text, _ in islice(spliced(corpus), count))
        took, peak = command("stream", file, "--format", "lines", "--db", database)
        print(f"stream of {count:,}: {count / took:,.0f}/s, {peak:.0f} MB", flush=True)
    with Filter.open(database) as spam_filter:
        answered = spam_filter.queue(limit=50_000, reason="audit")
        # The filter's own guesses stand in for labels: only the time is measured.
        spam_filter.label_many({i.id: "spam" if i.p_spam > 0.5 else "ham" for i in answered})
        print(f"{spam_filter.status().waiting:,} waiting and {len(answered):,} labelled:")
        print(f"  status(): {1000 * median(seconds(spam_filter.status) for _ in range(5)):.0f} ms")
    print(f"  spamloop status: {command('status', '--db', database)[0]:.2f} s")
    took, _ = command("report", "--db", database, "--out", folder / "report.html")
    print(f"  spamloop report: {took:.1f} s", flush=True)
    subprocess.run([sys.executable, "-m", "benchmarks.service", "--pages", database], check=True)


def starting(corpus: Corpus, folder: Path) -> None:
    for arguments in (["--help"], ["score", "hello", "--db", folder / "trained.db"]):
        print(f"spamloop {arguments[0]}: {median(command(*arguments)[0] for _ in range(5)):.2f} s")
    write_labelled(file := folder / "collection.tsv", zip(corpus.texts, corpus.labels, strict=True))
    for name, argument in (("score", "hello"), ("train", file)):
        fresh = [folder / f"first {name} {n}" for n in range(3)]
        runs = [command(name, argument, "--db", f"{f}.db", NUMBA_CACHE_DIR=str(f)) for f in fresh]
        print(f"the first spamloop {name}, which compiles: {median(t for t, _ in runs):.1f} s")


PARTS = {part.__name__: part for part in (starting, storing, retraining, streaming)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parts, corpus = parser.parse_args().parts, collection()
    with tempfile.TemporaryDirectory() as name:
        with Filter.open(Path(name) / "trained.db") as spam_filter:
            spam_filter.train(corpus.texts, corpus.labels)
        for part in parts:
            PARTS[part](corpus, Path(name))


if __name__ == "__main__":
    main()
