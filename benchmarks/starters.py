"""The starter refitted without a corpus, so that it can be measured on that corpus."""

import tempfile
from functools import cache
from pathlib import Path

from benchmarks.corpora import FOLDERS
from spamloop.datasets.starter import CORPORA, build_starter

# Corpora that are left out together. smishx and gateway-phishing draw on the same gateways.
GROUPS = (
    ("ph-inbox",),
    ("thai-gateway",),
    ("ph-2023", "india-2024"),
    ("smishx", "gateway-phishing", "codes"),
    ("chitchat", "xpersona", "tatoeba"),
)
_FOLDER = tempfile.TemporaryDirectory()


@cache
def starter_without(*corpora: str) -> str | bool:
    """A value for `model.starter`."""
    if set(CORPORA).isdisjoint(corpora):
        return True
    path = Path(_FOLDER.name, "+".join(corpora))
    path.write_bytes(build_starter(FOLDERS, corpora))
    return str(path)
