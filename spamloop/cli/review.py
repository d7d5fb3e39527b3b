"""`spamloop review` and `templates`: labelling by key, by id and in a spreadsheet."""

import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from spamloop import arguments as check
from spamloop import files
from spamloop.cli import by_key, message_text
from spamloop.cli.call import DRY_RUN, Call, RangeOptions
from spamloop.cli.declaring import argument, command, flag, option
from spamloop.cli.message_text import ListedMessage
from spamloop.cli.output import Table, say
from spamloop.cli.reading import FileOptions
from spamloop.clock import iso
from spamloop.errors import InputError
from spamloop.files.export import Cells, write_csv, write_export
from spamloop.files.names import EXPORT_MARK
from spamloop.filter import Filter
from spamloop.inert import for_terminal, note
from spamloop.plural import counted
from spamloop.records import Category, QueueReason, Scope, Templates
from spamloop.report.notation import excerpt, probability
from spamloop.review.browsing import is_blind, masked
from spamloop.storage import folders, queue
from spamloop.stream.intake import checked_label

_ACCOUNT = option("NAME", "Only exactly this account.")
_IDS = argument("ID...", "Any stored messages.")
_REVIEWER = option("NAME", "Who gives the labels.", "local")
_SCOPE = option("", "What a label reaches. Usually: source.")
_DETAILS = ("sender", "recipient", "account", "sent_at")
_COLUMNS = ("id", "label", "text", "reason", EXPORT_MARK, "count", *_DETAILS)
_STORED_SHOWN = 100
_OFFERS = 5

_Place = Literal["queue", "inbox", "spam", "review", "labelled", "doubted", "all"]


@dataclass
class ListFilters:
    """The messages that `list` shows and `export` writes."""

    place: _Place = option("", "The queue, or messages by where they are now.", "queue", "--in")
    reason: QueueReason | None = option("", "Why it was queued.")
    search: str | None = option("TEXT", "A word, number, sender or id.")
    sort: queue.Order | None = option("", "The queue's order. Default: useful.")
    limit: int | None = option("N", "At most this many.", min=0)
    category: Category | None = option("", "Only this mailbox category.")
    account: str | None = _ACCOUNT

    def find(
        self, spam_filter: Filter, with_scores: bool, rule: int | None = None
    ) -> list[ListedMessage]:
        wanted = {key: getattr(self, key) for key in ("search", "limit", "category", "account")}
        if self.place != "queue":
            if self.reason or self.sort not in (None, "newest"):
                raise InputError("--reason and --sort are for the queue. Drop them or --in.")
            found = spam_filter.messages(self.place, rule=rule, **wanted)
            # To be a rule's hit gives an audit item's route away.
            return [(one, one) for one in found if with_scores or not (rule and is_blind(one))]
        order = self.sort or "useful"
        if (self.reason, order) == ("audit", "p_spam") and not with_scores:
            order = "newest"  # An audit item's place would give its score away.
        items = spam_filter.queue(reason=self.reason, order=order, **wanted)
        with spam_filter.database.read() as connection:
            stored = folders.by_id(connection, [item.id for item in items])
        return [(item, stored[item.id]) for item in items]


@command("review")
def review(call: Call, scope: Scope | None = _SCOPE, reviewer: str = _REVIEWER) -> None:
    """Label the queue, most useful message first, with one key for each.

    The keys are s for spam, h for ham, w for another scope, n or space to skip, u to undo and q
    to quit. Each label is stored at once.

    Examples:
      spamloop review --reviewer night-shift
      spamloop review list --reason uncertain
      spamloop review label m17 ham
    """
    if call.as_json:
        raise InputError("Labelling by key has no JSON. Use `spamloop review list --json`.")
    if not call.filter.status(brief=True).waiting:
        say("Nothing waits for review.")
        return
    labelled = counted(by_key.label_queue(call.filter, reviewer, scope), "message")
    say(f"Labelled {labelled}; {call.filter.status(brief=True).waiting:,} still waiting.")


@command("templates")
def templates(
    call: Call,
    label: bool | None = flag("--label/--list", "Label by key. Default: yes, at a terminal."),
    limit: int = option("N", "How many to list.", 20, min=1),
    account: str | None = _ACCOUNT,
    scope: Scope | None = _SCOPE,
    reviewer: str = _REVIEWER,
) -> None:
    """Label the largest and most doubtful campaigns of your traffic, to start with no labels.

    Says what share of the traffic the labels so far cover. Retrain afterwards.

    Examples:
      spamloop stream log.csv && spamloop templates && spamloop retrain
      spamloop templates --list --limit 50
    """
    if label is None:
        label = sys.stdin.isatty() and sys.stdout.isatty()
    found = call.filter.templates(limit, account=account)
    if not found.messages:
        none = "There is no traffic yet. Run `spamloop stream FILE` first."
        call.answer(found, "That account has no recent traffic." if account else none)
    elif label and found.templates and not call.as_json:
        labelled = by_key.label_campaigns(call.filter, reviewer, scope, account)
        advice = " Run `spamloop retrain` to learn from them." if labelled else ""
        coverage = _coverage(call.filter.templates(0, account=account))
        say(f"Labelled {counted(labelled, 'campaign')}. {coverage}{advice}")
    else:
        rows = (
            (t.count, f"{t.share:.1%}", probability(t.p_spam), t.id, t.sender, excerpt(masked(m)))
            for t, m in ((t, call.filter.message(t.id)) for t in found.templates)
        )
        table = Table([">messages", ">share", ">P(spam)", "id", "sender", "text"], rows)
        call.answer(found, table if found.templates else None, _coverage(found))


