"""The eight-feature model, uncalibrated, beside its published results on one unknown split."""

import numpy as np

from benchmarks.contenders import TRAINING_SIZE, collection, print_table
from spamloop.config import Costs, ModelSettings
from spamloop.evaluate.two_way import OperatingPoint
from spamloop.model.splits import random_split
from spamloop.model.training import textbook

SEEDS = range(50)
PUBLISHED = (0.953, 0.907, 0.980, -4.87, 0.03, 5.94, 2.93, -0.34, 2.90, 5.10, 2.33)


def main() -> None:
    data, runs = collection(), []
    for seed in SEEDS:
        training, test = map(data.rows, random_split(len(data.texts), TRAINING_SIZE, seed))
        model = textbook(ModelSettings(kind="eight"), training.texts, training.is_spam)
        point = OperatingPoint(test.is_spam, model.margins(test.texts) >= 0, Costs())
        rates = {name: getattr(point, name).value for name in ("precision", "recall", "accuracy")}
        runs.append(rates | {f"weight of {n}": w for n, w in model.scorer.named_weights().items()})
    rows = []
    for name, published in zip(runs[0], PUBLISHED, strict=True):
        ours, digits = [run[name] for run in runs], 2 if "weight" in name else 3
        spread = f"{np.mean(ours):.{digits}f} ± {np.std(ours, ddof=1):.{digits}f}"
        rows.append([name, f"{published:.{digits}f}", spread])
    print_table(["Figure", "Published", "Ours"], rows)


if __name__ == "__main__":
    main()
