"""`spamloop evaluate`: the passport of a classifier."""

import os
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from spamloop.cli.options import ConfigFile, Db, Json, settings
from spamloop.cli.output import print_json, progress
from spamloop.cli.reading import reader_flags
from spamloop.clock import SystemClock
from spamloop.config import ModelKind
from spamloop.errors import InputError
from spamloop.files import Labelled, ReadOptions, read_labelled
from spamloop.inert import note


@reader_flags
def evaluate(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Labelled messages.")],
    model: Annotated[
        ModelKind | None, typer.Option(help="The model to train. Default: that of the settings.")
    ] = None,
    against: Annotated[
        ModelKind | None, typer.Option(help="Compare with this model on the same messages.")
    ] = None,
    split: Annotated[
        Literal["duplicate-free", "random", "30/70"] | None,
        typer.Option(help="Default: duplicate-free. The first two train on 72% of the file."),
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Draw another split.")] = None,
    smoothing: Annotated[
        float | None, typer.Option(metavar="A", help="What naive Bayes adds to each word's count.")
    ] = None,
    prior: Annotated[
        float | None,
        typer.Option(metavar="P", help="The spam rate to assume. Default: that of the training."),
    ] = None,
    active: Annotated[
        bool, typer.Option("--active", help="Test the database's model on the whole file.")
    ] = False,
    abstain_below: Annotated[
        float,
        typer.Option(metavar="P", help="With over two labels, name none that is less likely."),
    ] = 0.7,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="FILE", help="Also write it as HTML, with a threshold lab."),
    ] = None,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
    *,
    reading: ReadOptions,
) -> None:
    """Give a classifier's passport on a labelled file. Nothing is stored.

    Examples:
      spamloop evaluate messages.csv --out passport.html
      spamloop evaluate messages.csv --model eight --against bayes --split random
      spamloop evaluate this-month.csv --active --db spamloop.db --json
    """
    from spamloop.cli.passport_text import print_passport
    from spamloop.evaluate.passport import issue
    from spamloop.evaluate.trial import GroupedTexts, active_trial, fresh_trial
    from spamloop.report.page import save

    if active and (model or split):
        raise InputError(
            "--active tests the stored model on the whole file. Drop --model and --split."
        )
    if not 0 <= abstain_below <= 1:
        raise InputError("--abstain-below is a probability. Give one from 0 to 1.")
    if out and out.resolve() == file.resolve():
        raise InputError("--out would overwrite the messages. Choose another name.")
    chosen = settings(db, config).updated(
        {
            **_given(seed=seed),
            "model": _given(kind=model, smoothing=smoothing, prior=prior),
            "routing": _given(spam_rate=prior),
        }
    )
    if db and not active:
        note("Training a fresh model on this file. To test the database's model, add --active.")

    labelled = read_labelled(file, reading) if active else _read_classes(file, reading)
    with progress("Evaluating"):
        if active:
            trial = active_trial(labelled.texts, labelled.labels, chosen.database, chosen)
        else:
            sample = GroupedTexts.of(labelled.texts, labelled.labels)
            trial = fresh_trial(sample, split or "duplicate-free", chosen)
        name = file.resolve().name
        passport = issue(name, trial, chosen, SystemClock(), against, abstain_below)
        if out:
            from spamloop.evaluate.page import passport_html

            save(out, passport_html(passport, trial))
    if as_json:
        print_json(asdict(passport))
    else:
        print_passport(passport)
    if out:
        note(f"Wrote {out}.")
    elif not as_json:
        note("For the charts and the threshold lab, add --out passport.html.")


def _given(**flags: object) -> dict[str, object]:
    return {name: value for name, value in flags.items() if value is not None}


def _read_classes(file: Path, reading: ReadOptions) -> Labelled:
    """Keep the labels apart if there are really more than two."""
    counts: Counter[str] = Counter()
    if file.is_file() or file.is_dir():  # a pipe cannot be read twice
        quiet = replace(reading, rejects=Path(os.devnull))
        with suppress(InputError):  # the second reading reports it
            counts.update(read_labelled(file, quiet, two_way=False, notify=lambda _: None).labels)
    classes = sum(count > 1 for count in counts.values())
    # The two-way reading rejects a misspelt label, and asks what other names mean.
    two_way = classes <= 2 and not counts.keys() <= {"ham", "spam"}
    return read_labelled(file, reading, two_way=two_way)
