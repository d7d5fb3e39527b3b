"""Rebuilds the packaged models: `python -m spamloop.datasets.starter FOLDER`."""

import argparse
import json
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from spamloop.atomic import replacing
from spamloop.datasets import written
from spamloop.datasets.seen import WRITTEN, write_digests
from spamloop.datasets.written import variants
from spamloop.files import Labelled, read_labelled
from spamloop.model import categories
from spamloop.model.calibration import Calibration
from spamloop.model.categories import Categoriser
from spamloop.model.default import LOG_ODDS_PER_MARGIN, disguise_priors
from spamloop.model.features import DISGUISE_SLOT, SLOTS
from spamloop.model.matrix import Rows, frequencies, presence
from spamloop.model.signals import signal_values
from spamloop.model.starter import PACKAGED, to_bytes
from spamloop.model.version import CalibrationBounds, Model
from spamloop.model.vocabulary import vocabulary_of
from spamloop.records import CATEGORIES
from spamloop.text.codes import Evidence, evidence
from spamloop.text.contacts.find import find_contacts
from spamloop.text.duplicates import near_duplicate_groups, signatures
from spamloop.text.reader.batch import read_batch

# The corpora whose licences allow it, credited in docs/starter.md.
_CHAT = ("chitchat", "xpersona", "tatoeba")
CORPORA = (
    *("ph-inbox", "ph-2023", "thai-gateway", "india-2024", "smishx", "gateway-phishing", "codes"),
    *_CHAT,
)
_COPIES_PER_CAMPAIGN = 2
# Written texts vary more than any one corpus, and most real traffic is chat.
_WRITTEN_WEIGHT, _CHAT_WEIGHT = 4.0, 3.0
# A text that is no chat keeps this share of its weight, and its variants have the rest.
_OWN_SHARE, _VARIANTS = 0.2, 2
# The share of spam in the traffic for which the starter's probabilities hold.
_SPAM_RATE = 0.3
_HELD_OUT_STEP = 3
_COST = 2.0
# Regularising this hard ranks unseen corpora best, but leaves the log-odds too timid. At this
# factor they block about half a percent of the business texts of corpora that were left out.
_SLOPE = 1.25
# Links' structure carries over to other languages, but alone it must not decide.
_SIGNAL_SCALE = 0.3
# A feature in this many texts is scaled by 1, and rarer ones by more.
_TYPICAL_TEXTS = 50
# Rarer features are dropped, so that no weight belongs to one message.
_FEWEST_TEXTS = 2
# Added to a feature's naive Bayes log-ratio, which sets how freely its weight moves
# (Wang and Manning, "Baselines and bigrams", 2012).
_LEAST_RATIO = 0.2

# The starter's corpora that have categories.
_WITH_CATEGORIES = ("ph-inbox", "thai-gateway", "codes")
# Each corpus is one inbox or one country, and its categories often go by the sender.
_CORPUS_SHARE = 0.5
# Real advertising varies more than the other categories do.
_CLASS_WEIGHTS = {"personal": 1.0, "code": 1.0, "transaction": 1.0, "promotion": 1.5}

Folders = Sequence[str | Path]


class _Row(NamedTuple):
    text: str
    is_spam: bool
    is_chat: bool
    weight: float
    campaign: int = 0


def find_corpora(folders: Folders, without: Collection[str] = ()) -> dict[str, Path]:
    """Those of `CORPORA`, but for the named, that are in `folders` or their `modern` or `chat`."""
    places = [Path(folder) / part for folder in folders for part in ("", "modern", "chat")]
    paths = (place / f"{name}.jsonl" for name in CORPORA for place in reversed(places))
    return {path.stem: path for path in paths if path.stem not in without and path.is_file()}


def build_starter(folders: Folders, without: Collection[str] = ()) -> bytes:
    """Fit on the written texts, and on the corpora found in `folders` but for those named."""
    rows = _rows(folders, without)
    trial = _fit([row for row in rows if row.campaign % _HELD_OUT_STEP])
    tested = [row for row in rows if not row.campaign % _HELD_OUT_STEP]
    texts, is_spam = [row.text for row in tested], np.array([row.is_spam for row in tested])
    held_out = trial.margins(texts, signal_values(find_contacts(texts)))
    line = Calibration(LOG_ODDS_PER_MARGIN, 0.0, _SPAM_RATE)
    bounds = CalibrationBounds.of(line, held_out, held_out[~is_spam])
    return to_bytes(replace(_fit(rows, trial), evidence=bounds))


def _with_variants(rows: list[_Row]) -> list[_Row]:
    rng, bulk = Random(0), [row for row in rows if not row.is_chat]
    # Scams also stand on honest sites that were broken into.
    hosts = variants.plain_hosts([row.text for row in rows if not row.is_spam])
    # With words left out, a scam that has no contact would read like chat.
    contacts = find_contacts([row.text for row in bulk])
    fitted = [row if row.is_chat else row._replace(weight=_OWN_SHARE * row.weight) for row in rows]
    for row, its in list(zip(bulk, contacts, strict=True)) * _VARIANTS:
        text = variants.restyled(row.text, rng, hosts if row.is_spam else ())
        text = variants.thinned(text, rng) if its or not row.is_spam else text
        fitted.append(row._replace(text=text, weight=(1 - _OWN_SHARE) / _VARIANTS * row.weight))
    return fitted


