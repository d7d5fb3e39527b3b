"""`spamloop accounts`: what each customer of a gateway sends."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from spamloop.cli.options import ConfigFile, Db, Json, Since, Until, open_filter, period_of
from spamloop.cli.output import print_json, print_table, say
from spamloop.inert import note
from spamloop.records import Account
from spamloop.report.formats import counted, excerpt, moment

if TYPE_CHECKING:
    from spamloop.monitor.accounts import AccountView

_SHOWN, _DAYS_SHOWN = 20, 14
_COUNTS = "messages", "blocked", "held", "imitations", "codes", "reports", "labels"


def accounts(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Show this account.")] = None,
    search: Annotated[str | None, typer.Option(metavar="TEXT", help="Part of a name.")] = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Default: 20, or with --json all.")
    ] = None,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """List accounts, those that deserve a look first, or show one's traffic, campaigns and rules.

    Blocked and held are routes on arrival.

    Examples:
      spamloop accounts
      spamloop accounts --since 2026-03-01 --search trial
      spamloop accounts acme
    """
    period = period_of(since, until)
    with open_filter(db, config) as spam_filter:
        view = spam_filter.account(name, *period) if name else None
        found = [] if name else spam_filter.accounts(*period, search=search)
    if as_json:
        print_json(asdict(view) if view else list(map(asdict, found[:limit])))
    elif view:
        _print_one(view)
    elif not found:
        note(f"No {'such ' * bool(search)}account has sent a message{' then' * any(period)}.")
    else:
        _print_figures(shown := found[: limit or _SHOWN])
        if rest := len(found) - len(shown):
            note(f"… and {counted(rest, 'more account')}. Use --limit or --search.")


def _print_figures(found: Sequence[Account]) -> None:
    rows = (
        [
            excerpt(one.account, 32),
            *(f"{getattr(one, name):,}" for name in _COUNTS),
            moment(one.first_seen)[:10] + ", flood of codes" * one.flood,
        ]
        for one in found
    )
    print_table(["Account", *(f">{name.capitalize()}" for name in _COUNTS), "First seen"], rows)


def _print_one(view: "AccountView") -> None:
    _print_figures([view.figures])
    say()
    days = (
        [moment(day["at"])[:10], *(f"{day[name]:,}" for name in _COUNTS[:3])]
        for day in view.days[-_DAYS_SHOWN:]
    )
    print_table(["Day", ">Messages", ">Blocked", ">Held"], days)
    if view.campaigns:
        say()
        rows = (
            [f"{one.messages:,}", f"{one.delivered:,}", one.message_id, excerpt(one.name, 160)]
            for one in view.campaigns
        )
        print_table([">Messages", ">Delivered", "Id", "Largest recent campaigns"], rows)
    for rule in view.rules:
        say(f"Rule {rule.id}: {rule.in_words()}; {counted(rule.hits, 'hit')}")
    if view.flood:
        say(view.flood.in_words())
