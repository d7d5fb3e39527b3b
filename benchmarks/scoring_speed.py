"""Distinct messages scored a second, beside fastText and Vowpal Wabbit, which use one thread."""

import tempfile
from itertools import islice
from pathlib import Path
from time import perf_counter, process_time

import fasttext
import numpy as np
import vowpalwabbit

from benchmarks import corpora
from benchmarks.contenders import collection, print_table
from benchmarks.scale import spliced
from spamloop import Filter

MESSAGES = 100_000
ROUNDS = 5


def write_lines(path: Path, labels: list[str], texts: list[str]) -> str:
    """Both peers read a label and words; ":" and "|" are syntax to Vowpal Wabbit."""
    plain = (text.replace(":", " ").replace("|", " ") for text in texts)
    path.write_text("".join(f"{a} {b}\n" for a, b in zip(labels, plain, strict=True)), "utf-8")
    return str(path)


def run_vowpal_wabbit(*arguments: str) -> None:
    vowpalwabbit.Workspace(arg_list=["--quiet", *arguments]).finish()


def main() -> None:
    data = collection()
    labels = ["spam" if spam else "ham" for spam in data.is_spam]
    stream = islice(spliced(corpora.collection()), 2 * MESSAGES)
    texts = list(dict.fromkeys(text for text, _ in stream))[:MESSAGES]
    with tempfile.TemporaryDirectory() as name, Filter.open(Path(name) / "speed.db") as ours:
        folder = Path(name)
        ours.train(data.texts, labels)
        examples = write_lines(folder / "ft", [f"__label__{x}" for x in labels], data.texts)
        # With fewer than 11 threads its training can end in NaN. It always predicts on one.
        words = fasttext.train_supervised(examples, thread=12, verbose=0)
        signs = ["1 |" if spam else "-1 |" for spam in data.is_spam]
        model, examples = str(folder / "model"), write_lines(folder / "vw", signs, data.texts)
        run_vowpal_wabbit("-d", examples, "-f", model, "--loss_function", "logistic")
        scoring = ("-t", "-i", model, "-d", write_lines(folder / "in", ["|"] * len(texts), texts))
        contenders = {
            "`Filter.probabilities`": lambda: ours.probabilities(texts),
            "fastText, words, from a list": lambda: words.predict(texts),
            "Vowpal Wabbit, own file, writing its scores": lambda: run_vowpal_wabbit(
                *scoring, "-p", str(folder / "out")
            ),
            "Vowpal Wabbit, own file, discarding its scores": lambda: run_vowpal_wabbit(*scoring),
        }
        times = {title: [] for title in contenders}
        for _ in range(ROUNDS):
            for title, work in contenders.items():
                wall, cpu = perf_counter(), process_time()
                work()
                times[title].append((perf_counter() - wall, process_time() - cpu))
    medians = {title: np.median(own, axis=0) for title, own in times.items()}
    own = next(iter(medians.values()))
    rows = [
        [title, f"{len(texts) / its[0]:,.0f}", *(f"{ratio:.2f}" for ratio in its / own)]
        for title, its in medians.items()
    ]
    print_table(["Scorer", "Messages a second", "Ours over it", "By CPU time"], rows)


if __name__ == "__main__":
    main()
