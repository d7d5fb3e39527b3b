"""`spamloop rules`: what to allow, block or hold whatever the score."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spamloop.atomic import replacing
from spamloop.cli.options import LOCAL, ConfigFile, Db, Json, hand_down, open_filter, settings
from spamloop.cli.output import print_json, print_result, print_table, say
from spamloop.errors import InputError, NoDatabaseError
from spamloop.files.options import Format, ReadOptions
from spamloop.inert import note
from spamloop.report.formats import counted, moment
from spamloop.rule import Action, Condition, Conditions, Rule, in_words

if TYPE_CHECKING:
    from spamloop.filter import Filter

app = typer.Typer()

_SHOWN = 100

Author = Annotated[str, typer.Option("--author", metavar="NAME", help="Who makes the change.")]
Account = Annotated[str | None, typer.Option(metavar="NAME", help="Only for this customer.")]
Note = Annotated[str | None, typer.Option("--note", metavar="TEXT", help="Why.")]
Expires = Annotated[
    str | None, typer.Option(metavar="WHEN", help="A time in UTC, or a while: 30m, 12h, 7d, 2w.")
]
PerHour = Annotated[
    int | None, typer.Option(metavar="N", help="For limit: how many may pass in any hour.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say what it would change.")]


@app.callback(invoke_without_command=True)
def rules(
    context: typer.Context, db: Db = None, config: ConfigFile = None, as_json: Json = False
) -> None:
    """Allow, block, hold or limit messages by sender, domain, number, account or text.

    Rules beat labels and scores. Of several that match, block and limit win, then hold, then
    allow; never_hold cancels every hold. A change applies from the next batch, in every process.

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
    sender: Annotated[
        str | None, typer.Option(metavar="NAME|NUMBER", help="Also +1202555* or *@junk.example.")
    ] = None,
    domain: Annotated[str | None, typer.Option(metavar="HOST", help="With subdomains.")] = None,
    number: Annotated[
        str | None, typer.Option(metavar="PHONE", help="In the text, or as the sender.")
    ] = None,
    contains: Annotated[str | None, typer.Option(metavar="TEXT", help="In any case.")] = None,
    account: Account = None,
    recipient: Annotated[
        str | None, typer.Option(metavar="PREFIX", help="To numbers that start so, as +234.")
    ] = None,
    per_hour: PerHour = None,
    expires: Expires = None,
    why: Note = None,
    author: Author = LOCAL,
    replace: Annotated[
        bool, typer.Option("--replace", help="Change the expiry or limit of a colleague's rule.")
    ] = False,
    dry_run: DryRun = False,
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
    with _opened(db, config, dry_run) as spam_filter:
        preview = spam_filter.preview_rule(action, per_hour=per_hour, **conditions)
        if preview.warning:
            note(preview.warning)
        if not dry_run:
            rule = spam_filter.add_rule(
                action,
                per_hour=per_hour,
                expires=expires,
                note=why,
                author=author,
                replace=replace,
                **conditions,
            )
            print_result(asdict(rule), rule.as_added(preview.existing), as_json)
            return
    for rule in preview.existing:
        note(f"{rule.author} has added that already, as rule {rule.id}, {rule.until()}.")
    examples = f", such as {', '.join(preview.examples)}" if preview.examples else ""
    sentence = (
        f"It would {in_words(action, preview.conditions, per_hour)}. "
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

    `spamloop review list --rule ID` lists a rule's hits.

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
    ids: Annotated[
        list[int] | None, typer.Argument(metavar="[ID]...", help="From `rules list`.")
    ] = None,
    name: Annotated[
        str | None, typer.Option("--list", metavar="NAME", help="All that this list brought.")
    ] = None,
    author: Author = LOCAL,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Take rules out of force. They stay in the history.

    Examples:
      spamloop rules remove 12 13
      spamloop rules remove --list blocklist.txt
    """
    if bool(ids) == bool(name):
        raise InputError("Give either the ids of rules or --list NAME.")
    with open_filter(db, config) as spam_filter:
        if name:
            count = spam_filter.remove_rule_list(name, author)
            print_result({"removed": count}, f"Removed {counted(count, 'rule')}.", as_json)
            return
        removed = spam_filter.remove_rules(ids or [], author)
    print_result(list(map(asdict, removed)), f"Removed {counted(len(removed), 'rule')}.", as_json)


@app.command("lists")
def named_lists(db: Db = None, config: ConfigFile = None, as_json: Json = False) -> None:
    """Show the imported lists.

    Examples:
      spamloop rules lists
    """
    with open_filter(db, config) as spam_filter:
        found = spam_filter.rule_lists()
    if as_json or not found:
        print_result(list(map(asdict, found)), "There are no lists.", as_json)
        return
    rows = ((one.name, f"{one.rules:,}", f"{one.hits:,}", moment(one.added_at)) for one in found)
    print_table(["list", ">rules", ">hits", "last added to"], rows)


@app.command("import")
def import_rules(
    file: Annotated[Path, typer.Argument(help="Lines, a table, a workbook or JSON; - for stdin.")],
    action: Annotated[
        Action | None, typer.Option(help="What the rules do. Default: block.")
    ] = None,
    by: Annotated[
        Condition | None, typer.Option(help="What the values are. Default: domain.")
    ] = None,
    account: Account = None,
    per_hour: PerHour = None,
    expires: Expires = None,
    why: Note = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The list's. Default: the file's.")
    ] = None,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Also remove what the list no longer has.")
    ] = False,
    dry_run: DryRun = False,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Import the rest if some lines are refused.")
    ] = False,
    column: Annotated[
        str | None, typer.Option(metavar="NAME|N", help="A table's column with the values.")
    ] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="Of a workbook.")] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="Such as cp1251.")] = None,
    kind: Annotated[Format | None, typer.Option("--format", help="Default: as found.")] = None,
    author: Author = LOCAL,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Add a rule for each entry of a list: all of them, or on a bad line none.

    Domains may be written as URLs, or as in a hosts file or an adblock list. On a host that
    strangers share, a URL blocks only its page. Rules that exist already are not added again.

    Examples:
      spamloop rules import blocklist.txt --dry-run
      spamloop rules import feed.csv --name phishing --refresh --expires 7d
      spamloop rules import banks.xlsx --action allow --by sender
    """
    with _opened(db, config, dry_run) as spam_filter:
        done = spam_filter.import_rules(
            file,
            author,
            action=action,
            by=by,
            account=account,
            per_hour=per_hour,
            expires=expires,
            note=why,
            name=name,
            refresh=refresh,
            dry_run=dry_run,
            skip_bad=skip_bad,
            reading=ReadOptions(kind, encoding, sheet=sheet, text_column=column),
            notify=note,
        )
    for reason in done.passed_over:
        note(f"Passed over {reason}")
    print_result(asdict(done), done.in_words(dry_run), as_json)


@app.command()
def export(
    file: Annotated[
        Path | None, typer.Argument(help="Default: stdout. A .json file takes every rule whole.")
    ] = None,
    action: Annotated[Action, typer.Option(help="What a plain list's rules do.")] = "block",
    by: Annotated[Condition, typer.Option(help="What a plain list's lines are.")] = "domain",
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
    from spamloop.rules import lists

    with open_filter(db, config) as spam_filter:
        found = spam_filter.rules()[::-1]
    if as_json or (file and file.suffix.lower() == ".json"):
        chosen, lines = found, lists.as_json(found)
    else:
        chosen = lists.fitting(found, action, by, account)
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


def _opened(db: str | None, config: Path | None, dry_run: bool) -> "Filter":
    """A dry run starts no database."""
    from spamloop.filter import Filter

    try:
        return open_filter(db, config, create=not dry_run)
    except NoDatabaseError:
        note("There is no database yet, so there are no rules or messages to compare with.")
        return Filter.open(":memory:", settings(db, config))


def _by(at: float, name: str | None) -> str:
    return f"{moment(at)} by {name}"


def _end(rule: Rule) -> str:
    if rule.removed_at is not None:
        return f"removed {_by(rule.removed_at, rule.removed_by)}"
    return "" if rule.expires is None else moment(rule.expires)
