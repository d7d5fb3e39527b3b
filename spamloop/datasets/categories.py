"""Fits the packaged model of mailbox categories."""

import json
from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np

from spamloop.datasets import written
from spamloop.model.categories import CODE, Categoriser
from spamloop.records import CATEGORIES
from spamloop.text.codes import Evidence, evidence
from spamloop.text.duplicates import signatures

# The starter's corpora that have categories.
CORPORA = ("ph-inbox", "thai-gateway", "codes")
# Each corpus is one inbox or one country, and its categories often go by the sender.
_CORPUS_SHARE = 0.5
# Real advertising varies more than the other categories do.
_CLASS_WEIGHTS = {"personal": 1.0, "code": 1.0, "transaction": 1.0, "promotion": 1.5}


def build_categories(folders: Iterable[str | Path], without: Collection[str] = ()) -> bytes:
    """Fit on the written texts, and on the corpora found in `folders` but for those named."""
    places = [Path(folder) for folder in folders]
    own = written.read() + [one for place in places for one in written.read(place / "written")]
    rows = [(one.text, one.kind, 1.0) for one in own if one.label == "ham"]
    real = _real_ham(places, [name for name in CORPORA if name not in without])
    rows += [(text, category, _CORPUS_SHARE) for text, category in real if category]
    texts, names, given = zip(*rows, strict=True)
    classes = np.array([CATEGORIES.index(name) for name in names])
    balance = np.array([_CLASS_WEIGHTS[name] for name in CATEGORIES]) / np.bincount(classes, given)
    shares = np.array(given) * balance[classes] * sum(given) / len(CATEGORIES)
    targets = np.eye(len(CATEGORIES))[classes]
    first = Categoriser().fitted(texts, targets, shares)
    # Scams, and a corpus that marks only its codes, still show what is not a code.
    others = [text for text, category in real if not category]
    scams = (one.text for one in own if one.label == "spam")
    others += [text for text in scams if evidence(text) < Evidence.NAMED]
    guesses = first.probabilities(others)
    guesses[:, CODE] = 0
    guesses /= guesses.sum(axis=1, keepdims=True)
    shares = np.append(shares, np.full(len(others), _CORPUS_SHARE))
    return Categoriser().fitted([*texts, *others], np.vstack([targets, guesses]), shares).to_bytes()


def _real_ham(folders: list[Path], names: list[str]) -> list[tuple[str, str]]:
    """One text for each template, with its category or ""."""
    paths = [f / part / f"{n}.jsonl" for n in names for f in folders for part in ("", "modern")]
    lines = [line for path in paths if path.is_file() for line in path.read_bytes().splitlines()]
    ham = [row for row in map(json.loads, lines) if row["label"] == "ham"]
    _, rows = np.unique(signatures([row["text"] for row in ham]).fingerprints, return_index=True)
    return [(ham[row]["text"], ham[row].get("category") or "") for row in np.sort(rows)]