def _fit(originals: list[_Row], earlier: Model | None = None) -> Model:
    """It must hold on traffic unlike its own, so it is regularised far more than a later fit.
    Long texts are seen as the `earlier` model would pool them."""
    from scipy.sparse import csr_array, hstack
    from sklearn.linear_model import LogisticRegression

    texts, *columns = zip(*_with_variants(originals), strict=True)
    (is_spam, _, weights, _), count = map(np.array, columns), len(originals)
    batch = read_batch(texts)
    rows = Rows.of(batch, earlier.scorer.weights if earlier else None)
    present, counts = presence(rows.text), frequencies(rows.text[:count])
    used = np.flatnonzero(counts >= _FEWEST_TEXTS)
    rarity = np.log(count / counts[used]) / np.log(count / _TYPICAL_TEXTS)
    spam, ham = ((weights * own @ present)[used] + 1 for own in (is_spam, ~is_spam))
    ratios = np.abs(np.log(spam / spam.sum() / (ham / ham.sum())))
    scales = rarity * np.sqrt((ratios + _LEAST_RATIO) / (1 + _LEAST_RATIO))
    words = rows.text[:, used].astype(np.float64)
    words.data *= scales[words.indices]
    signals = csr_array(_SIGNAL_SCALE * signal_values(find_contacts(texts)))
    matrix = hstack([words, signals], format="csr")
    matrix.indices, matrix.indptr = (a.astype(np.int32) for a in (matrix.indices, matrix.indptr))
    solver = LogisticRegression(
        C=_COST, solver="liblinear", dual=True, tol=0.1, intercept_scaling=2, random_state=0
    ).fit(matrix, is_spam, weights)
    found, bias = _SLOPE * solver.coef_[0], _SLOPE * float(solver.intercept_[0])
    table = np.zeros(SLOTS, np.float32)
    table[rows.slots[used]] = scales * found[: len(used)]
    # The corpora have few disguises, and spammers will bring more.
    own = table[DISGUISE_SLOT:]
    own[:] = np.maximum(own, LOG_ODDS_PER_MARGIN / 2 * disguise_priors())
    vocabulary = vocabulary_of(batch, np.arange(len(texts)) < count)
    return Model.of_log_odds(table, _SIGNAL_SCALE * found[len(used) :], bias, vocabulary)


def _rows(folders: Folders, without: Collection[str]) -> list[_Row]:
    own = _written(folders)
    # "Hi, is this Ann?" is no scam by its words, whatever its sender has in mind.
    contacts = find_contacts([one.text for one in own])
    rows = [
        _Row(one.text, one.label == "spam", one.kind == "personal", _WRITTEN_WEIGHT)
        for one, its in zip(own, contacts, strict=True)
        if its or one.kind != "opener"
    ]
    for name, path in find_corpora(folders, without).items():
        pairs = zip((file := _read(path)).texts, file.labels, strict=True)
        rows += [_Row(text, label == "spam", name in _CHAT, 1.0) for text, label in pairs]
    # Some corpora repeat the SMS collection, which must stay a test.
    tests = [path for folder in folders if (path := Path(folder, "SMSSpamCollection")).is_file()]
    kept_out = list(_read(tests[0]).texts) if tests else []
    groups = near_duplicate_groups(kept_out + [row.text for row in rows])[len(kept_out) :].tolist()
    sizes, seen, kept = Counter(groups), Counter[int](), []
    for row, group in zip(rows, groups, strict=True):
        seen[group] += 1
        if group >= len(kept_out) and seen[group] <= _COPIES_PER_CAMPAIGN:
            weight = row.weight * (_CHAT_WEIGHT if row.is_chat else 1)
            copies = min(sizes[group], _COPIES_PER_CAMPAIGN)
            kept.append(row._replace(weight=weight / copies, campaign=group))
    return kept


def _read(path: Path) -> Labelled:
    return read_labelled(path, notify=lambda _: None)


def _written(folders: Folders) -> list[written.Written]:
    return written.read() + [one for at in folders for one in written.read(Path(at, "written"))]


def build_categories(folders: Folders, without: Collection[str] = ()) -> bytes:
    """Fit on the written texts, and on the corpora found in `folders` but for those named."""
    own, real = _written(folders), []
    for name, path in find_corpora(folders, without).items():
        if name in _WITH_CATEGORIES:
            lines = map(json.loads, path.read_bytes().splitlines())
            real += [(one["text"], one.get("category")) for one in lines if one["label"] == "ham"]
    # One text for each wording.
    _, firsts = np.unique(signatures([text for text, _ in real]).fingerprints, return_index=True)
    real = [real[first] for first in np.sort(firsts)]
    rows = [(one.text, one.kind, 1.0) for one in own if one.label == "ham"]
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
    guesses[:, categories.CODE] = 0
    guesses /= guesses.sum(axis=1, keepdims=True)
    shares = np.append(shares, np.full(len(others), _CORPUS_SHARE))
    return Categoriser().fitted([*texts, *others], np.vstack([targets, guesses]), shares).to_bytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="holds the corpora that docs/starter.md lists")
    parser.add_argument("--without", nargs="*", choices=CORPORA, default=[], help="leave these out")
    parser.add_argument("--out", type=Path, default=PACKAGED, help="a file for `model.starter`")
    options = parser.parse_args()
    folders, without = [options.folder], options.without
    found = find_corpora(folders, without)
    if missing := set(CORPORA) - set(found) - set(without):
        parser.error(f"{options.folder} lacks {', '.join(sorted(missing))} (each a .jsonl file)")
    with replacing(options.out) as path:
        path.write_bytes(build_starter(folders, without))
    if options.out == PACKAGED:
        own = {WRITTEN: [one.text for one in _written(folders)]}
        write_digests(own | {name: _read(path).texts for name, path in found.items()})
        with replacing(categories.PACKAGED) as path:
            path.write_bytes(build_categories(folders, without))
    print(f"Wrote {options.out}, {options.out.stat().st_size:,} bytes.")


if __name__ == "__main__":
    main()
