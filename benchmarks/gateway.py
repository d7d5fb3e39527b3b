"""Four days of a shared gateway, with default settings and a starter new to its texts."""

import argparse
from pathlib import Path

import polars as pl

from benchmarks.corpora import CONFIG
from spamloop.config import read_toml
from spamloop.datasets.gateway import load_texts
from spamloop.report.notation import duration, percent
from spamloop.simulate.arms import Arm
from spamloop.simulate.plan import gateway_plan
from spamloop.simulate.run import job_of, play
from spamloop.simulate.scoring import outcomes_of

REVIEWERS = {"forty": Arm(), "none": Arm(changes={"reviewer.per_day": 0})}
HEADINGS = (
    *("Reviewer", "Labels", "Spam stopped", "Imitations stopped", "Other scams stopped"),
    *("Ham lost", "Ham late", "Ham that waited", "Median wait", "95th percentile"),
)


def cells(table: pl.DataFrame, seeds: int) -> list[str]:
    """The seeds' messages are pooled."""
    whole = outcomes_of(table)
    stopped = [outcomes_of(table.filter(imitation=kind)).spam_stopped for kind in (True, False)]
    shares = whole.spam_stopped, *stopped, whole.ham_lost, whole.ham_late
    return [
        f"{table['answer'].count() / seeds:.0f}",
        *map(percent, (*shares, whole.ham_waited / whole.ham)),
        *map(duration, (whole.median_wait, whole.p95_wait)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reviewers", nargs="+", choices=REVIEWERS, default=list(REVIEWERS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0, help="tune on 1000 and above")
    parser.add_argument("--days", type=int, default=4)
    parser.add_argument("--per-day", type=int, default=10_000)
    parser.add_argument("--config", type=Path, help="settings to lay over the defaults")
    parser.add_argument("--out", type=Path, help="a Parquet file for the table of all messages")
    options = parser.parse_args()
    texts = load_texts(CONFIG)
    config = CONFIG.updated(read_toml(options.config) if options.config else {})
    size = {"days": options.days, "per_day": options.per_day}
    print(f"From {', '.join(texts.sources)}.\n")
    print(f"| {' | '.join(HEADINGS)} |\n" + "|---" * len(HEADINGS) + "|")
    tables = []
    for name in options.reviewers:
        for seed in range(options.first_seed, options.first_seed + options.seeds):
            seeded = config.updated({"seed": seed})
            job = job_of(gateway_plan(texts, seeded, **size), seeded, REVIEWERS[name])
            with play(job) as (_, table):
                tables.append(table.with_columns(reviewer=pl.lit(name), seed=seed))
        row = cells(pl.concat(tables[-options.seeds :]), options.seeds)
        print(f"| {name} | {' | '.join(row)} |", flush=True)
    if options.out:
        pl.concat(tables).write_parquet(options.out)


if __name__ == "__main__":
    main()
