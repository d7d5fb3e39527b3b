"""`spamloop evaluate`: the passport of a classifier."""

import os
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from spamloop.cli.call import Call, given
from spamloop.cli.declaring import argument, command, flag, option
from spamloop.cli.output import progress
from spamloop.cli.passport_text import passport_text
from spamloop.cli.reading import FileOptions
from spamloop.config import ModelKind
from spamloop.errors import InputError
from spamloop.evaluate.passport import Passport
from spamloop.evaluate.trial import GroupedTexts, Split, active_trial, fresh_trial
from spamloop.files import Labelled, ReadOptions, read_labelled
from spamloop.inert import note


@command("evaluate")
def evaluate(
    call: Call,
    reading: FileOptions,
    file: Path = argument("FILE", "Labelled messages."),
    model: ModelKind | None = option("", "The model to train. Default: that of the settings."),
    against: ModelKind | None = option("", "Compare with this model on the same messages."),
    split: Split | None = option("", "Default: duplicate-free. The first two train on 72%."),
    seed: int | None = option("N", "Draw another split."),
    smoothing: float | None = option("A", "What naive Bayes adds to each word's count."),
    prior: float | None = option("P", "The spam rate to assume. Default: that of the training."),
    active: bool = flag("--active", "Test the database's model on the whole file."),
    abstain_below: float = option("P", "Of over two labels, name none that is less likely.", 0.7),
    out: Path | None = option("FILE", "Also write it as HTML, with a threshold lab."),
) -> None:
    """Give a classifier's passport on a labelled file. Nothing is stored.

    Examples:
      spamloop evaluate messages.csv --out passport.html
      spamloop evaluate messages.csv --model eight --against bayes --split random
      spamloop evaluate this-month.csv --active --db spamloop.db --json
    """
    if active and (model or split):
        raise InputError(
            "--active tests the stored model on the whole file. Drop --model and --split."
        )
    if not 0 <= abstain_below <= 1:
        raise InputError("--abstain-below is a probability. Give one from 0 to 1.")
    if out and out.resolve() == file.resolve():
        raise InputError("--out would overwrite the messages. Choose another name.")
    of_model = given(kind=model, smoothing=smoothing, prior=prior)
    chosen = call.settings.updated(given(seed=seed, model=of_model, routing=given(spam_rate=prior)))
    if call.db and not active:
        note("Training a fresh model on this file. To test the database's model, add --active.")

    labelled = read_labelled(file, reading) if active else _read_classes(file, reading)
    with progress("Evaluating"):
        if active:
            trial = active_trial(labelled.texts, labelled.labels, chosen)
        else:
            sample = GroupedTexts.of(labelled.texts, labelled.labels)
            trial = fresh_trial(sample, split or "duplicate-free", chosen)
        passport = Passport(file.resolve().name, trial, chosen, against, abstain_below)
        if out:
            from spamloop.evaluate.page import passport_html
            from spamloop.report.page import save

            save(out, passport_html(passport, trial))
    call.answer(passport, passport_text(passport))
    if out:
        note(f"Wrote {out}.")
    elif not call.as_json:
        note("For the charts and the threshold lab, add --out passport.html.")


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
