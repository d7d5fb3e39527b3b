"""What is replayed for one seed: a scenario's stream, a user's log or an assembled gateway."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from spamloop.config import Config
from spamloop.datasets.corpus import Corpus
from spamloop.datasets.gateway import GatewayTexts, gateway_log
from spamloop.files import Log
from spamloop.filter import Filter
from spamloop.records import Label, Message
from spamloop.simulate.replay import PER_HOUR
from spamloop.simulate.scenario import Scenario
from spamloop.simulate.traffic import Traffic, build_traffic
from spamloop.storage import labels, ledger, messages
from spamloop.storage.copy import snapshot

# With fewer labels there are no true figures, and so nothing to compare.
_FEWEST_LABELS = 20
# The reviewer leaves this many messages before the end, so that the user finds a queue to work.
_UNATTENDED = 200


@dataclass(frozen=True, slots=True)
class Plan:
    """`log` is in order of arrival, at `per_hour` if it has no times.

    `reviewer` is laid over one person on weekdays, who is `away` during those positions. `known`
    has further columns for the replay's table. An assembled log has the `originals` that it was
    made from, and `folders` are further places to look for the starter's corpora. `origin` is a
    copy of the database to begin from, whose numbers the log goes on from at `first`.
    """

    source: str
    log: Log
    reviewer: Mapping[str, Any] = field(default_factory=dict)
    per_hour: float = PER_HOUR
    away: Sequence[range] = ()
    known: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    originals: Sequence[str] = ()
    folders: tuple[Path, ...] = ()
    origin: Path | None = None
    first: int = 1
    scenario: Scenario | None = None
    traffic: Traffic | None = None
    notice: str | None = None

    @property
    def is_dated(self) -> bool:
        return any(message.sent_at is not None for message in self.log.messages)

    @property
    def has_truth(self) -> bool:
        labelled = len(self.log.labels) - self.log.labels.count(None)
        return bool(self.scenario) or labelled >= _FEWEST_LABELS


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


def gateway_plan(texts: GatewayTexts, config: Config, **size: int) -> Plan:
    log, imitations = gateway_log(texts, config.seed, **size)
    notice = f"The log was assembled from texts of {', '.join(texts.sources)}."
    known = {"imitation": imitations}
    return Plan("a shared gateway", log, known=known, originals=texts.all(), notice=notice)


def log_plan(
    source: str, log: Log, config: Config, start: str | None, scratch: Path, **options: Any
) -> Plan:
    """`start` is a database to begin from, which is copied into the folder `scratch`."""
    sent, truths = in_time_order(log)
    taken = set[str | None]()
    if start:
        name = snapshot(start, copy := scratch / "start.db")
        with Filter.open(copy, config) as before, before.database.write() as connection:
            labelled = {one.text for one in labels.examples(connection)}
            taken.update(messages.numbers(connection, [one.id for one in sent if one.id]))
            first = ledger.read(connection).messages + 1
            # Savings from earlier traffic would buy reviews that this log has not earned.
            ledger.update(connection, balance=0.0, capacity_at=None)
        numbered = f", so these messages are numbered from {first:,}" * (first > 1)
        notice = f"It began from a copy of {name}{numbered}."
        if known := sum(one.text in labelled for one in sent):
            notice += (
                f" That database has labels for the texts of {known:,} of these messages. "
                "If it learnt them from this log, the figures flatter it."
            )
        options |= {"origin": copy, "first": first, "notice": notice}
    # The filter would answer a known id with its first decision, so such a row gets a new id.
    for row, one in enumerate(sent):
        if one.id and one.id in taken:
            sent[row] = one._replace(id=None)
        taken.add(one.id)
    return Plan(source, Log(sent, truths, log.rejected), **options)


def in_time_order(log: Log) -> tuple[list[Message], list[Label | None]]:
    """Equal times keep the file's order, and a message without one stays by its neighbour."""
    times = pl.Series("at", [message.sent_at for message in log.messages], pl.Float64)
    rows = times.forward_fill().backward_fill().to_frame().with_row_index("row")
    order = rows.sort("at", maintain_order=True)["row"].to_list()
    return [log.messages[row] for row in order], [log.labels[row] for row in order]
