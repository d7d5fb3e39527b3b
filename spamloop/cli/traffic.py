"""Commands that take messages: `score`, `stream` and `report-spam`."""

import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path

from spamloop import files
from spamloop.cli.call import Call, for_shell, graceful_stop, same_flags
from spamloop.cli.declaring import argument, command, option
from spamloop.cli.message_text import reasons, reasons_as_json
from spamloop.cli.output import progress, say
from spamloop.cli.reading import FileOptions
from spamloop.clock import DAY, HOUR, SystemClock
from spamloop.errors import InputError
from spamloop.inert import clean, note
from spamloop.plural import counted
from spamloop.records import Cause, Decision, Message
from spamloop.report.notation import OLD_LOG, excerpt, probability
from spamloop.stream import wire
from spamloop.text.codes import mask_codes

_MOST_CUTS = 50
_SHOWN = 20
_CONFLICT = "Conflict: another message has the id of the one that is now stored as {!r}."
_REPORT_STATES = {
    "queued": "It waits for review",
    "pending": "It joins the queue when the review budget has room",
    "labelled": "Its campaign has a label already",
}


@command("score")
def score(
    call: Call,
    texts: list[str] | None = argument("[TEXT]...", "Default: each line of standard input.", None),
    sender: str | None = option("NAME", "Who sent them."),
    account: str | None = option("NAME", "Whose they are."),
    recipient: str | None = option("NUMBER", "Who gets them."),
) -> None:
    """Give the route that each text would take, its cause and its reasons. Nothing is stored.

    The route is inbox, spam, or review where a person's look would pay. Without a database, it
    is the starter model's.

    Examples:
      spamloop score "Claim your fr33 prize now" "See you at six"
      spamloop score --json < texts.txt
      spamloop score -- "-50% today only"
    """
    spam_filter, results = call.filter_or_starter(stores=False), []
    for text in map(clean, texts) if texts and texts != ["-"] else _lines():
        why = spam_filter.explain(text, sender, account, recipient)
        if call.as_json:
            cause = why.cause or Cause.of_score(why.p_spam)
            verdict = {"text": text, "route": why.route, "p_spam": why.p_spam, "cause": cause}
            results.append(verdict | {"category": why.category} | reasons_as_json(why))
        else:
            shown = mask_codes(text, why.category)
            say(f"{why.route}  P(spam) {probability(why.p_spam)}  {excerpt(shown)}")
            say(why.cause.detail if why.cause else None, reasons(shown, why))
            print(flush=True)
    call.answer(results)


def _lines() -> Iterator[str]:
    if sys.stdin.isatty():
        note("Type one message on each line. Ctrl-D ends.")
    for batch in files.read_messages("-", files.ReadOptions(format="lines")):
        yield from (message.text for message in batch)


@command("report-spam")
def report_spam(
    call: Call,
    text: str = argument("TEXT", "The forwarded text, or - for standard input."),
    reporter: str | None = option("NUMBER", "Who forwarded it."),
    sender: str | None = option("NAME|NUMBER", "Who sent it to them, if known."),
) -> None:
    """Take a recipient's report of spam, and put its campaign in the review queue.

    A report is not a label, and blocks nothing. Each distinct reporter moves the campaign up.

    Examples:
      spamloop report-spam "Your parcel is held, pay at bad.example" --reporter +447700900555
    """
    if text == "-":
        text = sys.stdin.buffer.read().decode(errors="replace")
    report = call.open().report_spam(text, reporter, sender)
    found = "It matches" if report.matched else "No traffic matches it, so it is kept as"
    people = counted(report.reporters, "reporter")
    call.answer(report, f"{found} {report.id}. {_REPORT_STATES[report.state]}, with {people}.")


