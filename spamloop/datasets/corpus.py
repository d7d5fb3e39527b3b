"""Finds the labelled messages that training and scenarios draw on."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import cast

from spamloop.config import Config
from spamloop.datasets.download import Download, DownloadError, cache_folder
from spamloop.datasets.templates import write_texts
from spamloop.errors import InputError
from spamloop.files import ReadOptions, read_labelled
from spamloop.files.options import NO_OVERRIDES
from spamloop.inert import note
from spamloop.records import Label

COLLECTION = Download(
    urls=(
        "https://archive.ics.uci.edu/static/public/228/sms+spam+collection.zip",
        "https://archive.ics.uci.edu/ml/machine-learning-databases/00228/smsspamcollection.zip",
    ),
    name="SMSSpamCollection",
    sha256="7d039a24a6083ed9ef0f806ebad56bbb976e3aeb8de05669173bfdc4996c239d",
)
_COLLECTION_NAME = "SMS Spam Collection (Almeida and Gómez Hidalgo, 2011)"

# Short name to credit, file pattern in a corpus folder, and home.
_PUBLIC = {
    "smishing": (
        "SMS Phishing Dataset (Mishra and Soni, 2022)",
        "sms-phishing-5971.csv",
        "https://doi.org/10.17632/f45bkkt8pr.1",
    ),
    "youtube": (
        "YouTube Spam Collection (Alberto, Lochter and Almeida, 2015)",
        "youtube/*.csv",
        "the UCI Machine Learning Repository, https://archive.ics.uci.edu",
    ),
}
SECOND_CORPORA = ("business", *_PUBLIC)

_HAM: tuple[Label, ...] = ("ham",)
_SPAM: tuple[Label, ...] = ("spam",)


@dataclass(frozen=True, slots=True)
class Corpus:
    """`notice` is set when the user must be told that this is not the corpus they expect."""

    name: str
    texts: tuple[str, ...]
    labels: tuple[Label, ...]
    is_builtin: bool = False
    notice: str | None = None


def load_collection(
    config: Config, path: str | os.PathLike[str] | None = None, options: ReadOptions = NO_OVERRIDES
) -> Corpus:
    """`path`, else the SMS collection from a folder, the cache or its home, else the built-in."""
    if path is not None:
        return _read(Path(path).name, [Path(path)], options)
    if found := find_files(config, COLLECTION.name):
        intact = COLLECTION.is_at(found[0])
        return _read(_COLLECTION_NAME if intact else str(found[0]), found, known=intact)
    try:
        return _read(_COLLECTION_NAME, [COLLECTION.cached()], known=True)
    except DownloadError as error:
        return _stand_in(config, str(error))


def load_second_corpus(config: Config, name: str) -> Corpus:
    """One of `SECOND_CORPORA`, or the labelled file at the path `name`."""
    if name == "business":
        texts = tuple(write_texts("business", "ham", 2000))
        return Corpus("model-written business texts", texts, _HAM * len(texts), is_builtin=True)
    if name not in _PUBLIC:
        return _read(Path(name).name, [Path(name)])
    credit, pattern, home = _PUBLIC[name]
    if found := find_files(config, pattern):
        return _read(credit, found, known=True)
    raise InputError(
        f"This scenario needs the {credit}, which is in no corpus folder. "
        f"Get it from {home} and save it as {first_folder(config) / pattern}."
    )


@cache
def builtin_corpus() -> Corpus:
    """Model-written messages, ham first. They show that things run, not how well."""
    ham, spam = write_texts("personal", "ham", 4800), write_texts("personal", "spam", 750)
    labels = _HAM * len(ham) + _SPAM * len(spam)
    return Corpus("built-in model-written corpus", (*ham, *spam), labels, is_builtin=True)


def _stand_in(config: Config, cause: str) -> Corpus:
    notice = (
        f"The SMS Spam Collection was not found and {cause}, so this uses a small built-in "
        "model-written corpus. Its figures say nothing about real messages. For the real one, "
        f"download {COLLECTION.urls[0]} and unzip it into {first_folder(config)}/."
    )
    return replace(builtin_corpus(), notice=notice)


def first_folder(config: Config) -> Path:
    return Path(config.corpus.folders[0]) if config.corpus.folders else cache_folder()


def find_files(config: Config, pattern: str) -> list[Path]:
    for folder in config.corpus.folders or [str(first_folder(config))]:
        if found := sorted(Path(folder).expanduser().glob(pattern)):
            return found
    return []


def _read(
    name: str, paths: Sequence[Path], options: ReadOptions = NO_OVERRIDES, *, known: bool = False
) -> Corpus:
    """How a `known` public file was read is no news to the user."""
    notify = (lambda line: None) if known else note
    files = [read_labelled(path, options, notify=notify) for path in paths]
    texts = tuple(text for file in files for text in file.texts)
    labels = tuple(cast(Label, label) for file in files for label in file.labels)
    return Corpus(name, texts, labels)