def _coverage(found: Templates) -> str:
    return f"Labels cover {found.share:.1%} of the last {counted(found.messages, 'message')}."


@command("review list")
def list_messages(
    call: Call, chosen: ListFilters, rule: int | None = option("ID", "Only its hits.", min=1)
) -> None:
    """List the whole queue, or the newest 100 stored messages.

    Examples:
      spamloop review list --reason uncertain --sort count
      spamloop review list --in spam --search parcel --limit 500
      spamloop review list --in spam --account acme --category code
      spamloop review list --json
    """
    if rule and chosen.place == "queue":
        chosen.place = "all"
    if capped := chosen.limit is None and chosen.place != "queue":
        chosen.limit = _STORED_SHOWN
    found = chosen.find(call.filter, call.as_json, rule)
    if found or call.as_json:
        call.answer([row for row, _ in found], message_text.listing(found, chosen.place == "queue"))
    else:
        narrowed = chosen.reason or chosen.search or chosen.category or chosen.account
        note("Nothing matches." if narrowed or chosen.place != "queue" else "The queue is empty.")
    if capped and len(found) == _STORED_SHOWN:
        note(f"These are the newest {_STORED_SHOWN}. --limit shows more.")


@command("review show")
def show(call: Call, id: str = argument("ID", "Any stored message.")) -> None:
    """Show one message, its campaign, its timeline and the active model's reasons.

    Examples:
      spamloop review show m17
    """
    message, why = call.filter.message(id), None
    if message.text is not None:
        why = call.filter.explain(message.text, message.sender, message.account)
    if not call.as_json:
        say(message_text.details(call.filter, message, why))
        return
    more = {name: getattr(call.filter, name)(id) for name in ("history", "timeline", "campaign")}
    call.answer(asdict(message) | (message_text.reasons_as_json(why) if why else {}) | more)


@command("review label")
def label(
    call: Call,
    ids: list[str] = _IDS,
    label: str = argument("LABEL", "ham or spam."),
    scope: Scope | None = _SCOPE,
    campaign: bool = flag("--campaign", "As --scope campaign."),
    dry_run: bool = DRY_RUN,
    reviewer: str = _REVIEWER,
) -> None:
    """Label messages, queued or not, and with them the stored and future ones in their scope.

    Examples:
      spamloop review label m17 ham
      spamloop review label m18 m19 spam --reviewer night-shift
      spamloop review label m17 spam --scope campaign --dry-run
    """
    if campaign and scope not in (None, "campaign"):
        raise InputError(f"--campaign contradicts --scope {scope}. Give one of them.")
    name, scope = checked_label(label), "campaign" if campaign else scope
    labels = dict.fromkeys(ids, name)
    preview = call.filter.labeller.preview(labels, check.name(reviewer), scope)
    effect = f"For the {preview.scope}, that {preview.in_words()}."
    if dry_run:
        call.answer(preview, f"Nothing is labelled yet. {effect}")
        return
    call.filter.label_many(labels, reviewer, scope=scope)
    for id in [] if call.as_json or scope else ids[:_OFFERS]:
        if rest := call.filter.previews.rest_of_campaign(id, name, reviewer):
            effect += f" With --campaign, the label on {id} {rest.words}."
            break
    done = f"Labelled {counted(len(labels), 'message')} {name}. {effect}"
    call.answer([{"id": id, "label": name} for id in labels], done)


@command("review category")
def category(
    call: Call,
    ids: list[str] = _IDS,
    name: Category = argument("CATEGORY", "personal, code, transaction or promotion."),
    reviewer: str = _REVIEWER,
) -> None:
    """Correct the mailbox category of messages. Retraining learns from it; no route changes.

    Examples:
      spamloop review category m17 m18 promotion
    """
    call.filter.set_categories(given := dict.fromkeys(ids, name), reviewer)
    done = f"Filed {counted(len(given), 'message')} under {name}."
    call.answer([{"id": id, "category": name} for id in given], done)


@command("review undo")
def undo(
    call: Call,
    id: str | None = argument("[ID]", "Default: the reviewer's latest.", None),
    reviewer: str | None = option("NAME", "Take back only a label of this reviewer."),
) -> None:
    """Take back a message's latest label, or the reviewer's, and what it moved.

    Examples:
      spamloop review undo
      spamloop review undo m17
    """
    message = call.filter.message(call.filter.undo(id, reviewer))
    now = f"is {message.label} again" if message.label else "has no label now"
    call.answer({"id": message.id, "label": message.label}, f"Undone: {message.id} {now}.")


