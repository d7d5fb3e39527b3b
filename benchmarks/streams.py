"""The loop on real streams, from a new database whose starter has not seen the stream.

Each cell is the spam blocked + held in the second half, then the ham blocked from the first
message on. A reviewer answers correctly after 15 minutes.
"""

import argparse
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from random import Random

import numpy as np

from benchmarks import sketch
from benchmarks.corpora import CONFIG, collection, modern
from benchmarks.starters import starter_without
from spamloop import Filter, Message
from spamloop.clock import ManualClock
from spamloop.datasets.corpus import load_second_corpus
from spamloop.simulate.replay import IN_MEMORY, replay

LENGTH = 3_000
CONTENDERS = ("loop", "sketch", "frozen", "all labels")


@dataclass(frozen=True)
class Stream:
    corpus: str
    senders: bool = False
    spam_kept: float = 1.0
    trained: bool = False


STREAMS = {
    "ph-inbox": Stream("ph-inbox", senders=True),
    "ph-inbox, no senders": Stream("ph-inbox"),
    "thai-gateway": Stream("thai-gateway"),
    "indonesia-2016": Stream("indonesia-2016"),
    "collection": Stream("collection"),
    "youtube": Stream("youtube"),
    "thai-gateway, a tenth of its spam": Stream("thai-gateway", spam_kept=0.1),
    "ph-inbox, no senders, after `train` on the collection": Stream("ph-inbox", trained=True),
}


def messages_of(stream: Stream, seed: int) -> tuple[list[Message], list[str]]:
    """A log with times keeps them and its order. Others are shuffled."""
    if stream.corpus in ("collection", "youtube"):
        is_sms = stream.corpus == "collection"
        corpus = collection() if is_sms else load_second_corpus(CONFIG, "youtube")
        pairs = list(zip(map(Message, corpus.texts), corpus.labels, strict=True))
    else:
        log = modern(stream.corpus)
        pairs = list(zip(log.messages, log.labels, strict=True))
    rng = Random(seed)
    pairs = [pair for pair in pairs if pair[1] == "ham" or rng.random() < stream.spam_kept]
    if pairs[0][0].sent_at is None:
        rng.shuffle(pairs)
    kept = [one if stream.senders else one._replace(sender=None) for one, _ in pairs[:LENGTH]]
    return kept, [label for _, label in pairs[:LENGTH]]


def run(stream: Stream, starter: str | bool, contender: str, seed: int) -> Sequence[float]:
    messages, truths = messages_of(stream, seed)
    is_spam = np.array(truths) == "spam"
    settings = {"seed": seed, "model": {"starter": starter}}
    if contender == "all labels":
        settings |= {
            "review": {"budget": 1.0, "audit_share": 1.0, "even_audit": True},
            "schedule": {"after_labels": 200, "interval_minutes": 1e9},
        }
    clock = ManualClock(messages[0].sent_at or 0.0)
    with Filter.open(IN_MEMORY, settings, clock=clock) as spam_filter:
        if stream.trained:
            spam_filter.train(collection().texts, collection().labels)
        if contender == "sketch":
            p_spam = spam_filter.probabilities([one.text for one in messages]).clip(1e-9, 1 - 1e-9)
            routes = sketch.routes(messages, is_spam, np.log(p_spam / (1 - p_spam)), 0.05, seed)
        else:
            frozen = contender == "frozen"
            routes = replay(spam_filter, clock, messages, truths, frozen=frozen)["route"].to_list()
    blocked, held = np.array(routes) == "spam", np.array(routes) == "review"
    late_spam = is_spam & (np.arange(len(routes)) >= len(routes) // 2)
    return blocked[late_spam].mean(), held[late_spam].mean(), blocked[~is_spam].mean(), held.mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("streams", nargs="*", default=list(STREAMS))
    parser.add_argument("--contenders", nargs="*", choices=CONTENDERS, default=CONTENDERS)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0, help="tune on 1000 and above")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    starters = {name: starter_without(STREAMS[name].corpus) for name in options.streams}
    print(f"| Stream | {' | '.join(options.contenders)} | Held by the first |")
    print("|---" * (len(options.contenders) + 2) + "|")
    with ProcessPoolExecutor(options.workers) as pool:
        for name, starter in starters.items():
            jobs = [
                [pool.submit(run, STREAMS[name], starter, contender, seed) for seed in seeds]
                for contender in options.contenders
            ]
            means = [np.mean([job.result() for job in own], axis=0) for own in jobs]
            cells = " | ".join("{:.0%} + {:.0%}, {:.2%}".format(*mean) for mean in means)
            print(f"| {name} | {cells} | {means[0][3]:.1%} |", flush=True)


if __name__ == "__main__":
    main()
