"""`spamloop stream`: route and store messages as they come."""

import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from typing import Annotated

import typer

from spamloop.cli.options import ConfigFile, Db, Json, for_shell, open_or_start, same_flags
from spamloop.cli.output import progress, say
from spamloop.cli.reading import reader_flags
from spamloop.cli.stopping import graceful_stop
from spamloop.clock import DAY, HOUR, SystemClock
from spamloop.errors import InputError
from spamloop.files import ReadOptions, read_messages
from spamloop.inert import note
from spamloop.records import Decision, Message
from spamloop.report.formats import OLD_LOG, counted, excerpt, probability
from spamloop.stream import wire
from spamloop.text.codes import mask_codes

_MOST_CUTS = 50
_SHOWN = 20
_CONFLICT = "Conflict: another message has the id of the one that is now stored as {!r}."


@reader_flags
def stream(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE", help="A file, a folder, - for standard input, or nats://HOST:PORT."
        ),
    ],
    batch_size: Annotated[
        int, typer.Option(metavar="N", min=1, help="The most messages in one commit.")
    ] = 2000,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
    *,
    reading: ReadOptions,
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
    with graceful_stop() as stopped, open_or_start(db, config, stores=True) as spam_filter:
        spam_filter.thresholds()  # with no model, fail before taking anything from a pipe
        if "://" in source:
            from spamloop.gateways.nats.worker import Worker
            from spamloop.web.logs import log_to_stderr

            log_to_stderr()
            routes = Worker(spam_filter, source, batch_size, stopped).run()
        else:
            batches = read_messages(source, reading, batch_size=batch_size, stopped=stopped)
            readable = sys.stdout.isatty() and not as_json
            routes = _route(batches, spam_filter.process, readable=readable, live=source == "-")
        note(
            f"{'Stopped after' if stopped() else 'Routed'} {counted(routes.total(), 'message')}: "
            f"{routes['inbox']:,} to the inbox, {routes['spam']:,} to spam, "
            f"{routes['review']:,} held for review."
        )
        status = spam_filter.status(brief=True) if routes and not stopped() else None
        if status and not status.ham_labels + status.spam_labels:
            command = for_shell(["spamloop", "templates", *same_flags(db, config)])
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
                _print_json_lines(decisions)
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


def _print_json_lines(decisions: list[Decision]) -> None:
    sys.stdout.write("\n".join([*wire.as_json(decisions, brief=True), ""]))
    sys.stdout.flush()


def _print_readable(routed: Iterable[tuple[Message, Decision]]) -> None:
    width = shutil.get_terminal_size().columns
    for message, decision in routed:
        p_spam = probability(decision.p_spam)
        start = f"{decision.route:6}  {p_spam:>6}  {decision.id}  "
        start += f"(would be {decision.shadow_route}) " if decision.shadow_route else ""
        start += f"({decision.cause.kind}) " * (decision.cause.kind != "score")
        start += "(conflict) " * decision.conflict
        text = mask_codes(message.text, decision.category == "code")
        say(start + excerpt(text, max(20, width - len(start) - 2)))
