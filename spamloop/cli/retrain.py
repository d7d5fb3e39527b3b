"""`spamloop retrain`: once, or whenever it is due."""

import logging
import time
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from spamloop.cli.options import ConfigFile, Db, Json, open_filter
from spamloop.cli.output import print_json, progress, say
from spamloop.cli.stopping import graceful_stop
from spamloop.errors import InputError, TrainingError
from spamloop.inert import note

if TYPE_CHECKING:
    from spamloop.filter import Filter


def retrain(
    schedule: Annotated[
        bool, typer.Option("--schedule", help="Keep running, and retrain whenever it is due.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Confirm labels that keep a new model waiting.")
    ] = False,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Fold the current labels into a new model, recalibrate it and set its thresholds.

    It replaces the active model, unless one person's labels would turn much of the traffic.

    Examples:
      spamloop retrain
      spamloop retrain --schedule --config config.toml
    """
    if schedule and force:
        raise InputError("--force is for one retraining. Drop it or --schedule.")
    with open_filter(db, config) as spam_filter:
        if schedule:
            _keep_schedule(spam_filter)
            return
        with progress("Retraining"):
            result = spam_filter.retrain(force=force)
        refused = not result.promoted and spam_filter.runs(1)[0].verdict == "refused"
    if as_json:
        print_json(asdict(result))
    if refused:
        raise TrainingError(result.reason)
    if not as_json:
        say(f"Version {result.version or 0} {'is now' if result.promoted else 'stays'} active.")
        say(result.reason)


def _keep_schedule(spam_filter: "Filter") -> None:
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("spamloop").setLevel(logging.INFO)
    plan = spam_filter.config.schedule
    when = f"at {plan.cron!r} UTC" if plan.cron else f"every {plan.interval_minutes:g} minutes"
    labels = f", after {plan.after_labels:,} new labels" if plan.after_labels else ""
    with graceful_stop() as stopped, spam_filter.scheduler():
        note(f"Retraining {when}{labels} and on a drift alarm. Ctrl-C stops.")
        while not stopped():
            time.sleep(0.1)
