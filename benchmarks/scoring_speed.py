"""Distinct messages scored per second of CPU, beside fastText and Vowpal Wabbit, on one thread."""

import tempfile
from itertools import islice
from pathlib import Path
from time import process_time

import fasttext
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
        rates = dict.fromkeys(contenders, 0.0)
        for _ in range(ROUNDS):
            for title, work in contenders.items():
                start = process_time()
                work()
                rates[title] = max(rates[title], len(texts) / (process_time() - start))
    own = next(iter(rates.values()))
    rows = [[title, f"{rate:,.0f}", f"{own / rate:.2f} ×"] for title, rate in rates.items()]
    print_table(["Scorer", "Messages/s", "Ours over it"], rows)


if __name__ == "__main__":
    main()
