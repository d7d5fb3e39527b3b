"""What is replayed for one seed: a scenario's stream, a user's log or an assembled gateway."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from spamloop.config import Config, validate
from spamloop.datasets.corpus import Corpus
from spamloop.datasets.gateway import Texts, gateway_log
from spamloop.files import Log
from spamloop.filter import Filter
from spamloop.records import Label, Message
from spamloop.simulate.replay import PER_HOUR
from spamloop.simulate.reviewer import ReviewerSettings, one_person
from spamloop.simulate.scenario import Scenario
from spamloop.simulate.traffic import Traffic, build_traffic
from spamloop.storage import messages
from spamloop.storage.database import Database
from spamloop.storage.snapshot import snapshot

# With fewer labels there are no true figures, and so nothing to compare.
FEWEST_LABELS = 20
# The reviewer leaves this many messages before the end, so that the user finds a queue to work.
_UNATTENDED = 200


@dataclass(frozen=True, slots=True)
class Origin:
    """The database that a back-test begins from, and its `copy`. `known` counts the log's
    messages whose text it has a label for."""

    name: str
    copy: Path
    messages: int
    known: int


@dataclass(frozen=True, slots=True)
class Plan:
    """`log` is in order of arrival, at `per_hour` if it has no times.

    `reviewer` is laid over one person on weekdays, who is `away` during those positions. `known`
    has further columns for the replay's table. An assembled log has the `originals` that it was
    made from, and `folders` are further places to look for the starter's corpora.
    """

    source: str
    log: Log
    reviewer: Mapping[str, Any] = field(default_factory=dict)
    per_hour: float = PER_HOUR
    away: Sequence[range] = ()
    known: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    originals: Sequence[str] = ()
    folders: tuple[Path, ...] = ()
    origin: Origin | None = None
    scenario: Scenario | None = None
    traffic: Traffic | None = None
    notice: str | None = None

    @property
    def is_dated(self) -> bool:
        return any(message.sent_at is not None for message in self.log.messages)

    @property
    def has_truth(self) -> bool:
        labels = len(self.log.labels) - self.log.labels.count(None)
        return bool(self.scenario) or labels >= FEWEST_LABELS

    @property
    def first(self) -> int:
        """The number of the log's first message: they go on from the database's own."""
        return self.origin.messages + 1 if self.origin else 1

    def reviewer_for(self, config: Config, changes: Mapping[str, Any]) -> ReviewerSettings:
        values = {**one_person(config).model_dump(), **self.reviewer, **changes}
        return validate(ReviewerSettings, values, "reviewer")


def scenario_plan(scenario: Scenario, corpus: Corpus, config: Config) -> Plan:
    traffic = build_traffic(scenario, corpus, config, config.seed)
    stream = traffic.stream
    away = [range(len(stream) - min(_UNATTENDED, len(stream) // 5), len(stream))]
    for phase in scenario.phases:
        if phase.reviewer_absent:
            rows = [row for row, one in enumerate(stream) if one.phase == phase.name]
            away.append(range(rows[0], rows[-1] + 1))
    sent = [
        Message(one.text, f"m{number}", one.sender, account=one.account)
        for number, one in enumerate(stream, 1)
    ]
    columns = "phase", "first_seen", "attacked"
    return Plan(
        "; ".join(traffic.sources),
        Log(sent, [one.truth for one in stream], rejected=0),
        scenario.reviewer.model_dump(),
        scenario.messages_per_hour,
        away,
        known={name: [getattr(one, name) for one in stream] for name in columns},
        originals=traffic.originals,
        scenario=scenario,
        traffic=traffic,
        notice=corpus.notice,
    )


def gateway_plan(texts: Texts, config: Config, **size: int) -> Plan:
    log, imitations = gateway_log(texts, config.seed, **size)
    notice = f"The log was assembled from texts of {', '.join(texts.sources)}."
    known = {"imitation": imitations}
    return Plan("a shared gateway", log, known=known, originals=texts.all(), notice=notice)


def log_plan(
    source: str, log: Log, config: Config, start: str | None, scratch: Path, **options: Any
) -> Plan:
    """`start` is a database to begin from, which is copied into the folder `scratch`."""
    sent, truths = in_time_order(log)
    origin, taken = None, set[str]()
    if start:
        name = snapshot(start, copy := scratch / "start.db")
        with Filter.open(copy, config) as before:
            labelled, count = set(before.examples()[0]), before.status().messages
        origin = Origin(name, copy, count, sum(one.text in labelled for one in sent))
        with closing(Database(copy)) as database, database.read() as connection:
            taken = set(messages.numbers(connection, [one.id for one in sent if one.id]))
    log = Log(list(_with_new_ids(sent, taken)), truths, log.rejected)
    return Plan(source, log, origin=origin, **options)


def in_time_order(log: Log) -> tuple[list[Message], list[Label | None]]:
    """Equal times keep the file's order, and a message without one stays by its neighbour."""
    times = pl.Series("at", [message.sent_at for message in log.messages], pl.Float64)
    rows = times.forward_fill().backward_fill().to_frame().with_row_index("row")
    order = rows.sort("at", maintain_order=True)["row"].to_list()
    return [log.messages[row] for row in order], [log.labels[row] for row in order]


def _with_new_ids(sent: Sequence[Message], taken: set[str]) -> Iterator[Message]:
    """The filter would answer a known id with its first decision, so such a row gets a new id."""
    for message in sent:
        if message.id in taken:
            yield message._replace(id=None)
            continue
        if message.id:
            taken.add(message.id)
        yield message
