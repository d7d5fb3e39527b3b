"""What each part of the learner buys: the loop with one part taken away at a time.

A cell of the streams is the spam blocked in the second half, then the ham blocked. The last two
columns are after `train` on the collection: F1 and recall under evasion on its other rows, and the
spam and ham of today that are blocked.
"""

import argparse
from random import Random
from unittest.mock import patch

import numpy as np
from sklearn.metrics import f1_score

from benchmarks import streams
from benchmarks.contenders import TRAINING_SIZE, collection
from benchmarks.corpora import modern
from benchmarks.starters import starter_without
from spamloop import Filter
from spamloop.model import parameters
from spamloop.model.splits import duplicate_free_split
from spamloop.retrain import candidate
from spamloop.simulate.attacks import ATTACKS


def in_every_stage(**changes: object) -> dict[str, object]:
    stages = "OLDER", "RECENT", "RECENT_AFTER_OLDER"
    return {name: getattr(parameters, name)._replace(**changes) for name in stages}


WITHOUT = {
    "nothing": {},
    "anchors": in_every_stage(anchor_weight=0.0) | {"OLDER_ANCHOR_WEIGHT": 0, "TRAFFIC_WEIGHT": 0},
    "unlabelled directions": in_every_stage(directions=0.0),
    "margins": in_every_stage(margins=(0.0, 0.0)),
    "harder copies": in_every_stage(copies=0.0),
    "less weight for ham": {"HAM_SHARE": 1.0},
    "calibration": {"ON_TRAFFIC": (1e-6, 1e-6)},
    "the cap on ham at risk": {"MOST_HAM_RISK": 20.0},
}


def after_train(seed: int) -> list[float]:
    data, today, rng = collection(), modern("ph-inbox"), Random(seed)
    training, test = map(data.rows, duplicate_free_split(data.groups, TRAINING_SIZE, seed))
    ham, spam = test.only(spam=False), test.only(spam=True)
    with Filter.open("sqlite://", {"model": {"starter": starter_without("ph-inbox")}}) as f:
        f.train(training.texts, np.where(training.is_spam, "spam", "ham").tolist())
        limit = np.quantile(f.probabilities(ham), 0.997, method="higher")
        attacked = [attack(text, rng, ham) for attack in ATTACKS.values() for text in spam]
        blocked = f.probabilities([one.text for one in today.messages]) >= f.thresholds()[1]
        return [
            f1_score(test.is_spam, f.probabilities(test.texts) > 0.5),
            np.mean(f.probabilities(attacked) > limit),
            *(blocked[np.array(today.labels) == label].mean() for label in ("spam", "ham")),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("streams", nargs="*", default=["thai-gateway", "youtube"])
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    seeds = range(options.seeds)
    print(f"| Without | {' | '.join(options.streams)} | `train`: F1, evasion | `train`: ph-inbox |")
    print("|---" * (len(options.streams) + 3) + "|")
    for part, changes in WITHOUT.items():
        cells = []
        candidate._kept.clear()
        with patch.dict(vars(parameters), changes):
            for stream in map(streams.STREAMS.get, options.streams):
                starter = starter_without(stream.corpus)
                runs = [streams.run(stream, starter, "loop", seed) for seed in seeds]
                cells.append("{0:.0%}, {2:.2%}".format(*np.mean(runs, axis=0)))
            trained = np.mean([after_train(seed) for seed in seeds], axis=0)
        cells.append("{:.3f}, {:.3f} | {:.0%}, {:.1%}".format(*trained))
        print(f"| {part} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
