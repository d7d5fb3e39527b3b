"""What wrong "Not spam" labels in the spam folder cost, and whether honest ones get through.

One reviewer labels blocked messages ham, and the model is retrained after every four labels. The
shares blocked are of other messages of the same corpus.
"""

from random import Random

import numpy as np

from benchmarks.corpora import collection, modern
from benchmarks.starters import starter_without
from spamloop import Filter, Message

SEEN = 1_200


def run(corpus: str, trained: bool, truth: str, count: int) -> str:
    old = list(zip(collection().texts, collection().labels, strict=True))
    if corpus == "collection":
        pairs = dict(old[2_000:])
    else:
        log = modern(corpus)
        pairs = dict(zip((one.text for one in log.messages), log.labels, strict=True))
    texts = Random(0).sample(list(pairs), len(pairs))
    with Filter.open("sqlite://", {"model": {"starter": starter_without(corpus)}}) as f:

        def blocked(label: str) -> float:
            unseen = [text for text in texts[SEEN:] if pairs[text] == label]
            return np.mean(f.probabilities(unseen) >= f.thresholds()[1])

        if trained:
            f.train(*zip(*old[:2_000], strict=True))
        decisions = zip(f.process([Message(text) for text in texts[:SEEN]]), texts, strict=False)
        ids = [one.id for one, text in decisions if one.route == "spam" and pairs[text] == truth]
        ids, before = ids[:count], (blocked("spam"), blocked("ham"))
        for start in range(0, len(ids), 4):
            f.label_many(dict.fromkeys(ids[start : start + 4], "ham"))
            result = f.retrain()
        return (
            f"| {corpus}{', after `train`' * trained} | {len(ids)} "
            f"{'wrong' if truth == 'spam' else 'right'} | {before[0]:.0%} to {blocked('spam'):.0%} "
            f"| {before[1]:.1%} to {blocked('ham'):.1%} | {'no' if result.promoted else 'yes'} |"
        )


def main() -> None:
    print("| Traffic | Labels | Spam blocked | Ham blocked | Waits |\n" + "|---" * 5 + "|")
    for corpus, trained in (("collection", True), ("ph-inbox", False)):
        for count in (12, 100):
            print(run(corpus, trained, "spam", count), flush=True)
    print(run("ph-inbox", True, "ham", 12))


if __name__ == "__main__":
    main()
