"""`spamloop rules`: what to allow, block or hold whatever the score."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import chardet
import typer

from spamloop.atomic import replacing
from spamloop.cli.options import LOCAL, ConfigFile, Db, Json, hand_down, open_filter, settings
from spamloop.cli.output import print_json, print_result, print_table, say
from spamloop.clock import SystemClock
from spamloop.errors import InputError
from spamloop.inert import note
from spamloop.report.formats import counted, moment
from spamloop.rule import Action, Condition, Conditions, Rule
from spamloop.rules import lists

app = typer.Typer()

_SHOWN = 100
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
_FAULTS_NAMED = 10

Author = Annotated[str, typer.Option("--author", metavar="NAME", help="Who makes the change.")]
Account = Annotated[str | None, typer.Option(metavar="NAME", help="Only for this customer.")]
Note = Annotated[str | None, typer.Option("--note", metavar="TEXT", help="Why.")]
Expires = Annotated[
    str | None, typer.Option(metavar="WHEN", help="A time in UTC, or a while: 30m, 12h, 7d, 2w.")
]
ListAction = Annotated[Action, typer.Option("--action", help="What a plain list's rules do.")]
By = Annotated[Condition, typer.Option("--by", help="What a plain list's lines are.")]


@app.callback(invoke_without_command=True)
def rules(
    context: typer.Context, db: Db = None, config: ConfigFile = None, as_json: Json = False
) -> None:
    """Allow, block or hold messages by sender, domain, number, account or text.

    Rules beat labels and scores. Of several that match, block wins, then hold, then allow;
    never_hold cancels every hold. A change applies from the next batch, in every process.

    Examples:
      spamloop rules add block --domain bad.example
      spamloop rules list
      spamloop rules import blocklist.txt
    """
    if not hand_down(context):
        list_rules(db=db, config=config, as_json=as_json)


@app.command()
def add(
    action: Annotated[str, typer.Argument(help="allow, block, hold, never_hold or limit.")],
    sender: Annotated[str | None, typer.Option(metavar="NAME|NUMBER", help="From it.")] = None,
    domain: Annotated[str | None, typer.Option(metavar="HOST", help="With subdomains.")] = None,
    number: Annotated[
        str | None, typer.Option(metavar="PHONE", help="In the text, or as the sender.")
    ] = None,
    contains: Annotated[str | None, typer.Option(metavar="TEXT", help="In any case.")] = None,
    account: Account = None,
    recipient: Annotated[
        str | None, typer.Option(metavar="PREFIX", help="To numbers that start so, as +234.")
    ] = None,
    per_hour: Annotated[
        int | None, typer.Option(metavar="N", help="For limit: how many may pass in any hour.")
    ] = None,
    expires: Expires = None,
    why: Note = None,
    author: Author = LOCAL,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say what it would have changed.")
    ] = False,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Add a rule. It matches a message that meets all the conditions given.

    Examples:
      spamloop rules add block --domain bad.example --expires 30d --note "parcel scam"
      spamloop rules add allow --sender EXBANK --account acme
      spamloop rules add limit --account acme --recipient +234 --per-hour 50
      spamloop rules add hold --contains "gift card" --dry-run
    """
    conditions = Conditions(
        sender=sender,
        domain=domain,
        number=number,
        contains=contains,
        account=account,
        recipient=recipient,
    )
    with open_filter(db, config, create=not dry_run) as spam_filter:
        if not dry_run:
            rule = spam_filter.add_rule(
                action, per_hour=per_hour, expires=expires, note=why, author=author, **conditions
            )
            print_result(asdict(rule), f"Rule {rule.id}: {rule.in_words()}.", as_json)
            return
        preview = spam_filter.preview_rule(action, per_hour=per_hour, **conditions)
    examples = f", such as {', '.join(preview.examples)}" if preview.examples else ""
    sentence = (
        f"Of the last {counted(preview.messages, 'message')} it matches {preview.matched:,}, "
        f"and would have changed the route of {preview.changed:,}{examples}. Nothing was added."
    )
    print_result(asdict(preview), sentence, as_json)


