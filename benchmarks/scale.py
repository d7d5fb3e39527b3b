"""What stays flat as the database grows, and durable `process` beside bare SQLite.

A database is grown by copying its first 100,000 messages in SQL, with new campaigns but for one
notice, which is 2% of the traffic. The queue grows with it. Ten million messages need 4 GB.
"""

import argparse
import resource
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path
from random import Random
from statistics import median
from time import perf_counter, process_time

from benchmarks.corpora import collection
from spamloop import Filter, Message
from spamloop.clock import SystemClock
from spamloop.datasets.corpus import Corpus
from spamloop.storage import schema, tallies, totals

BATCH, BLOCK, ACCOUNTS, ROUNDS = 2_000, 100_000, 10_000, 5
SETTINGS = {"review": {"budget": 0.005}}
NOTICE = "Your appointment at the Elm Street surgery is on Monday at {}. See elm.example/visit"
COPIED = {
    "seq": "seq + :shift",
    "item": "item + :shift * (item > 0)",
    "id": "printf('n%09d', seq + :shift)",
    "campaign": "iif(campaign = :notice, campaign, campaign / 2 + :shift)",
    "source": "iif(campaign = :notice, source, source / 2 + :shift)",
}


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


def traffic(first: int, count: int, gateway: bool = True) -> list[Message]:
    """On a gateway each has a sender and an account, and a third have a link."""
    rng, found = Random(first), []
    for n, (text, _) in enumerate(islice(spliced(collection(), first), count), first):
        id = f"n{n:09}"
        if not gateway:
            found.append(Message(text, id))
        elif n % 50 == 1:
            found.append(Message(NOTICE.format(n % 24), id, "ELM", account="elm"))
        else:
            link = f" https://s{rng.randrange(3_000)}.example/{n}" * (n % 3 == 0)
            sender, account = f"+4477009{rng.randrange(100_000):05}", rng.randrange(ACCOUNTS)
            found.append(Message(text + link, id, sender, account=f"account {account}"))
    return found


def batches(messages: list[Message]) -> list[list[Message]]:
    return [messages[start : start + BATCH] for start in range(0, len(messages), BATCH)]


def beside_bare_sqlite(folder: Path, gateway: bool) -> str:
    first, *rest = batches(traffic(1, BLOCK + BATCH, gateway))
    with (
        Filter.open(folder / f"ours {gateway}.db") as spam_filter,
        closing(sqlite3.connect(folder / f"bare {gateway}.db")) as bare,
    ):
        bare.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            "CREATE TABLE messages (id INTEGER PRIMARY KEY, text TEXT)"
        )
        spam_filter.process(first)
        ours = theirs = 0.0
        for batch in rest:
            rows, began = [(one.text,) for one in batch], perf_counter()
            spam_filter.process(batch)
            between = perf_counter()
            with bare:
                bare.executemany("INSERT INTO messages (text) VALUES (?)", rows)
            ours, theirs = ours + between - began, theirs + perf_counter() - between
    name = "with senders, accounts and links" if gateway else "texts alone"
    rates = f"{BLOCK / ours:,.0f}/s against {BLOCK / theirs:,.0f}/s for bare executemany"
    return f"process, {name}: {rates}, {theirs / ours:.2f} times"


def grow(file: Path, size: int) -> None:
    with Filter.open(file, SETTINGS) as spam_filter, closing(sqlite3.connect(file)) as raw:
        if not spam_filter.status(brief=True).messages:
            for batch in batches(traffic(1, BLOCK)):
                spam_filter.process(batch)
        (notice,) = raw.execute("SELECT campaign FROM messages WHERE seq = 1").fetchone()
        while (done := spam_filter.status(brief=True).messages) < size:
            values = {"shift": done, "notice": notice, "count": min(size - done, BLOCK)}
            with raw:
                for table in (schema.messages, schema.queue_items, schema.selections):
                    names = table.c.keys()
                    raw.execute(
                        f"INSERT INTO {table} ({', '.join(names)}) "
                        f"SELECT {', '.join(COPIED.get(name, name) for name in names)} "
                        f"FROM {table} WHERE seq BETWEEN 1 AND :count",
                        values,
                    )
                raw.execute("UPDATE ledger SET messages = messages + :count", values)
        # What the scheduler would have done meanwhile.
        totals.roll_up(spam_filter.database, SystemClock().now())
        tallies.catch_up(spam_filter.database, SystemClock().now())


def measure(file: Path) -> dict[str, float]:
    def milliseconds(work: Callable[[], object], repeats: int = 5) -> float:
        taken = []
        for _ in range(repeats):
            began = process_time()
            work()
            taken.append(1000 * (process_time() - began))
        return median(taken)

    with Filter.open(file, SETTINGS) as f:
        status = f.status(brief=True)
        found = {"Waiting items": status.waiting}
        found["Messages that the label moves"] = f.preview_label("n000000001", "spam").moves
        for name, work in {
            "Queue, first 50": lambda: f.queue(50),
            "Templates": f.templates,
            "Accounts": f.accounts,
            "An account's latest 50 messages": lambda: f.messages(account="account 7", limit=50),
            "Preview": lambda: f.preview_label("n000000001", "spam"),
        }.items():
            found[f"{name}, ms"] = milliseconds(work)
        more = traffic(status.messages + 1, 11 * BATCH + 200)
        many, single = iter(batches(more[:-200])), iter(more[-200:])
        each = milliseconds(lambda: f.process(next(many)), 11) * 1000 / BATCH
        found["`process`, µs a message"] = each
        alone = milliseconds(lambda: f.process([next(single)]), 200)
        found["`process` of one message, ms"] = alone
    return found | {"Memory, MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[1_000_000, 10_000_000])
    sizes = parser.parse_args().sizes
    # Each job gets a new process, so that it has its own peak of memory.
    with (
        tempfile.TemporaryDirectory() as name,
        ProcessPoolExecutor(1, max_tasks_per_child=1) as pool,
    ):
        for gateway in (False, True):
            print(pool.submit(beside_bare_sqlite, Path(name), gateway).result(), flush=True)
        files = [Path(name, f"{size}.db") for size in sizes]
        list(pool.map(grow, files, sizes))
        # The sizes take turns, since the machine's speed drifts.
        rounds = [list(pool.map(measure, files)) for _ in range(ROUNDS)]
    print("\n| Stored messages; times are of CPU |", " | ".join(f"{n:,}" for n in sizes), "|")
    print("| --- " * (len(sizes) + 1) + "|")
    for row in rounds[0][0]:
        medians = (median(one[row] for one in column) for column in zip(*rounds, strict=True))
        print(f"| {row} |", " | ".join(f"{each:,.1f}" for each in medians), "|")


if __name__ == "__main__":
    main()
