"""`spamloop rules`: what to allow, block or hold whatever the score."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from spamloop.atomic import replacing
from spamloop.cli.call import DRY_RUN, Call
from spamloop.cli.declaring import argument, command, flag, option
from spamloop.cli.output import Table, say
from spamloop.errors import InputError, NoDatabaseError
from spamloop.files.options import Format, ReadOptions
from spamloop.inert import note
from spamloop.plural import counted
from spamloop.report.notation import moment
from spamloop.rule import Action, Condition, Rule

if TYPE_CHECKING:
    from spamloop.filter import Filter

_SHOWN = 100
_AUTHOR = option("NAME", "Who makes the change.", "local")
_ACCOUNT = option("NAME", "Only for this account.")


def _conditions(
    sender: str | None = option("NAME|NUMBER", "Also +1202555* or *@junk.example."),
    domain: str | None = option("HOST", "With subdomains."),
    number: str | None = option("PHONE", "In the text, or as the sender."),
    contains: str | None = option("TEXT", "In any case."),
    account: str | None = _ACCOUNT,
    recipient: str | None = option("PREFIX", "To numbers that start so, as +234."),
) -> dict[str, Any]:
    return dict(locals())


def _terms(
    per_hour: int | None = option("N", "For limit: how many may pass in any hour."),
    expires: str | None = option("WHEN", "A time in UTC, or a while: 30m, 12h, 7d, 2w."),
    note: str | None = option("TEXT", "Why."),
    author: str = _AUTHOR,
) -> dict[str, Any]:
    return dict(locals())


Terms = Annotated[dict[str, Any], _terms]


@command("rules")
def rules(call: Call) -> None:
    """Allow, block, hold or limit messages by sender, domain, number, account or text.

    Rules beat labels and scores. Of several that match, block and limit win, then hold, then
    allow; never_hold cancels every hold. A change applies from the next batch, in every process.

    Examples:
      spamloop rules add block --domain bad.example
      spamloop rules list
      spamloop rules import blocklist.txt
    """
    list_rules(call, search=None, history=False, limit=None)


@command("rules add")
def add(
    call: Call,
    terms: Terms,
    conditions: Annotated[dict[str, Any], _conditions],
    action: str = argument("ACTION", "allow, block, hold, never_hold or limit."),
    replace: bool = flag("--replace", "Change the expiry or limit of a colleague's rule."),
    dry_run: bool = DRY_RUN,
) -> None:
    """Add a rule. It matches a message that meets all the conditions given.

    Examples:
      spamloop rules add block --domain bad.example --expires 30d --note "parcel scam"
      spamloop rules add allow --sender EXBANK --account acme
      spamloop rules add limit --account acme --recipient +234 --per-hour 50
      spamloop rules add hold --contains "gift card" --dry-run
    """
    spam_filter, per_hour = _opened(call, dry_run), terms["per_hour"]
    preview = spam_filter.preview_rule(action, per_hour=per_hour, **conditions)
    if preview.warning:
        note(preview.warning)
    if not dry_run:
        rule = spam_filter.add_rule(action, replace=replace, **terms, **conditions)
        call.answer(rule, rule.as_added(preview.existing))
        return
    for rule in preview.existing:
        note(f"{rule.author} has added that already, as rule {rule.id}, {rule.until()}.")
    tried = dict[str, Any](preview.conditions, id=0, action=action, per_hour=per_hour)
    examples = f", such as {', '.join(preview.examples)}" if preview.examples else ""
    call.answer(
        preview,
        f"It would {Rule(**tried).in_words()}. "
        f"Of the last {counted(preview.messages, 'message')} it matches {preview.matched:,}, "
        f"and would have changed the route of {preview.changed:,}{examples}. Nothing was added.",
    )


@command("rules list")
def list_rules(
    call: Call,
    search: str | None = option("TEXT", "In any field."),
    history: bool = flag("--history", "Also the removed and the expired."),
    limit: int | None = option("N", f"Default: {_SHOWN}, or all as JSON.", min=1),
) -> None:
    """List the rules in force with their hits, newest first.

    `spamloop review list --rule ID` lists a rule's hits.

    Examples:
      spamloop rules list --search bad.example
      spamloop rules list --history --json
    """
    most = limit or _SHOWN
    found = call.filter.rules(limit if call.as_json else most + 1, search=search, history=history)
    rows = (
        (str(r.id), r.in_words(), r.hits, f"{moment(r.created_at)} by {r.author}", _end(r), r.note)
        for r in found[:most]
    )
    table = Table([">id", "rule", ">hits", "added", "ends", "note"], rows)
    call.answer(found, table if found else f"There are no {'such ' * bool(search)}rules.")
    if len(found) > most and not call.as_json:
        note(f"These are the newest {most:,}. For others, use --search or --limit.")


def _end(rule: Rule) -> str:
    if rule.removed_at is not None:
        return f"removed {moment(rule.removed_at)} by {rule.removed_by}"
    return "" if rule.expires is None else moment(rule.expires)


@command("rules remove")
def remove(
    call: Call,
    ids: list[int] | None = argument("[ID]...", "From `rules list`.", None),
    name: str | None = option("NAME", "All that this list brought.", None, "--list"),
    author: str = _AUTHOR,
) -> None:
    """Take rules out of force. They stay in the history.

    Examples:
      spamloop rules remove 12 13
      spamloop rules remove --list blocklist.txt
    """
    if bool(ids) == bool(name):
        raise InputError("Give either the ids of rules or --list NAME.")
    if name:
        count = call.filter.remove_rule_list(name, author)
        call.answer({"removed": count}, f"Removed {counted(count, 'rule')}.")
        return
    removed = call.filter.remove_rules(ids or [], author)
    call.answer(removed, f"Removed {counted(len(removed), 'rule')}.")


@command("rules lists")
def named_lists(call: Call) -> None:
    """Show the imported lists.

    Examples:
      spamloop rules lists
    """
    found = call.filter.rule_lists()
    rows = ((one.name, one.rules, one.hits, moment(one.added_at)) for one in found)
    table = Table(["list", ">rules", ">hits", "last added to"], rows)
    call.answer(found, table if found else "There are no lists.")


@command("rules import")
def import_rules(
    call: Call,
    terms: Terms,
    file: Path = argument("FILE", "Lines, a table, a workbook or JSON; - for stdin."),
    action: Action | None = option("", "What the rules do. Default: block."),
    by: Condition | None = option("", "What the values are. Default: domain."),
    account: str | None = _ACCOUNT,
    name: str | None = option("NAME", "The list's. Default: the file's.", None, "--name"),
    refresh: bool = flag("--refresh", "Also remove what the list no longer has."),
    dry_run: bool = DRY_RUN,
    skip_bad: bool = flag("--skip-bad", "Import the rest if some lines are refused."),
    column: str | None = option("NAME|N", "A table's column with the values."),
    sheet: str | None = option("NAME", "Of a workbook."),
    encoding: str | None = option("NAME", "Such as cp1251."),
    format: Format | None = option("", "Default: as found."),
) -> None:
    """Add a rule for each entry of a list: all of them, or on a bad line none.

    Domains may be written as URLs, or as in a hosts file or an adblock list. On a host that
    strangers share, a URL blocks only its page. Rules that exist already are not added again.

    Examples:
      spamloop rules import blocklist.txt --dry-run
      spamloop rules import feed.csv --name phishing --refresh --expires 7d
      spamloop rules import banks.xlsx --action allow --by sender
    """
    reading = ReadOptions(format, encoding, sheet=sheet, text_column=column)
    terms |= {"action": action, "by": by, "account": account, "name": name, "refresh": refresh}
    done = _opened(call, dry_run).import_rules(
        file, dry_run=dry_run, skip_bad=skip_bad, reading=reading, notify=note, **terms
    )
    for reason in done.passed_over:
        note(f"Passed over {reason}")
    call.answer(done, done.in_words(dry_run))


@command("rules export")
def export(
    call: Call,
    file: Path | None = argument("[FILE]", "Default: stdout. A .json file has all, whole.", None),
    action: Action = option("", "What a plain list's rules do.", "block"),
    by: Condition = option("", "What a plain list's lines are.", "domain"),
    account: str | None = _ACCOUNT,
) -> None:
    """Write the rules in force as a plain list, or whole as JSON, for `import`.

    Examples:
      spamloop rules export > blocklist.txt
      spamloop rules export banks.txt --action allow --by sender
      spamloop rules export rules.json
    """
    from spamloop.rules import lists

    found = call.filter.rules()[::-1]
    if call.as_json or (file and file.suffix.lower() == ".json"):
        chosen, lines = found, json.dumps([*map(asdict, found)], indent=1).splitlines()
    else:
        chosen = lists.fitting(found, action, by, account)
        lines = lists.as_list(chosen, by)
    if file is None or str(file) == "-":
        say(lines)
    else:
        with replacing(file) as draft:
            draft.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    rest = " For the others, use --action, --by or a .json file." * (len(chosen) < len(found))
    note(f"Exported {len(chosen):,} of {counted(len(found), 'rule')}.{rest}")


def _opened(call: Call, dry_run: bool) -> "Filter":
    """A dry run starts no database."""
    try:
        return call.open(create=not dry_run)
    except NoDatabaseError:
        note("There is no database yet, so there are no rules or messages to compare with.")
        return call.open(":memory:")
