"""Finds the labelled messages that training and scenarios draw on."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import cast

import polars as pl

from spamloop.clock import HOUR
from spamloop.config import Config
from spamloop.datasets.download import Download, DownloadError, cache_folder
from spamloop.datasets.writing import write_texts
from spamloop.errors import InputError
from spamloop.files import Log, ReadOptions, read_labelled
from spamloop.files.options import NO_OVERRIDES
from spamloop.inert import note
from spamloop.records import Label, Message

COLLECTION = Download(
    urls=(
        "https://archive.ics.uci.edu/static/public/228/sms+spam+collection.zip",
        "https://archive.ics.uci.edu/ml/machine-learning-databases/00228/smsspamcollection.zip",
    ),
    name="SMSSpamCollection",
    sha256="7d039a24a6083ed9ef0f806ebad56bbb976e3aeb8de05669173bfdc4996c239d",
)
_COLLECTION_NAME = "SMS Spam Collection (Almeida and Gómez Hidalgo, 2011)"
INBOX = Download(
    urls=(
        "https://raw.githubusercontent.com/scottleechua/data/"
        "ad50c348c53f738645f78ee8baa8be5082a1de91/spam-and-marketing-sms/text-messages.csv",
    ),
    name="text-messages.csv",
    sha256="a3724dca065ee8ed23eb18fb6382657e2559f2b0c0364aaf9c14277af1974e32",
)
INBOX_NAME = "Spam and marketing SMS (Scott Lee Chua, 2022–26, CC BY 4.0)"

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
        notice = (
            f"The SMS Spam Collection was not found and {error}, so this uses a small built-in "
            "model-written corpus. Its figures say nothing about real messages. For the real one, "
            f"download {COLLECTION.urls[0]} and unzip it into {_first_folder(config)}/."
        )
        return replace(builtin_corpus(), notice=notice)


def load_second_corpus(config: Config, name: str) -> Corpus:
    """One of `SECOND_CORPORA`, or the labelled file at the path `name`."""
    if name == "business":
        texts = tuple(write_texts("business", "ham", 2000))
        return Corpus("model-written business texts", texts, _HAM * len(texts))
    if name not in _PUBLIC:
        return _read(Path(name).name, [Path(name)])
    credit, pattern, home = _PUBLIC[name]
    if found := find_files(config, pattern):
        return _read(credit, found, known=True)
    raise InputError(
        f"This scenario needs the {credit}, which is in no corpus folder. "
        f"Get it from {home} and save it as {_first_folder(config) / pattern}."
    )


def load_inbox(config: Config) -> Log:
    """From a corpus folder, the cache or its home. Adverts of known businesses are ham."""
    try:
        path = next(filter(INBOX.is_at, find_files(config, INBOX.name)), None) or INBOX.cached()
    except DownloadError as error:
        raise InputError(
            f"The inbox was not found and {error}. "
            f"Save {INBOX.urls[0]} in {_first_folder(config)}/."
        ) from None
    schema = dict.fromkeys(("received", "read", "sender", "category", "text", "spill"), pl.String)
    rows = pl.read_csv(
        path.read_bytes(), has_header=False, skip_rows=1, schema=schema, missing_columns="insert"
    )
    # Two withheld rows have a cell too many.
    shown = rows.filter(pl.coalesce("spill", "text") != "<REDACTED>")
    in_utc = pl.col("received").str.to_datetime("%F %T").dt.epoch("s") - 8.0 * HOUR
    sent = shown.select(pl.col("text").str.strip_chars(), None, "sender", in_utc)
    labels: list[Label | None] = ["spam" if one == "spam" else "ham" for one in shown["category"]]
    return Log([Message(*row) for row in sent.rows()], labels, rejected=0)


@cache
def builtin_corpus() -> Corpus:
    """Model-written messages, ham first. They show that things run, not how well."""
    ham, spam = write_texts("personal", "ham", 4800), write_texts("personal", "spam", 750)
    labels = _HAM * len(ham) + _SPAM * len(spam)
    return Corpus("built-in model-written corpus", (*ham, *spam), labels)


def _first_folder(config: Config) -> Path:
    return Path(config.corpus.folders[0]) if config.corpus.folders else cache_folder()


def find_files(config: Config, pattern: str) -> list[Path]:
    """In the first corpus folder that has any, or else in the first such folder's `modern`."""
    folders = [Path(one).expanduser() for one in config.corpus.folders or [str(cache_folder())]]
    found = (sorted((one / part).glob(pattern)) for part in ("", "modern") for one in folders)
    return next(filter(None, found), [])


def _read(
    name: str, paths: Sequence[Path], options: ReadOptions = NO_OVERRIDES, *, known: bool = False
) -> Corpus:
    """How a `known` public file was read is no news to the user."""
    notify = (lambda line: None) if known else note
    files = [read_labelled(path, options, notify=notify) for path in paths]
    texts = tuple(text for file in files for text in file.texts)
    labels = tuple(cast(Label, label) for file in files for label in file.labels)
    return Corpus(name, texts, labels)
