"""Where the benchmarks find the real corpora, which are never committed."""

import sys
from pathlib import Path

from spamloop.config import Config
from spamloop.datasets.corpus import Corpus, load_collection

_ROOT = Path(__file__).parent.parent
FOLDERS = (str(_ROOT / "data"), str(_ROOT.parent / "shared" / "data"))
CONFIG = Config().updated({"corpus": {"folders": FOLDERS}})


def collection() -> Corpus:
    corpus = load_collection(CONFIG)
    if corpus.is_builtin:
        sys.exit(f"This benchmark needs the real collection. {corpus.notice}")
    return corpus