@command("review retract")
def retract(
    call: Call,
    period: RangeOptions,
    reviewer: str | None = option("NAME", "Whose. Training files are by 'import'."),
) -> None:
    """Take back all labels of a reviewer, a period or both.

    Examples:
      spamloop review retract --reviewer night-shift
      spamloop review retract --since 2026-03-01 --until 2026-03-02T12:00
    """
    count = call.filter.retract(reviewer, *period)
    advice = " Run `spamloop retrain` to unlearn them." if count else ""
    call.answer({"retracted": count}, f"Retracted {counted(count, 'label')}.{advice}")


@command("review export")
def export(
    call: Call,
    chosen: ListFilters,
    file: Path | None = argument("[FILE]", ".csv, .xlsx, .jsonl or .json. Default: stdout.", None),
    force: bool = flag("--force", "Replace the file."),
) -> None:
    """Write the queue out, to be labelled in a spreadsheet.

    A spreadsheet has one-time codes masked. JSON has the stored texts.

    Examples:
      spamloop review export queue.xlsx
      spamloop review export labelled.jsonl --in labelled
    """
    if file and not force and file.is_file() and file.stat().st_size:
        raise InputError(f"{file} exists, and may hold labels. Choose a new name, or give --force.")
    for_programs = file.suffix.lower() in (".json", ".jsonl", ".ndjson") if file else call.as_json
    found = chosen.find(call.filter, with_scores=False)
    rows = [_cells(row, for_programs) for row in found if row[1].text is not None]
    if file and str(file) != "-":
        write_export(file, _COLUMNS, rows)
        call.answer(
            {"file": str(file), "rows": len(rows)},
            f"Wrote {counted(len(rows), 'message')} to {file}. "
            "Fill in its label column, then give it to `spamloop review import`.",
        )
    elif call.as_json:
        call.answer([dict(zip(_COLUMNS, row, strict=True)) for row in rows])
    else:
        if sys.stdout.isatty():
            rows = [[for_terminal(c) if isinstance(c, str) else c for c in row] for row in rows]
        write_csv(sys.stdout, _COLUMNS, rows)


def _cells(row: ListedMessage, for_programs: bool) -> Cells:
    found, stored = row
    text = stored.text if for_programs else masked(stored)
    label = stored.label if found is stored else None
    p_spam = None if is_blind(found) or found.p_spam is None else round(found.p_spam, 4)
    sent_at = None if stored.sent_at is None else iso(stored.sent_at)
    parties = stored.sender, stored.recipient, stored.account
    return found.id, label, text, found.reason, p_spam, found.count, *parties, sent_at


@command("review import")
def import_labels(
    call: Call,
    reading: FileOptions,
    file: Path = argument("FILE", "With id, label and text columns."),
    scope: Scope | None = _SCOPE,
    dry_run: bool = DRY_RUN,
    reviewer: str = _REVIEWER,
    force: bool = flag("--force", "Also overrule the labels of other reviewers."),
) -> None:
    """Take the labels of an export that was filled in.

    Rows left blank are skipped. So is a row that contradicts another reviewer's label, which may
    be newer than the file. If an id is unknown, no label is stored.

    Examples:
      spamloop review import queue.xlsx --reviewer night-shift
    """
    labeller, reviewer = call.filter.labeller, check.name(reviewer)
    found = files.read_labelled(file, reading, exported=True)
    labels: dict[str, str] = {}
    for id, label in zip(found.ids or [None] * len(found.labels), found.labels, strict=True):
        if id is None:
            raise InputError(
                f"{file} has labels without an id. Give --id-column, or for messages that "
                "are not stored yet use `spamloop train`."
            )
        if labels.setdefault(id, label) != label:
            raise InputError(f"{file} labels the id {id!r} both ham and spam. Keep one row.")
    as_of = None if force else labeller.last_event()
    new = {id: label for id, label in labels.items() if call.filter.message(id).label != label}
    kept = {
        id: theirs
        for id, theirs in ((id, labeller.current(id)) for id in new if not force)
        if theirs and theirs.reviewer != reviewer and theirs.label != new[id]
    }
    free = {id: label for id, label in new.items() if id not in kept}
    preview = labeller.preview(free, reviewer, scope)
    if not dry_run:
        kept |= labeller.give(free, reviewer, scope, as_of).conflicts
    for id, theirs in kept.items():
        note(f"Skipped {id}: {theirs.reviewer} has labelled it {theirs.label}. See --force.")
    if dry_run:
        call.answer(preview, f"Nothing is labelled yet. The import {preview.in_words()}.")
        return
    counts = {"labelled": len(new) - len(kept), "unchanged": len(labels) - len(new)}
    counts |= {"skipped": found.unlabelled + len(kept), "rejected": found.rejected}
    sentence = ", ".join(f"{n:,} {what}" for what, n in counts.items())
    call.answer(counts, f"{sentence}. That {preview.in_words()}.")
