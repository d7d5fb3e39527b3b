"""Recall of mailbox categories on real texts, each corpus by a model fitted without it."""

import json
from collections import defaultdict

import numpy as np

from benchmarks.contenders import collection, print_table
from benchmarks.corpora import FOLDERS, modern_path
from spamloop.datasets.categories import CORPORA, build_categories
from spamloop.model.categories import Categoriser, packaged
from spamloop.model.templates import templates
from spamloop.records import CATEGORIES

NEVER_FITTED = ("indonesia-2016", "mobile-money")


def by_category(name: str) -> dict[str, list[str]]:
    found = defaultdict(list)
    for row in map(json.loads, modern_path(name).read_bytes().splitlines()):
        if row.get("category"):
            found[row["category"]].append(row["text"])
    return found


def main() -> None:
    tests = [("SMS collection", {"personal": collection().only(spam=False)}, packaged())]
    tests += [(name, by_category(name), packaged()) for name in NEVER_FITTED]
    for name in CORPORA:
        model = Categoriser.from_bytes(build_categories(FOLDERS, without=[name]))
        tests.append((name, by_category(name), model))
    rows, recalls = [], defaultdict(list)
    for name, groups, model in tests:
        for category, texts in groups.items():
            _, distinct = np.unique(templates(texts), return_index=True)
            right = model.categories(texts)[distinct] == CATEGORIES.index(category)
            recalls[category].append(right.mean())
            rows.append([category, name, f"{len(right):,}", f"{right.mean():.2f}"])
    macro = np.mean([np.mean(each) for each in recalls.values()])
    rows = [*sorted(rows), ["**macro**", "", "", f"{macro:.2f}"]]
    print_table(["Category", "Corpus", "Templates", "Recall"], rows)


if __name__ == "__main__":
    main()
