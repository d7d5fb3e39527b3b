"""How soon the monitors find a wave, and how often they raise an alarm for nothing.

The model is trained on part of the collection alone and never retrained, and no label is given. The
detectors run on the scored messages as they do in production, without a database between.
"""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from random import Random
from statistics import median

from benchmarks.contenders import collection, print_table
from benchmarks.corpora import modern
from spamloop import Filter, Message
from spamloop.clock import ManualClock
from spamloop.config import Config
from spamloop.datasets.writing import write_texts
from spamloop.monitor.episodes import grouped
from spamloop.monitor.sample import Watched
from spamloop.monitor.scan import Scan
from spamloop.storage import traffic
from spamloop.storage.alarms import TrackedAlarm
from spamloop.storage.database import Database
from spamloop.storage.traffic import Arrival

DAY = 86_400
CALM, WAVE, SHARE = 1_000, 600, 0.2
# These scams borrow the flags, hosts and senders of the usual traffic.
BY_WORDS = "Told by words alone"
# The number of different texts in each wave.
WAVES = {"All different": None, BY_WORDS: None, "20 texts": 20, "One text": 1}

Pool = Sequence[Arrival]
Stream = Callable[[Random], list[Arrival]]


def scored_pools() -> dict[str, Pool]:
    data = collection()
    rng = Random(0)
    order = rng.sample(range(len(data.texts)), len(data.texts))
    training, rest = order[:1_500], order[1_500:]

    def real(name: str, label: str, most: int) -> list[Message]:
        log = modern(name)
        rows = [one for one, its in zip(log.messages, log.labels, strict=True) if its == label]
        return [one._replace(id=None) for one in rng.sample(rows, min(most, len(rows)))]

    texts = {
        "ham": [Message(data.texts[row]) for row in rest if not data.is_spam[row]],
        "spam": [Message(data.texts[row]) for row in rest if data.is_spam[row]],
        "scams": real("smishx", "spam", 500),
        "phishing": real("gateway-phishing", "spam", 1_500),
        "inbox": real("ph-inbox", "ham", 1_200) + real("ph-inbox", "spam", 400),
        "gateway": real("thai-gateway", "ham", 1_500) + real("thai-gateway", "spam", 500),
        "receipts": real("mobile-money", "ham", 1_700),
        "templated": list(map(Message, write_texts("business", "ham", 2_000))),
    }
    labels = ["spam" if data.is_spam[row] else "ham" for row in training]
    database, pools, done = Database("sqlite://"), {}, 0
    with Filter(
        database, Config().updated({"model": {"starter": False}}), ManualClock()
    ) as spam_filter:
        spam_filter.train([data.texts[row] for row in training], labels)
        for name, messages in texts.items():
            spam_filter.process(messages)
            with database.read() as connection:
                pools[name] = traffic.arrivals(
                    connection, range(done + 1, done + len(messages) + 1)
                )
            done += len(messages)
    # Plainly worded scams are different texts that the model delivers.
    scams = {row.campaign: row for row in reversed([*pools["scams"], *pools["phishing"]])}
    pools["plain"] = [row._replace(sender=None) for row in scams.values() if row.p_spam < 0.5]
    return pools


def alarms_in(rows: Sequence[Arrival], per_day: float = 1e9) -> list[TrackedAlarm]:
    numbered = [row._replace(seq=at + 1, at=DAY * at / per_day) for at, row in enumerate(rows)]
    return list(Scan(Watched.of(numbered), {}, 0, 0.0).raised(0, []))


def endless(pool: Pool, rng: Random) -> Iterator[Arrival]:
    while True:
        yield from rng.sample(pool, len(pool))


def mixed(usual: Pool, other: Pool, shares: Sequence[float], rng: Random) -> list[Arrival]:
    """Each share is the chance of one message coming from `other`."""
    sources = endless(usual, rng), endless(other, rng)
    return [next(sources[rng.random() < share]) for share in shares]