@command("stream")
def stream(
    call: Call,
    reading: FileOptions,
    source: str = argument("SOURCE", "A file, a folder, - for stdin, or nats://HOST:PORT."),
    batch_size: int = option("N", "The most messages in one commit.", 2000, min=1),
) -> None:
    """Route messages to inbox, spam or review, and store them.

    When piped, or with --json, it prints one JSON line for each message once that is committed.
    SIGTERM and Ctrl-C finish the messages already read. A database that does not exist is started.

    With a NATS URL it works as one of any number of workers, until stopped: it takes messages from
    the subject spamloop.in, and publishes to spamloop.inbox, .spam, .review and .dead.

    Examples:
      spamloop stream messages.csv
      spamloop stream backup.xml > decisions.jsonl
      tail -f incoming.jsonl | spamloop stream -
      spamloop stream nats://127.0.0.1:4222 --db postgresql://spamloop@127.0.0.1/spamloop
    """
    if source != "-" and "://" not in source and not Path(source).expanduser().exists():
        raise InputError(f"Cannot read {source}: there is no such file. Check the path.")
    with graceful_stop() as stopped:
        spam_filter = call.filter_or_starter(stores=True)
        if "://" in source:
            from spamloop.gateways.nats.worker import Worker
            from spamloop.web.logs import log_to_stderr

            log_to_stderr()
            routes = Worker(spam_filter, source, batch_size, stopped).run()
        else:
            batches = files.read_messages(source, reading, batch_size=batch_size, stopped=stopped)
            readable = sys.stdout.isatty() and not call.as_json
            routes = _route(batches, spam_filter.process, readable=readable, live=source == "-")
        note(
            f"{'Stopped after' if stopped() else 'Routed'} {counted(routes.total(), 'message')}: "
            f"{routes['inbox']:,} to the inbox, {routes['spam']:,} to spam, "
            f"{routes['review']:,} held for review."
        )
        status = spam_filter.status(brief=True) if routes and not stopped() else None
        if status and not status.ham_labels + status.spam_labels:
            command = for_shell(["spamloop", "templates", *same_flags(call.db, call.config)])
            note(f"Nothing has a label yet. `{command}` offers the most useful messages first.")


def _route(
    batches: Iterable[list[Message]],
    process: Callable[[list[Message]], list[Decision]],
    *,
    readable: bool,
    live: bool,
) -> Counter[str]:
    routes: Counter[str] = Counter()
    first: list[tuple[Message, Decision]] = []
    conflicts, not_taken, is_old = 0, Counter[str | None](), False
    # A bar and lines of output cannot share a terminal.
    has_bar = not live and (readable or not sys.stdout.isatty())
    with progress("Routing", shown=has_bar) as update:
        for batch in chain.from_iterable(map(_by_hour, batches)):
            decisions = process(batch)
            routes.update(map(attrgetter("route"), decisions))
            not_taken.update(map(attrgetter("shadow_route"), decisions))
            update(routes.total())
            # A batch is judged by its middle, so that a stray date decides nothing.
            if not is_old and (sent := sorted(one.sent_at for one in batch if one.sent_at)):
                is_old = sent[len(sent) // 2] < SystemClock().now() - DAY
            if ids := [decision.id for decision in decisions if decision.conflict]:
                if not conflicts:
                    note(_CONFLICT.format(ids[0]))
                conflicts += len(ids)
            if not readable:
                print("\n".join(wire.as_json(decisions, brief=True)), flush=True)
            elif live:
                _print_readable(zip(batch, decisions, strict=True))
            else:
                first += zip(batch[: _SHOWN - len(first)], decisions, strict=False)
    _print_readable(first)
    if first and routes.total() > len(first):
        say(f"… and {routes.total() - len(first):,} more. Pipe the output to get them all.")
    if set(not_taken) - {None}:
        note(
            f"Shadow mode delivered {not_taken['spam']:,} that would have been blocked, "
            f"and {not_taken['review']:,} that would have been held."
        )
    if is_old:
        note(OLD_LOG)
    if conflicts:
        note(f"{counted(conflicts, 'id conflict')} in all.")
    return routes


def _by_hour(batch: list[Message]) -> list[list[Message]]:
    """Owners are learnt between batches, so one should not span hours. Cuts are bounded."""
    times = [one.sent_at or 0.0 for one in batch]
    if not (any(times) and times == sorted(times)):
        return [batch]
    step = max(HOUR, (times[-1] - times[0]) / _MOST_CUTS)
    return [list(run) for _, run in groupby(batch, lambda one: (one.sent_at or 0) // step)]


def _print_readable(routed: Iterable[tuple[Message, Decision]]) -> None:
    width = shutil.get_terminal_size().columns
    for message, decision in routed:
        p_spam = probability(decision.p_spam)
        start = f"{decision.route:6}  {p_spam:>6}  {decision.id}  "
        start += f"(would be {decision.shadow_route}) " if decision.shadow_route else ""
        start += f"({decision.cause.kind}) " * (decision.cause.kind != "score")
        start += "(conflict) " * decision.conflict
        text = mask_codes(message.text, decision.category)
        say(start + excerpt(text, max(20, width - len(start) - 2)))
