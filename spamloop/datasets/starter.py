"""Rebuilds the packaged models: `python -m spamloop.datasets.starter FOLDER`."""

import argparse
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from spamloop.atomic import replacing
from spamloop.datasets import written
from spamloop.datasets.categories import build_categories
from spamloop.datasets.seen import WRITTEN, write_digests
from spamloop.datasets.written import variants
from spamloop.files import Labelled, read_labelled
from spamloop.model import categories
from spamloop.model.calibration import Calibration
from spamloop.model.default import LOG_ODDS_PER_MARGIN
from spamloop.model.signals import signal_values
from spamloop.model.starter import PACKAGED, fitting, to_bytes
from spamloop.model.version import CalibrationBounds, Model
from spamloop.text.contacts import find_contacts
from spamloop.text.duplicates import near_duplicate_groups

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


class _Row(NamedTuple):
    text: str
    is_spam: bool
    is_chat: bool
    weight: float
    campaign: int = 0


def find_corpora(folders: Iterable[str | Path]) -> dict[str, Path]:
    """Those of `CORPORA` that are in one of `folders`, or in its `modern` or `chat` folder."""
    places = [Path(folder) / part for folder in folders for part in ("", "modern", "chat")]
    paths = (place / f"{name}.jsonl" for name in CORPORA for place in reversed(places))
    return {path.stem: path for path in paths if path.is_file()}


def build_starter(folders: Iterable[str | Path], without: Collection[str] = ()) -> bytes:
    """Fit on the written texts, and on the corpora found in `folders` but for those named."""
    rows = _rows([Path(folder) for folder in folders], without)
    trial = _fit([row for row in rows if row.campaign % _HELD_OUT_STEP])
    tested = [row for row in rows if not row.campaign % _HELD_OUT_STEP]
    texts, is_spam = [row.text for row in tested], np.array([row.is_spam for row in tested])
    held_out = trial.margins(texts, signal_values(find_contacts(texts)))
    line = Calibration(LOG_ODDS_PER_MARGIN, 0.0, _SPAM_RATE)
    evidence = CalibrationBounds.of(line, held_out, held_out[~is_spam])
    return to_bytes(replace(_fit(rows, trial), evidence=evidence))


def _fit(rows: list[_Row], earlier: Model | None = None) -> Model:
    rng = Random(0)
    # Scams also stand on honest sites that were broken into.
    hosts = variants.plain_hosts([row.text for row in rows if not row.is_spam])
    bulk = [row for row in rows if not row.is_chat]
    # With words left out, a scam that has no contact would read like chat.
    contacts = find_contacts([row.text for row in bulk])
    fitted = [row if row.is_chat else row._replace(weight=_OWN_SHARE * row.weight) for row in rows]
    for row, its in list(zip(bulk, contacts, strict=True)) * _VARIANTS:
        text = variants.restyled(row.text, rng, hosts if row.is_spam else ())
        text = variants.thinned(text, rng) if its or not row.is_spam else text
        fitted.append(row._replace(text=text, weight=(1 - _OWN_SHARE) / _VARIANTS * row.weight))
    return fitting.fit(
        [row.text for row in fitted],
        np.array([row.is_spam for row in fitted]),
        np.array([row.weight for row in fitted]),
        originals=len(rows),
        pooling=earlier.scorer.weights if earlier else None,
    )


def _rows(folders: list[Path], without: Collection[str]) -> list[_Row]:
    own = written.read() + [one for folder in folders for one in written.read(folder / "written")]
    # "Hi, is this Ann?" is no scam by its words, whatever its sender has in mind.
    contacts = find_contacts([one.text for one in own])
    rows = [
        _Row(one.text, one.label == "spam", one.kind == "personal", _WRITTEN_WEIGHT)
        for one, its in zip(own, contacts, strict=True)
        if its or one.kind != "opener"
    ]
    for name, path in find_corpora(folders).items():
        if name not in without:
            file = _read(path)
            pairs = zip(file.texts, file.labels, strict=True)
            rows += [_Row(text, label == "spam", name in _CHAT, 1.0) for text, label in pairs]
    # Some corpora repeat the SMS collection, which must stay a test.
    tests = [path for folder in folders if (path := folder / "SMSSpamCollection").is_file()]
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