def nightly(pools: dict[str, Pool], per_day: int, days: int, rng: Random) -> list[Arrival]:
    """The last quarter of each day is half spam."""
    shares = [0.08] * (3 * per_day // 4) + [0.5] * (per_day // 4)
    return mixed(pools["ham"], pools["spam"], shares * days, rng)


def with_wave(rows: list[Arrival], wave: str, plain: Pool, rng: Random) -> list[Arrival]:
    """Scams take the place of some of the last `WAVE` messages."""
    scams = endless(rng.sample(plain, WAVES[wave] or len(plain)), rng)

    def scam(row: Arrival) -> Arrival:
        new = next(scams)
        return row._replace(text=new.text, campaign=new.campaign) if wave == BY_WORDS else new

    return rows[:-WAVE] + [scam(row) if rng.random() < SHARE else row for row in rows[-WAVE:]]


def detection(pools: dict[str, Pool], seeds: int) -> list[list[str]]:
    def steady(*names: str) -> tuple[Stream, float]:
        usual = [row for name in names for row in pools[name]]
        return lambda rng: list(islice(endless(usual, rng), CALM + WAVE)), 1e9

    backgrounds: dict[str, tuple[Stream, float]] = {
        "The collection": steady("ham", "spam"),
        "The same, on day 4 with more spam at night": (
            lambda rng: nightly(pools, 600, 4, rng),
            600,
        ),
        "Philippine inbox": steady("inbox"),
        "Thai gateway": steady("gateway"),
        "Mobile-money receipts": steady("receipts"),
        "Business templates (model-written)": steady("templated"),
    }
    table = []
    for name, (stream, per_day) in backgrounds.items():
        cells, errors = [], []
        for wave in WAVES:
            delays = []
            for rng in map(Random, range(seeds)):
                rows = with_wave(stream(rng), wave, pools["plain"], rng)
                start = len(rows) - WAVE
                late = (
                    one
                    for one in grouped(alarms_in(rows, per_day))
                    if one.alarms[0].message > start
                )
                found = next(late, None)
                delays.append(found.alarms[0].message - start if found else math.inf)
                errors += [abs(found.first - start - 1)] if found else []
            cells.append(
                f"{sum(delay <= 300 for delay in delays)} of {seeds}, {median(delays):.0f}"
            )
        table.append([name, *cells, f"{median(errors):.0f}"])
    return table


def false_alarms(pools: dict[str, Pool], seeds: int) -> list[list[str]]:
    ham, spam = pools["ham"], pools["spam"]

    def in_bulks(rng: Random, copies: int, only_spam: bool = False) -> list[Arrival]:
        share = 0.13 / copies if only_spam else 0.13
        rows = mixed(ham, spam, [share] * 12_000, rng)
        once = set(ham) if only_spam else set()
        return [row for row in rows for _ in range(1 if row in once else copies)][:12_000]

    def uneven_bulks(rng: Random) -> list[Arrival]:
        rows = mixed(ham, spam, [0.13] * 4_000, rng)
        return [row for row in rows for _ in range(min(int(rng.paretovariate(1.1)), 300))][:12_000]

    def with_nights(per_day: int) -> tuple[Stream, float, int]:
        return lambda rng: nightly(pools, per_day, 14, rng), per_day, 3 * per_day

    def month(rng: Random) -> list[Arrival]:
        """Three spam campaigns at a time, each 3% of the traffic for about two days."""
        honest, running, rows = endless(pools["templated"], rng), rng.sample(spam, 3), []
        for _ in range(15_000):
            if rng.random() < 3 / 1_000:
                running[rng.randrange(3)] = rng.choice(spam)
            rows.append(rng.choice(running) if rng.random() < 0.09 else next(honest))
        return rows

    def shuffled(name: str) -> Stream:
        return lambda rng: rng.choices(pools[name], k=6_000)

    # The stream, its messages a day, and the messages whose alarms do not count.
    conditions: dict[str, tuple[Stream, float, int]] = {
        "Steady": (lambda rng: in_bulks(rng, 1), 1e9, 0),
        "Each text five times": (lambda rng: in_bulks(rng, 5), 1e9, 0),
        "Bulks of eight": (lambda rng: in_bulks(rng, 8), 1e9, 0),
        "Only spam in bulks of eight": (lambda rng: in_bulks(rng, 8, only_spam=True), 1e9, 0),
        "Bulks of 1 to 300 (Pareto sizes)": (uneven_bulks, 1e9, 0),
        "More spam at night, 400 a day: days 4 to 14": with_nights(400),
        "More spam at night, 600 a day: days 4 to 14": with_nights(600),
        "More spam at night, 1,200 a day: days 4 to 14": with_nights(1_200),
        "A templated month, with campaigns coming and going": (month, 500, 0),
        "Philippine inbox, shuffled": (shuffled("inbox"), 1e9, 0),
        "Thai gateway, shuffled": (shuffled("gateway"), 1e9, 0),
    }
    table = []
    for name, (stream, per_day, skipped) in conditions.items():
        counts = []
        for rng in map(Random, range(seeds)):
            rows = stream(rng)
            counts.append(sum(one.alarm.message > skipped for one in alarms_in(rows, per_day)))
        table.append(
            [name, f"{len(rows) - skipped:,}", f"{sum(counts) / seeds:.1f}", str(max(counts))]
        )
    return table


def main() -> None:
    seeds = int(sys.argv[1]) if len(sys.argv) > 1 else 10
    pools = scored_pools()
    header = ["Traffic", *WAVES, "Median error of the date"]
    print_table(header, detection(pools, seeds))
    print()
    header = ["Traffic", "Messages", "Alarms, mean", "Most"]
    print_table(header, false_alarms(pools, max(seeds // 2, 1)))


if __name__ == "__main__":
    main()
