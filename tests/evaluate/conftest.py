from random import Random

import pytest

from spamloop.datasets.corpus import builtin_corpus


@pytest.fixture(scope="session")
def labelled_file(tmp_path_factory):
    """Model-written messages with some wrong labels, so that there are mistakes to show."""
    corpus, random = builtin_corpus(), Random(0)
    rows = random.sample(list(zip(corpus.labels, corpus.texts, strict=True)), 600)
    rows = [(label if random.random() > 0.06 else "spam", text) for label, text in rows]
    path = tmp_path_factory.mktemp("evaluate") / "messages.tsv"
    path.write_text("".join(f"{label}\t{text}\n" for label, text in rows), encoding="utf-8")
    return path
