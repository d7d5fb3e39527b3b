"""A simulated year: whether the database, the memory and the time to retrain level off.

Every queue item is answered each day, and the model is retrained each week.
"""

import argparse
import resource
import tempfile
from itertools import islice
from pathlib import Path
from random import Random
from statistics import median
from time import process_time

from benchmarks.corpora import collection
from benchmarks.scale import spliced
from spamloop import Filter, Message
from spamloop.clock import ManualClock

DAY = 86_400
WEEKS_SHOWN = (4, 8, 13, 26, 39, 52)
WEEKLY = {"schedule": {"interval_minutes": 7 * 24 * 60, "after_labels": 0}}
LIMITS = {"privacy": {"labelled_days": 30}, "storage": {"keep_days": 30, "keep_versions": 4}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--per-day", type=int, default=500)
    parser.add_argument("--no-limits", action="store_true", help="Keep everything, to compare.")
    options, corpus, clock, rng = parser.parse_args(), collection(), ManualClock(), Random(0)
    settings, traffic = WEEKLY if options.no_limits else WEEKLY | LIMITS, spliced(corpus)
    print("week  messages  labelled texts  file MB  peak memory MB  retraining CPU s")
    with (
        tempfile.TemporaryDirectory() as folder,
        Filter.open(file := Path(folder, "year.db"), settings, clock=clock) as spam_filter,
    ):
        spam_filter.train(*zip(*islice(traffic, 1_000), strict=True))
        retrainings, first_weeks = [], None
        for week in range(1, 53):
            for day in range(7):
                truth, messages = {}, []
                for text, label in islice(traffic, options.per_day):
                    truth[id := f"{rng.getrandbits(128):032x}"] = label
                    sender, recipient = (f"+4477{rng.randrange(10**8):08}" for _ in range(2))
                    messages.append(Message(text, id, sender, recipient=recipient))
                spam_filter.process(messages)
                spam_filter.label_many({item.id: truth[item.id] for item in spam_filter.queue()})
                clock.advance(DAY)
                if day == 6:
                    start = process_time()
                    spam_filter.retrain(force=True)
                    retrainings.append(process_time() - start)
                spam_filter.tick()
            if week == 4:
                first_weeks = spam_filter.estimate()
            if week in WEEKS_SHOWN:
                print(
                    f"{week:4} {spam_filter.status().messages:9,} "
                    f"{len(spam_filter.examples()[0]):15,} {file.stat().st_size / 1e6:8.1f} "
                    f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:15.0f} "
                    f"{median(retrainings[-4:]):17.2f}",
                    flush=True,
                )
        if spam_filter.estimate(1, 28 * options.per_day) != first_weeks:
            raise SystemExit("The estimates for the first four weeks have changed.")
        print("The estimates for the first four weeks are unchanged.")


if __name__ == "__main__":
    main()
