"""`spamloop status`: health at a glance."""

from collections.abc import Iterator
from dataclasses import asdict

from spamloop.cli.options import ConfigFile, Db, Json, open_filter
from spamloop.cli.output import print_json, print_table
from spamloop.records import Status
from spamloop.report.formats import counted, moment, outcome_lines, percent, probability


def status(db: Db = None, config: ConfigFile = None, as_json: Json = False) -> None:
    """Show spam stopped, ham lost and ham late, the queue, the model and any problems.

    Examples:
      spamloop status
      spamloop status --json | jq .problems
    """
    with open_filter(db, config) as spam_filter:
        now = spam_filter.status()
    if as_json:
        print_json(asdict(now))
    else:
        print_table(["", ""], _lines(now))


def _lines(now: Status) -> Iterator[tuple[str, str]]:
    yield from outcome_lines(now.outcomes)
    routes = f"{now.inbox:,} inbox, {now.blocked:,} spam, {now.held:,} held"
    yield "Messages", f"{now.messages:,}; on arrival {routes}"
    if now.shadow:
        yield "Shadow mode", "verdicts are recorded, and everything is delivered"
    if now.shadow or now.shadow_blocked or now.shadow_held:
        yield "Would have been", f"{now.shadow_blocked:,} spam, {now.shadow_held:,} held"
    if now.conflicts:
        yield "Id conflicts", f"{now.conflicts:,} came with the id of another message"
    oldest = f" since {moment(now.oldest_waiting_at)}" if now.oldest_waiting_at else ""
    yield "Queue", f"{now.waiting:,} waiting{oldest}; budget for {int(now.review_credit):,} more"
    if proxy := now.smpp:
        bind = f"{'bound' if proxy.upstream_bound else 'not bound'} to {proxy.upstream}"
        running = f"on {proxy.listen} with {counted(proxy.binds, 'client')}; {bind}"
        yield "SMPP proxy", running if proxy.running else "not running"
        yield "SMPP spool", ", ".join(f"{n:,} {stage}" for stage, n in proxy.spool.items())
    classes = f"{now.ham_labels:,} ham, {now.spam_labels:,} spam"
    yield "Labels", f"{classes}; {counted(now.new_labels, 'change')} since the last retraining"
    if model := now.model:
        made = f"({model.kind}) of {moment(model.created_at)}" if model.version else "(the starter)"
        yield "Model", f"version {model.version} {made}"
        yield "Spam rate", f"{percent(model.spam_rate)} expected by that model"
        band = f"review from {probability(model.low)} to {probability(model.high)}"
        yield "Thresholds", f"spam from {probability(model.block)}; {band}"
    if run := now.last_run:
        yield "Last retraining", f"{run.verdict}, {moment(run.at)}"
    for problem in now.problems or ["none"]:
        yield "Problem" if now.problems else "Problems", problem
