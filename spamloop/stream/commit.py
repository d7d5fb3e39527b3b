"""Stores a decided batch with its queue items, holds and totals."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spamloop.arrays import Bools, Integers
from spamloop.campaigns.known import Findings, Placed
from spamloop.config import Config
from spamloop.records import Flag
from spamloop.storage import holds, ledger, messages, queue, rules
from spamloop.storage.causes import DECOY, IMITATION, SCORE, SUSPECT
from spamloop.storage.database import Connection
from spamloop.storage.messages import INBOX, REVIEW, SPAM
from spamloop.stream.decide import Routes, longest_wait
from spamloop.stream.intake import is_empty
from spamloop.stream.rules import Matched
from spamloop.stream.score import Scored
from spamloop.stream.select import Selection


@dataclass(frozen=True, slots=True)
class Decided:
    scored: Scored
    placed: Placed
    findings: Findings
    routes: Routes
    matched: Matched

    def causes(self, held: Bools) -> dict[str, Sequence[Any]]:
        """As they are stored. A suspect for which there was no room went by its score."""
        routes = self.routes
        by_score = ~held & ((routes.cause == SUSPECT) | ((routes.cause == DECOY) & ~routes.blocked))
        return {
            "cause": np.where(by_score, SCORE, routes.cause).tolist(),
            "cause_id": (routes.cause_id * ~by_score).tolist(),
            "cause_count": (self.findings.cause_count * (routes.cause == IMITATION)).tolist(),
        }


def commit(
    connection: Connection,
    decided: Decided,
    ids: Sequence[str],
    selection: Selection,
    totals: ledger.Ledger,
    config: Config,
    now: float,
) -> Mapping[str, Sequence[Any]]:
    """Returns the stored columns."""
    scored, placed, routes = decided.scored, decided.placed, decided.routes
    shadow, follows = config.routing.shadow, routes.follows
    route = np.where(selection.held, REVIEW, routes.blocked)
    waits = selection.held & (not shadow)
    until = (now + longest_wait(scored.p_routed, routes, config)) * waits
    flags = scored.flags | follows * int(Flag.FOLLOWED_LABEL) | shadow * int(Flag.SHADOW)
    flags |= routes.falls_to_spam * int(Flag.FALLS_TO_SPAM) | placed.new * int(Flag.NEW_WORDING)
    batch, routed = scored.read.batch, route.tolist()
    columns: dict[str, Sequence[Any]] = {
        "seq": selection.seq.tolist(),
        "id": ids,
        "text": batch.texts,
        "p_spam": scored.p_spam.tolist(),
        "route": routed,
        "folder": [INBOX] * len(ids) if shadow else routed,
        "flags": flags.tolist(),
        "campaign": placed.campaigns.tolist(),
        "source": placed.sources.tolist(),
        "contacts": placed.origins.contacts,
        "category": scored.categories.tolist(),
        **decided.causes(selection.held),
        "label_event": (routes.cause_id * follows).tolist(),
        "held_until": until.tolist(),
    }
    optional: dict[str, Sequence[Any] | None] = {
        "sender": batch.senders,
        "sent_at": batch.sent_at,
        "account": batch.accounts,
        "recipient": batch.recipients,
        "signals": scored.signals,
    }
    columns |= {name: each for name, each in optional.items() if each and not is_empty(each)}
    messages.add(connection, columns, now, scored.model.version)
    if selection.item.any():
        _add_reviews(connection, placed, selection, config, now)
    rows = np.flatnonzero(waits)
    takes_room = zip(rows.tolist(), (~routes.must_hold[rows]).tolist(), strict=True)
    holds.add(
        connection,
        {
            "seq": selection.seq[rows].tolist(),
            "until": until[rows].tolist(),
            "account": [batch.accounts[row] if counts else None for row, counts in takes_room],
            "loss": selection.expected_loss[rows].tolist(),
        },
    )
    rules.add_hits(connection, decided.matched.hits, int(selection.seq[0]))
    rules.add_passed(connection, decided.matched.passed, now)
    _add_totals(connection, route, totals, shadow)
    return columns | {"model_version": [scored.model.version] * len(ids)}


def _add_reviews(
    connection: Connection, placed: Placed, selection: Selection, config: Config, now: float
) -> None:
    seq, item, asked = selection.seq, selection.item, selection.asked
    leads = item == seq
    # An audit item's place in the queue must not give its score away.
    priority = np.where(asked, config.costs.review + selection.expected_loss, 0.0)
    queue.add_items(
        connection,
        {
            "seq": seq[leads].tolist(),
            "campaign": placed.campaigns[leads].tolist(),
            "reason": np.where(asked[leads], "uncertain", "audit").tolist(),
            "priority": priority[leads].tolist(),
        },
        now,
    )
    chosen = selection.chance > 0
    columns = {"seq": seq, "item": item, "chance": selection.chance}
    queue.add_selections(
        connection, {name: each[chosen].tolist() for name, each in columns.items()}
    )
    copies = (item > 0) & ~leads
    queue.add_copies(connection, Counter(item[copies].tolist()))
    expected_loss: dict[int, float] = defaultdict(float)
    for row in np.flatnonzero(copies & asked):
        expected_loss[int(item[row])] += float(selection.expected_loss[row])
    queue.add_expected_loss(connection, expected_loss)


def _add_totals(
    connection: Connection, route: Integers, totals: ledger.Ledger, shadow: bool
) -> None:
    counts = np.bincount(route, minlength=3).tolist()
    totals.messages += len(route)
    if shadow:
        totals.shadow_blocked += counts[SPAM]
        totals.shadow_held += counts[REVIEW]
    else:
        totals.blocked += counts[SPAM]
        totals.held += counts[REVIEW]
    ledger.update(connection, **vars(totals))
