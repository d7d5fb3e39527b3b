"""Commands that make models and choose among them: `train`, `retrain` and `models`."""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from spamloop.cli.call import Call, graceful_stop
from spamloop.cli.declaring import argument, command, flag, option
from spamloop.cli.output import Shown, Table, progress
from spamloop.cli.reading import FileOptions
from spamloop.errors import InputError, TrainingError
from spamloop.inert import note
from spamloop.plural import counted
from spamloop.report.notation import moment, percent, probability

_LAST = 2**31 - 1


@command("train")
def train(
    call: Call,
    reading: FileOptions,
    file: Path | None = argument("[FILE]", "Or a folder or -. Default: the SMS collection.", None),
    reviewer: str = option("NAME", "Whose labels these are, to retract them by.", "import"),
) -> None:
    """Store labelled messages, train on all stored labels and activate the model.

    Storing the same file twice stores it once. `spamloop review retract --reviewer NAME`
    takes an import back.

    Examples:
      spamloop train
      spamloop train messages.csv --db mine.db
      spamloop train vendor.jsonl --reviewer vendor-march
      spamloop train tickets.xlsx --text-column Body --label-map junk=spam,ok=ham
    """
    from spamloop.datasets.corpus import load_collection

    corpus = load_collection(call.settings, file, reading)
    if corpus.notice:
        note(corpus.notice)
    with progress("Training"):
        result = call.open().train(corpus.texts, corpus.labels, reviewer)
    counts = Counter(corpus.labels)
    call.answer(
        {"corpus": corpus.name, "rows": counts.total(), "class_counts": counts} | asdict(result),
        f"Stored {counted(counts.total(), 'message')} from {corpus.name}: "
        f"{counts['ham']:,} ham, {counts['spam']:,} spam.",
        f"Model version {result.version} is active.",
    )


@command("retrain")
def retrain(
    call: Call,
    schedule: bool = flag("--schedule", "Keep running, and retrain whenever it is due."),
    force: bool = flag("--force", "Confirm labels that keep a new model waiting."),
) -> None:
    """Fold the current labels into a new model, recalibrate it and set its thresholds.

    It replaces the active model, unless one person's labels would turn much of the traffic.

    Examples:
      spamloop retrain
      spamloop retrain --schedule --config config.toml
    """
    if schedule and force:
        raise InputError("--force is for one retraining. Drop it or --schedule.")
    if schedule:
        _keep_schedule(call)
        return
    with progress("Retraining"):
        result = call.filter.retrain(force=force)
    if not result.promoted and call.filter.runs(1)[0].verdict == "refused":
        call.answer(result)
        raise TrainingError(result.reason)
    active = f"Version {result.version or 0} {'is now' if result.promoted else 'stays'} active."
    call.answer(result, active, result.reason)


def _keep_schedule(call: Call) -> None:
    plan = call.filter.config.schedule
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("spamloop").setLevel(logging.INFO)
    when = f"at {plan.cron!r} UTC" if plan.cron else f"every {plan.interval_minutes:g} minutes"
    labels = f", after {plan.after_labels:,} new labels" if plan.after_labels else ""
    with graceful_stop() as stopped, call.filter.scheduler():
        note(f"Retraining {when}{labels} and on a drift alarm. Ctrl-C stops.")
        while not stopped():
            time.sleep(0.1)


@command("models")
@command("models list")
def list_versions(call: Call) -> None:
    """List the model's versions, oldest first.

    Examples:
      spamloop models
      spamloop models list --json
    """
    if not (versions := call.filter.models()):
        starter = "The starter is active, as version 0. Retraining on labels makes version 1."
        none = "There is no model yet. Run `spamloop train`."
        call.answer([], starter if call.filter.status(brief=True).model else none)
        return
    rows = (
        (
            f"{'active ' * m.active}{'pinned ' * m.pinned}{'dropped ' * (not m.kept)}{m.version}",
            *(moment(m.created_at)[:16], m.kind, m.labels, percent(m.spam_rate)),
            *(probability(m.block), f"{probability(m.low)}–{probability(m.high)}"),
        )
        for m in versions
    )
    columns = [">version", "made", "kind", ">labels", ">spam", ">block", "review"]
    call.answer(versions, Table(columns, rows))


@command("models runs")
def runs(call: Call, limit: int = option("N", "How many to show.", 20, min=0)) -> None:
    """List retrainings with their verdicts, newest first.

    Examples:
      spamloop models runs --limit 5
    """
    found = call.filter.runs(limit)
    rows = ((moment(r.at), r.trigger, r.verdict, str(r.version or ""), r.reason) for r in found)
    call.answer(found, Table(["when", "trigger", "verdict", ">version", "reason"], rows))


@command("models rollback")
def rollback(
    call: Call,
    version: int | None = argument("[VERSION]", "0 is the starter.", None, min=0, max=_LAST),
) -> None:
    """Activate a version, by default the one active before. Running scorers pick it up.

    No message moves. The labels that came after it do not train, until `spamloop models restore`.

    Examples:
      spamloop models rollback
      spamloop models rollback 3
    """
    active, counts = call.filter.rollback(version), call.filter.labels_set_aside()
    call.answer({"version": active}, f"Version {active} is now active.", _set_aside(counts))
    if call.as_json and (total := sum(counts.values())):
        note(f"Set aside: {counted(total, 'label')}. See `spamloop models set-aside`.")


@command("models set-aside")
def list_set_aside(call: Call) -> None:
    """Count the labels that rollbacks have set aside, by reviewer.

    Examples:
      spamloop models set-aside
    """
    counts = call.filter.labels_set_aside()
    call.answer(counts, _set_aside(counts) if counts else "No labels are set aside.")


def _set_aside(counts: dict[str, int]) -> Iterator[Shown]:
    if counts:
        total = counted(sum(counts.values()), "label")
        yield f"Set aside: {total}. They do not train the model, but still decide their copies."
        yield Table(["reviewer", ">labels"], counts.items())
        yield "To bring back the good ones, run `spamloop models restore --reviewer NAME`."


@command("models restore")
def restore(call: Call, reviewer: str = option("NAME", "Whose labels.", ...)) -> None:
    """Bring back a reviewer's labels that a rollback set aside.

    Examples:
      spamloop models restore --reviewer day-shift
    """
    count = call.filter.restore_labels(reviewer)
    done = f"Restored {counted(count, 'label')}. Run `spamloop retrain` to learn from them."
    call.answer({"restored": count}, done)


@command("models pin")
def pin(
    call: Call,
    version: int = argument("VERSION", "From `models list`.", min=1, max=_LAST),
    remove: bool = flag("--remove", "Take the pin off."),
) -> None:
    """Keep a version's weights however old it gets, so that you can roll back to it.

    Examples:
      spamloop models pin 3
      spamloop models pin 3 --remove
    """
    call.filter.pin(version, not remove)
    done = f"Version {version} is {'no longer ' * remove}pinned."
    call.answer({"version": version, "pinned": not remove}, done)
