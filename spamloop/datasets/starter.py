"""Rebuilds the packaged models: `python -m spamloop.datasets.starter FOLDER`."""

import argparse
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spamloop.atomic import replacing
from spamloop.datasets import written
from spamloop.datasets.categories import build_categories
from spamloop.datasets.seen import WRITTEN, write_digests
from spamloop.files import Labelled, read_labelled
from spamloop.model import categories
from spamloop.model.calibration import Bools, Calibration, Floats
from spamloop.model.linear import LOG_ODDS_PER_MARGIN
from spamloop.model.signals import signal_values
from spamloop.model.starter import PACKAGED, Starter, fitting
from spamloop.model.trained import Trained
from spamloop.model.version import CalibrationBounds
from spamloop.model.vocabulary import vocabulary_of
from spamloop.text.contacts import find_contacts
from spamloop.text.duplicates import near_duplicate_groups
from spamloop.text.reader.pipeline import read_batch

# The corpora whose licences allow it, credited in docs/starter.md.
CORPORA = ("ph-inbox", "thai-gateway", "smishx", "gateway-phishing", "codes")
_COPIES_PER_CAMPAIGN = 2
# The share of spam in the traffic for which the starter's probabilities hold.
_SPAM_RATE = 0.3
_FOLDS = 3


class _Row(NamedTuple):
    text: str
    is_spam: bool
    weight: float = 1.0


def find_corpora(folders: Iterable[str | Path]) -> dict[str, Path]:
    """Those of `CORPORA` that are in one of `folders`, or in its `modern` folder."""
    places = [Path(folder) / part for folder in folders for part in ("", "modern")]
    paths = (place / f"{name}.jsonl" for name in CORPORA for place in reversed(places))
    return {path.stem: path for path in paths if path.is_file()}


def build_starter(folders: Iterable[str | Path], without: Collection[str] = ()) -> bytes:
    """Fit on the written texts, and on the corpora found in `folders` but for those named."""
    rows = _rows([Path(folder) for folder in folders], without)
    texts, is_spam = [row.text for row in rows], np.array([row.is_spam for row in rows])
    weights = np.array([row.weight for row in rows])
    line = Calibration(LOG_ODDS_PER_MARGIN, 0.0, _SPAM_RATE)

    folds, held_out = near_duplicate_groups(texts) % _FOLDS, np.zeros(len(rows))
    for fold in range(_FOLDS):
        inside, outside = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        classifier = _fit([texts[row] for row in inside], is_spam[inside], weights[inside])
        tested = [texts[row] for row in outside]
        held_out[outside] = classifier.margins_with(tested, signal_values(find_contacts(tested)))
    evidence = CalibrationBounds.of(line, held_out, held_out[~is_spam])
    return Starter(_fit(texts, is_spam, weights), evidence).to_bytes()


def _fit(texts: list[str], is_spam: Bools, weights: Floats) -> Trained:
    vocabulary = vocabulary_of(read_batch(texts), np.ones(len(texts), np.bool_))
    return fitting.fit(texts, is_spam, weights).classifier(vocabulary)


def _rows(folders: list[Path], without: Collection[str]) -> list[_Row]:
    own = written.read() + [one for folder in folders for one in written.read(folder / "written")]
    rows = [_Row(one.text, one.label == "spam") for one in own]
    for name, path in find_corpora(folders).items():
        if name not in without:
            file = _read(path)
            pairs = zip(file.texts, file.labels, strict=True)
            rows += [_Row(text, label == "spam") for text, label in pairs]
    # Some corpora repeat the SMS collection, which must stay a test.
    tests = [path for folder in folders if (path := folder / "SMSSpamCollection").is_file()]
    kept_out = list(_read(tests[0]).texts) if tests else []
    groups = near_duplicate_groups(kept_out + [row.text for row in rows])[len(kept_out) :].tolist()
    sizes, seen, kept = Counter(groups), Counter[int](), []
    for row, group in zip(rows, groups, strict=True):
        seen[group] += 1
        if group >= len(kept_out) and seen[group] <= _COPIES_PER_CAMPAIGN:
            kept.append(row._replace(weight=1 / min(sizes[group], _COPIES_PER_CAMPAIGN)))
    return kept


def _read(path: Path) -> Labelled:
    return read_labelled(path, notify=lambda _: None)


def fitted_texts(folder: Path, without: Collection[str] = ()) -> dict[str, list[str]]:
    """By corpus, with the copies that the fit leaves out."""
    own = [one.text for one in written.read() + written.read(folder / "written")]
    corpora = {name: path for name, path in find_corpora([folder]).items() if name not in without}
    return {WRITTEN: own} | {name: _read(path).texts for name, path in corpora.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="holds the corpora that docs/starter.md lists")
    parser.add_argument("--without", nargs="*", choices=CORPORA, default=[], help="leave these out")
    parser.add_argument("--out", type=Path, default=PACKAGED, help="a file for `model.starter`")
    options = parser.parse_args()
    if missing := set(CORPORA) - set(find_corpora([options.folder])) - set(options.without):
        parser.error(f"{options.folder} lacks {', '.join(sorted(missing))} (each a .jsonl file)")
    with replacing(options.out) as path:
        path.write_bytes(build_starter([options.folder], options.without))
    if options.out == PACKAGED:
        write_digests(fitted_texts(Path(options.folder), options.without))
        with replacing(categories.PACKAGED) as path:
            path.write_bytes(build_categories([options.folder], options.without))
    print(f"Wrote {options.out}, {options.out.stat().st_size:,} bytes.")


if __name__ == "__main__":
    main()
