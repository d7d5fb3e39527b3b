"""The starter with no labels, on each real corpus, refitted without that corpus's group.

Each campaign counts once.
"""

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.corpora import collection, modern
from benchmarks.starters import GROUPS, starter_without
from spamloop import Filter
from spamloop.text.duplicates import near_duplicate_groups

UNSEEN = ("collection", "mobile-money", "indonesia-2016")


def distinct(name: str, label: str) -> list[str]:
    if name == "collection":
        pairs = zip(collection().texts, collection().labels, strict=True)
    else:
        log = modern(name)
        pairs = zip((message.text for message in log.messages), log.labels, strict=True)
    texts = [text for text, own in pairs if own == label]
    return [texts[first] for first in np.unique(near_duplicate_groups(texts))]


def row(name: str, starter: str | bool, ham: list[str], spam: list[str]) -> str:
    with Filter.open("sqlite://", {"model": {"starter": starter}}) as spam_filter:
        low, block, _ = spam_filter.thresholds()
        of_ham, of_spam = spam_filter.probabilities(ham), spam_filter.probabilities(spam)
    cells = [name, f"{len(ham):,} / {len(spam):,}", "", ""]
    if ham and spam:
        truth = [0] * len(ham) + [1] * len(spam)
        cells[2] = f"{roc_auc_score(truth, np.append(of_ham, of_spam)):.3f}"
        cells[3] = f"{np.mean(of_spam > np.quantile(of_ham, 0.99)):.0%}"
    for scores, digits in ((of_spam, 0), (of_ham, 1)):
        shares = (np.mean(scores >= limit) for limit in (block, low) if len(scores))
        cells.append(", ".join(f"{share:.{digits}%}" for share in shares))
    return f"| {' | '.join(cells)} |"


def main() -> None:
    print(
        "| Corpus | Ham / spam | AUC | Recall at 1% of ham "
        "| Spam blocked, above 0.2 | Ham blocked, above 0.2 |"
    )
    print("|---" * 6 + "|")
    for group in (*GROUPS, UNSEEN):
        for name in group:
            ham, spam = distinct(name, "ham"), distinct(name, "spam")
            print(row(name, starter_without(*group), ham, spam), flush=True)


if __name__ == "__main__":
    main()
