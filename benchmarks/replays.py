"""How soon the lab answers: the default scenario, a real inbox's back-test, and a month's.

Each is the whole command, from the start of Python to the written report. Kernels are compiled
beforehand. A refitted starter is kept for later runs, so the inbox is timed with and without that.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import polars as pl

from benchmarks import contenders
from benchmarks.corpora import CONFIG, FOLDERS, modern_path
from spamloop.datasets.gateway import gateway_log, load_texts

ROOT = Path(__file__).parent.parent
PARTS = ("scenario", "inbox", "month")


def now() -> np.ndarray:
    """The wall clock, and the CPU time of this process and its children, in seconds."""
    return np.array([perf_counter(), sum(os.times()[:4])])


def seconds_of(folder: Path, *words: str, checkout: Path = ROOT, **variables: str) -> np.ndarray:
    environment, start = {**os.environ, "PYTHONPATH": str(checkout.resolve()), **variables}, now()
    command = [sys.executable, "-m", "spamloop", *words, "--out", f"runs/{start[0]}"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return now() - start


def told(seconds: np.ndarray) -> str:
    return "{:.1f} s ({:.1f} s of CPU)".format(*seconds)


def scenario(folder: Path, repeats: int) -> None:
    data, times = contenders.collection(), []
    for _ in range(1 + repeats):
        start = now()
        contenders.train(contenders.PEER, data)
        times.append((now() - start, seconds_of(folder, "simulate")))
    theirs, ours = np.median(times[1:], axis=0)
    print(f"The default scenario takes {told(ours)}, and one fit of the SVM {told(theirs)}.")
    print("That is {:.1f} times as long ({:.1f} by CPU).".format(*ours / theirs))


def inbox(folder: Path, release: Path | None) -> None:
    lines = modern_path("ph-inbox").read_bytes().splitlines(keepends=True)
    (folder / "start.jsonl").write_bytes(b"".join(lines[:150]))
    (folder / "whole.jsonl").write_bytes(b"".join(lines))
    # Each checkout has a cache that starts empty, so that its first run refits the starter.
    caches = {one: str(folder / f"cache-{n}") for n, one in enumerate([ROOT, release]) if one}
    for checkout in caches:
        seconds_of(folder, "backtest", "start.jsonl", checkout=checkout)
    for run in ("first", "second"):
        ours, *others = (
            seconds_of(folder, "backtest", "whole.jsonl", checkout=checkout, XDG_CACHE_HOME=cache)
            for checkout, cache in caches.items()
        )
        print(f"The {run} back-test of ph-inbox takes {told(ours)}.")
        for theirs in others:
            share = "{:.2f} of that ({:.2f} by CPU)".format(*ours / theirs)
            print(f"The release takes {told(theirs)}, so ours is {share}.")


def month(folder: Path, days: int, per_day: int) -> None:
    texts = load_texts(CONFIG)
    for size in ((1, 2_000), (days, per_day)):
        log, _ = gateway_log(texts, 0, *size)
        table = pl.DataFrame(log.messages, infer_schema_length=None).drop("recipient")
        table.with_columns(label=pl.Series(log.labels)).write_csv(folder / "gateway.csv")
        del log, table
        seconds = seconds_of(folder, "backtest", "gateway.csv")[0]
    memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    print(
        f"The back-test of {days} days at {per_day:,} messages a day takes "
        f"{seconds / 60:.1f} minutes, and its largest process {memory:.1f} GB."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", nargs="?", type=Path, help="a checkout of an older release")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--repeats", type=int, default=3, help="of the scenario and the fit")
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--per-day", type=int, default=100_000)
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    with TemporaryDirectory() as scratch:
        # A back-test also looks for corpora in the two folders above its log.
        (folder := Path(scratch, "logs")).mkdir()
        (folder / "config.toml").write_text(f"corpus.folders = {json.dumps(FOLDERS)}")
        if "scenario" in options.only:
            scenario(folder, options.repeats)
        if "inbox" in options.only:
            inbox(folder, options.release)
        if "month" in options.only:
            month(folder, options.days, options.per_day)


if __name__ == "__main__":
    main()
