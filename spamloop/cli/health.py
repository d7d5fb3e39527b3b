"""Commands that tell how things stand: `status`, `accounts`, `report` and `notify`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from spamloop.cli.call import Call, RangeOptions, for_shell, same_flags
from spamloop.cli.declaring import argument, command, option
from spamloop.cli.output import Shown, Table, progress
from spamloop.errors import ConfigError, SpamloopError
from spamloop.inert import note
from spamloop.plural import counted
from spamloop.records import Account, Status
from spamloop.report.notation import (
    OLD_LOG,
    excerpt,
    moment,
    outcome_lines,
    percent,
    probability,
)

if TYPE_CHECKING:
    from spamloop.monitor.accounts import AccountView

_ACCOUNTS_SHOWN, _DAYS_SHOWN = 20, 14
_COUNTS = "messages", "blocked", "held", "imitations", "codes", "reports", "labels"


@command("status")
def status(call: Call) -> None:
    """Show spam stopped, ham lost and ham late, the queue, the model and any problems.

    Examples:
      spamloop status
      spamloop status --json | jq .problems
    """
    now = call.filter.status()
    call.answer(now, Table(["", ""], _status_lines(now)))


def _status_lines(now: Status) -> Iterator[tuple[str, str]]:
    yield from outcome_lines(now.outcomes)
    routes = f"{now.inbox:,} delivered, {now.blocked:,} blocked, {now.held:,} held"
    yield "Messages", f"{now.messages:,}; on arrival {routes}"
    if now.shadow:
        yield "Shadow mode", "decisions are recorded, and everything is delivered"
    if now.shadow or now.shadow_blocked or now.shadow_held:
        yield "Would have been", f"{now.shadow_blocked:,} blocked, {now.shadow_held:,} held"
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
        yield "Thresholds", f"block from {probability(model.block)}; {band}"
    if run := now.last_run:
        yield "Last retraining", f"{run.verdict}, {moment(run.at)}"
    for problem in now.problems or ["none"]:
        yield "Problem" if now.problems else "Problems", problem


@command("accounts")
def accounts(
    call: Call,
    period: RangeOptions,
    name: str | None = argument("[NAME]", "Show this account.", None),
    search: str | None = option("TEXT", "Part of a name."),
    limit: int | None = option("N", "Default: 20, or with --json all.", min=1),
) -> None:
    """List accounts, those that deserve a look first, or show one's traffic, campaigns and rules.

    Blocked and held are routes on arrival.

    Examples:
      spamloop accounts
      spamloop accounts --since 2026-03-01 --search trial
      spamloop accounts acme
    """
    if name:
        view = call.filter.account(name, *period)
        call.answer(view, _account(view))
        return
    found = call.filter.accounts(*period, search=search)
    shown = found[: limit if call.as_json else limit or _ACCOUNTS_SHOWN]
    call.answer(shown, _figures(shown) if shown else None)
    if not (found or call.as_json):
        note(f"No {'such ' * bool(search)}account has sent a message{' then' * any(period)}.")
    elif (rest := len(found) - len(shown)) and not call.as_json:
        note(f"… and {counted(rest, 'more account')}. Use --limit or --search.")


def _figures(found: Sequence[Account]) -> Table:
    rows = (
        [
            excerpt(one.account, 32),
            *(getattr(one, name) for name in _COUNTS),
            moment(one.first_seen)[:10] + ", flood of codes" * one.flood,
        ]
        for one in found
    )
    return Table(["Account", *(f">{name.capitalize()}" for name in _COUNTS), "First seen"], rows)


def _account(view: "AccountView") -> Iterator[Shown]:
    days = (
        [moment(day["at"])[:10], *map(day.get, _COUNTS[:3])] for day in view.days[-_DAYS_SHOWN:]
    )
    yield _figures([view.figures]), "", Table(["Day", ">Messages", ">Blocked", ">Held"], days)
    if view.campaigns:
        rows = (
            [c.messages, c.delivered, c.message_id, excerpt(c.name, 160)] for c in view.campaigns
        )
        yield "", Table([">Messages", ">Delivered", "Id", "Largest recent campaigns"], rows)
    for rule in view.rules:
        yield f"Rule {rule.id}: {rule.in_words()}; {counted(rule.hits, 'hit')}"
    if view.flood:
        yield view.flood.in_words()


@command("report")
def report(
    call: Call,
    period: RangeOptions,
    out: Path | None = option("FILE", "Default: report.html, or with --json no file."),
) -> None:
    """Write the drift report as one HTML file, with summary.json beside it.

    Examples:
      spamloop report
      spamloop report --db runs/default/run.db --out drift.html
      spamloop report --since 2026-03-01 --until 2026-03-08
      spamloop report --json
    """
    from spamloop.report.drift import summary, write_report

    flags = for_shell(same_flags(call.db, call.config))
    if out is None and not call.as_json:
        out = Path("report.html")
    if out and out.is_dir():
        out /= "report.html"
    with progress("Reporting"):
        overview = call.filter.overview(*period)
        beside = write_report(overview, out, flags=flags) if out else None
    figures = summary(overview, flags=flags)
    names = ("What changed", "Since when", "What it cost", "What to do")
    answers = (figures["verdict"][key] for key in ("changed", "since", "cost", "action"))
    rows = [*outcome_lines(overview.outcomes), *zip(names, answers, strict=True)]
    call.answer(figures, figures["verdict"]["headline"] + ".", Table(["", ""], rows))
    if overview.is_old_log and not call.as_json:
        note(OLD_LOG)
    if beside:
        note(f"Wrote {out}, and {beside.name} beside it.")


@command("notify")
def notify(call: Call) -> None:
    """Send a test notice to each of notify.addresses, or of $SPAMLOOP_NOTIFY.

    The scheduler tells them of drift, a rejected or failed retraining and an ageing queue.

    Examples:
      spamloop notify
      SPAMLOOP_NOTIFY=json://localhost:9000/hook spamloop notify
    """
    from spamloop.monitor.notices import send

    if not (addresses := call.settings.notify.addresses):
        raise ConfigError("There is no address. Set notify.addresses or SPAMLOOP_NOTIFY.")
    faults: list[str | None] = []
    for address in addresses:
        try:
            send(address, "spamloop: A test", "Notices from spamloop reach this address.")
            faults.append(None)
        except SpamloopError as error:
            faults.append(str(error))
    lines = (f"Address {number}: {fault or 'Sent.'}" for number, fault in enumerate(faults, 1))
    call.answer([{"sent": not fault, "fault": fault} for fault in faults], lines)
    if any(faults):
        raise SpamloopError("Not every address was reached. Check those named above.")
