"""Keeps a replay from being measured on a starter that was fitted on its messages."""

import hashlib
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path

from spamloop.atomic import replacing
from spamloop.config import Config
from spamloop.datasets.corpus import COLLECTION
from spamloop.datasets.download import cache_folder
from spamloop.datasets.seen import WRITTEN, seen_by_starter
from spamloop.inert import note
from spamloop.model.starter import PACKAGED
from spamloop.report.notation import listed

# Real traffic shares a few mass mailings with any corpus, and production has that advantage too.
LOG_OVERLAP = 0.05
# Texts of up to this length, such as "Ok no prob", are in any two corpora by chance.
_COMMONPLACE = 20


def fair_start(
    config: Config, texts: Sequence[str], tolerance: float = 0.0, folders: Sequence[Path] = ()
) -> tuple[Config, str | None]:
    """The settings to replay `texts` with, and what the user must be told of the starter.

    A corpus that holds more than the share `tolerance` of the texts is left out. The others are
    looked for in the corpus folders and in `folders`.
    """
    if config.model.kind != "default" or config.model.starter is not True:
        return config, None
    seen, told = _overlap(tuple(texts)), []
    if leaked := [name for name in seen if name != WRITTEN and seen[name] > tolerance * len(texts)]:
        searched = [*(Path(folder).expanduser() for folder in config.corpus.folders), *folders]
        path, used = _refitted(searched, leaked)
        config = config.updated({"model": {"starter": str(path)}})
        seen = {name: count for name, count in seen.items() if name in (WRITTEN, *used)}
        told.append(f"The packaged starter has seen messages of this stream, in {listed(leaked)}.")
        told.append(
            f"This run used one refitted on {listed(['the model-written texts', *used])}."
            if used
            else "Its other corpora are in no corpus folder, so this run used a weaker one, "
            "fitted on the model-written texts alone."
        )
    if count := min(sum(seen.values()), len(texts)):
        harm = ", so the figures flatter it" * (count > LOG_OVERLAP * len(texts))
        told.append(f"The starter was fitted on {count:,} of the {len(texts):,} messages{harm}.")
    return config, " ".join(told) or None


@lru_cache(maxsize=1)  # Every arm asks.
def _overlap(texts: tuple[str, ...]) -> dict[str, int]:
    found = seen_by_starter(text for text in texts if len(text) > _COMMONPLACE)
    return {name: len(rows) for name, rows in found.items()}


def _refitted(folders: Sequence[Path], without: Collection[str]) -> tuple[Path, list[str]]:
    """The file of a starter fitted without those corpora, and the corpora that it did use."""
    from spamloop.datasets.starter import build_starter, find_corpora

    used = find_corpora(folders, without)
    patterns = ("written/*.tsv", COLLECTION.name)  # the other files that the fit reads
    others = [path for folder in folders for one in patterns for path in sorted(folder.glob(one))]
    # The packaged starter changes with every change to the fitting, so it dates the cache.
    inputs = b"".join(path.read_bytes() for path in (PACKAGED, *used.values(), *others))
    path = cache_folder() / f"starter-{hashlib.sha256(inputs).hexdigest()[:16]}.bin"
    if not path.exists():
        note(f"Fitting a starter model without {listed(list(without))}. It is kept for next time.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(build_starter(folders, without))
    return path, list(used)