@app.command("list")
def list_rules(
    search: Annotated[str | None, typer.Option(metavar="TEXT", help="In any field.")] = None,
    history: Annotated[
        bool, typer.Option("--history", help="Also the removed and the expired.")
    ] = False,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help=f"Default: {_SHOWN}, or all as JSON.")
    ] = None,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """List the rules in force with their hits, newest first.

    Examples:
      spamloop rules list --search bad.example
      spamloop rules list --history --json
    """
    with open_filter(db, config) as spam_filter:
        if as_json:
            print_json(list(map(asdict, spam_filter.rules(limit, search=search, history=history))))
            return
        limit = limit or _SHOWN
        found = spam_filter.rules(limit + 1, search=search, history=history)
    if not found:
        say("There are no such rules." if search else "There are no rules.")
        return
    print_table(
        [">id", "rule", ">hits", "added", "ends", "note"],
        (
            (r.id, r.in_words(), f"{r.hits:,}", _by(r.created_at, r.author), _end(r), r.note or "")
            for r in found[:limit]
        ),
    )
    if len(found) > limit:
        note(f"These are the newest {limit:,}. For others, use --search or --limit.")


@app.command()
def remove(
    ids: Annotated[list[int], typer.Argument(metavar="ID...", help="From `rules list`.")],
    author: Author = LOCAL,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Take rules out of force. They stay in the history.

    Examples:
      spamloop rules remove 12 13
    """
    with open_filter(db, config) as spam_filter:
        removed = spam_filter.remove_rules(ids, author)
    print_result(list(map(asdict, removed)), f"Removed {counted(len(removed), 'rule')}.", as_json)


@app.command("import")
def import_rules(
    file: Annotated[Path, typer.Argument(help="A plain list, - for stdin, or a .json export.")],
    action: ListAction = "block",
    by: By = "domain",
    account: Account = None,
    expires: Expires = None,
    why: Note = None,
    author: Author = LOCAL,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Import the rest if some lines are refused.")
    ] = False,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Add a rule for each line of a list: all of them, or on a bad line none.

    Comments and blank lines are passed over. Domains may be written as in a hosts file, or as
    URLs. Rules that exist already are not added again.

    Examples:
      spamloop rules import blocklist.txt
      spamloop rules import banks.txt --action allow --by sender
      spamloop rules import rules.json
    """
    data = sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()
    text = data.decode(
        chardet.detect(data, include_encodings=_ENCODINGS)["encoding"] or "utf-8", "replace"
    )
    region, now = settings(db, config).region, SystemClock().now()
    if file.suffix.lower() == ".json":
        listed = lists.read_json(text, region, now)
    else:
        shared: dict[str, Any] = {"action": action, "account": account, "expires": expires}
        listed = lists.read_list(text, by, shared | {"note": why}, region, now)
    if listed.faults and not skip_bad:
        raise InputError(
            f"{file}, {listed.faults[0]} Nothing was imported, because of "
            f"{counted(len(listed.faults), 'bad line')}. Mend the file, or give --by or --skip-bad."
        )
    for fault in listed.faults[:_FAULTS_NAMED]:
        note(f"Skipped {fault}")
    with open_filter(db, config, create=True) as spam_filter:
        added = spam_filter.add_rules(listed.rules, author)
    known, skipped = len(listed.rules) - added, len(listed.faults)
    sentence = f"Added {counted(added, 'rule')}; {known:,} known already, {skipped:,} skipped."
    print_result({"added": added, "known": known, "skipped": skipped}, sentence, as_json)


@app.command()
def export(
    file: Annotated[
        Path | None, typer.Argument(help="Default: stdout. A .json file takes every rule whole.")
    ] = None,
    action: ListAction = "block",
    by: By = "domain",
    account: Account = None,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Write the rules in force as a plain list, or whole as JSON, for `import`.

    Examples:
      spamloop rules export > blocklist.txt
      spamloop rules export banks.txt --action allow --by sender
      spamloop rules export rules.json
    """
    with open_filter(db, config) as spam_filter:
        found = spam_filter.rules()[::-1]
    if as_json or (file and file.suffix.lower() == ".json"):
        chosen, lines = found, lists.as_json(found)
    else:
        shape = {by, "account"} if account else {by}
        alike = (rule for rule in found if rule.conditions.keys() == shape)
        chosen = [
            rule for rule in alike if rule.action == action and account in (None, rule.account)
        ]
        lines = lists.as_list(chosen, by)
    if file is None or str(file) == "-":
        for line in lines:
            say(line)
    else:
        with replacing(file) as draft:
            draft.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    rest = (
        " For the others, use --action, --by or a .json file." if len(chosen) < len(found) else ""
    )
    note(f"Exported {len(chosen):,} of {counted(len(found), 'rule')}.{rest}")


def _by(at: float, name: str | None) -> str:
    return f"{moment(at)} by {name}"


def _end(rule: Rule) -> str:
    if rule.removed_at is not None:
        return f"removed {_by(rule.removed_at, rule.removed_by)}"
    return "" if rule.expires is None else moment(rule.expires)
