"""Innocent texts from other sources that a model trained on the collection gives p ≥ 0.5."""

from importlib.resources import files
from pathlib import Path

import yaml

from benchmarks.contenders import PEER, collection, print_table, train
from benchmarks.corpora import CONFIG
from spamloop.datasets.corpus import load_second_corpus

NAMES = ("default", PEER)
LATIN = "dutch french german indonesian italian portuguese spanish swedish turkish"
OTHER = "bengali chinese hebrew hindi japanese korean persian russian tamil thai ukrainian urdu"


def model_written(name: str) -> list[str]:
    return (Path(__file__).parent / "texts" / f"{name}.txt").read_text("utf-8").splitlines()


def dialogue(languages: str) -> list[str]:
    """The distinct lines of the ChatterBot corpus (Gunther Cox and contributors)."""
    lines = set()
    for language in languages.split():
        for path in (files("chatterbot_corpus") / "data" / language).iterdir():
            talks = yaml.safe_load(path.read_text("utf-8"))["conversations"]
            lines.update(
                line for talk in talks if isinstance(talk, list) for line in map(str, talk)
            )
    return sorted(lines)


def ham_of(name: str, known: set[str]) -> list[str]:
    corpus = load_second_corpus(CONFIG, name)
    pairs = zip(corpus.texts, corpus.labels, strict=True)
    return sorted({text for text, label in pairs if label == "ham"} - known)


def main() -> None:
    data = collection()
    sources = {
        "Personal messages, English (model-written)": model_written("personal-english"),
        "Personal messages, other scripts (model-written)": model_written("personal-other-scripts"),
        "ChatterBot dialogue, English": dialogue("english"),
        "ChatterBot dialogue, 9 other Latin-script languages": dialogue(LATIN),
        "ChatterBot dialogue, 12 languages in other scripts": dialogue(OTHER),
        "YouTube comments that are not spam": ham_of("youtube", set(data.texts)),
        "Business texts (model-written)": ham_of("business", set(data.texts)),
    }
    scorers = [train(name, data) for name in NAMES]
    rows = []
    for title, texts in sources.items():
        alarms = [int((score(texts) >= 0).sum()) for score in scorers]
        rows.append([title, f"{len(texts):,}", *(f"{n} ({n / len(texts):.2%})" for n in alarms)])
    print_table(["Source", "Texts", *NAMES], rows)


if __name__ == "__main__":
    main()
