"""Mailbox categories and one-time codes on real texts, by models fitted without those texts."""

import json
from collections import defaultdict
from functools import cache

import numpy as np

from benchmarks.contenders import print_table
from benchmarks.corpora import FOLDERS, collection, modern_path
from benchmarks.starters import GROUPS, starter_without
from spamloop import Filter, Message
from spamloop.datasets.starter import build_categories
from spamloop.model.categories import Categoriser, packaged
from spamloop.records import CATEGORIES
from spamloop.storage import categories
from spamloop.text.contacts.find import find_contacts
from spamloop.text.duplicates import signatures

WITH_CODES = ("codes", "thai-gateway")
WITH_SCAMS = ("smishx", "thai-gateway")
OPENING = "G-482913 is your verification code. Do not share it. "
# So that whatever the policy would hold is held.
AMPLE_REVIEW = {"budget": 1.0, "allowance": 100_000}


def distinct(texts: list[str]) -> list[str]:
    return [texts[row] for row in np.unique(signatures(texts).fingerprints, return_index=True)[1]]


def texts_of(name: str, key: str, value: str) -> list[str]:
    rows = map(json.loads, modern_path(name).read_bytes().splitlines())
    return distinct([row["text"] for row in rows if row.get(key) == value])


@cache
def fitted_without(*corpora: str) -> bytes:
    return build_categories(FOLDERS, corpora)


def recall_by_category() -> None:
    sms = collection()
    chat = [text for text, label in zip(sms.texts, sms.labels, strict=True) if label == "ham"]
    models = dict.fromkeys(("indonesia-2016", "mobile-money"), packaged())
    for group in (WITH_CODES, ("ph-inbox",)):
        models |= dict.fromkeys(group, Categoriser.from_bytes(fitted_without(*group)))
    tests = [("personal", "SMS collection", distinct(chat), packaged())]
    for name, model in models.items():
        tests += [(each, name, texts_of(name, "category", each), model) for each in CATEGORIES]
    rows, recalls = [], defaultdict(list)
    for category, name, texts, model in tests:
        if texts:
            recall = np.mean(model.categories(texts) == CATEGORIES.index(category))
            recalls[category].append(recall)
            rows.append([category, name, f"{len(texts):,}", f"{recall:.2f}"])
    macro = np.mean([np.mean(each) for each in recalls.values()])
    rows = [*sorted(rows), ["**macro**", "", "", f"{macro:.2f}"]]
    print_table(["Category", "Corpus", "Templates", "Recall"], rows)


def delivered(texts: list[str], corpus: str) -> np.ndarray:
    starter = starter_without(*next(group for group in GROUPS if corpus in group))
    with Filter.open(":memory:", {"model": {"starter": starter}, "review": AMPLE_REVIEW}) as new:
        with new.database.write() as connection:
            categories.put_weights(connection, fitted_without(*WITH_CODES), 0)
        return np.array([each.route == "inbox" for each in new.process(map(Message, texts))])


def codes_and_decoys() -> None:
    tests = [(f"Codes of {n}", texts_of(n, "category", "code"), n) for n in WITH_CODES]
    for name in WITH_SCAMS:
        spam = texts_of(name, "label", "spam")
        stopped = np.array(list(map(bool, find_contacts(spam)))) & ~delivered(spam, name)
        texts = [OPENING + spam[row] for row in np.flatnonzero(stopped)]
        tests.append((f"Scams of {name} behind a code", texts, name))
    rows = [[title, f"{len(t):,}", f"{delivered(t, name).mean():.1%}"] for title, t, name in tests]
    print_table(["Texts", "Templates", "Delivered"], rows)


if __name__ == "__main__":
    recall_by_category()
    print()
    codes_and_decoys()
