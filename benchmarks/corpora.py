"""Where the benchmarks find the real corpora, which are never committed."""

import sys
from pathlib import Path

from spamloop.config import Config
from spamloop.datasets.corpus import Corpus, load_collection
from spamloop.files import Log, read_log

_ROOT = Path(__file__).parent.parent
FOLDERS = (str(_ROOT / "data"), str(_ROOT.parent / "shared" / "data"))
CONFIG = Config().updated({"corpus": {"folders": FOLDERS}})


def collection() -> Corpus:
    corpus = load_collection(CONFIG)
    if corpus.notice:
        sys.exit(f"This benchmark needs the real collection. {corpus.notice}")
    return corpus


def modern_path(name: str) -> Path:
    """One of the public corpora of today."""
    paths = [Path(f, part, f"{name}.jsonl") for f in FOLDERS for part in ("modern", "chat")]
    return next(filter(Path.is_file, paths), None) or sys.exit(f"This benchmark needs {paths[0]}.")


def modern(name: str) -> Log:
    return read_log(modern_path(name), notify=lambda _: None)
