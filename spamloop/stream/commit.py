"""Stage 6: stores a decided batch with its queue items and totals."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spamloop.config import Config
from spamloop.model.version import Model
from spamloop.records import Cause, Flag
from spamloop.storage import causes, ledger, messages, queue, rules
from spamloop.storage.database import Connection
from spamloop.storage.messages import REVIEW, SPAM
from spamloop.stream.intake import is_empty
from spamloop.stream.policy import Integers, Routes
from spamloop.stream.read import ReadBatch
from spamloop.stream.score import Scores
from spamloop.stream.select import Selection


@dataclass(frozen=True, slots=True)
class Decided:
    """A batch after the policy. `followed` is the labelled message that each follows, or 0."""

    model: Model
    read: ReadBatch
    scores: Scores
    routes: Routes
    followed: Integers
    rule_hits: Mapping[int, int]


def commit(
    connection: Connection,
    decided: Decided,
    ids: Sequence[str],
    selection: Selection,
    totals: ledger.Ledger,
    config: Config,
    now: float,
) -> tuple[Mapping[str, Sequence[Any]], Mapping[causes.Key, Cause]]:
    """Returns what `messages.as_decisions` needs."""
    route = np.where(selection.held, REVIEW, decided.routes.blocked)
    columns = _message_columns(decided, ids, route, selection, config.routing.shadow)
    messages.add(connection, columns, now, decided.model.version)
    _add_reviews(connection, decided.routes, selection, config, now)
    rules.add_hits(connection, decided.rule_hits)
    _add_totals(connection, route, totals, config.routing.shadow)
    keys = zip(columns["cause"], columns["cause_id"], strict=True) if "cause_id" in columns else ()
    columns["model_version"] = [decided.model.version] * len(ids)
    return columns, causes.describe(connection, keys)


def _message_columns(
    decided: Decided, ids: Sequence[str], route: Integers, selection: Selection, shadow: bool
) -> dict[str, Sequence[Any]]:
    read, scores, routes = decided.read, decided.scores, decided.routes
    follows, item = routes.cause == causes.LABEL, selection.item
    flags = scores.flags | follows * int(Flag.FOLLOWED_LABEL) | shadow * int(Flag.SHADOW)
    flags |= (follows & decided.model.thresholds.blocks(scores.p_spam)) * int(Flag.SPAM_BY_SCORE)
    # A suspect for which there was no room went by its score.
    by_score = (routes.cause == causes.SUSPECT) & ~selection.held
    by_score |= (routes.cause == causes.DECOY) & ~selection.held & ~routes.blocked
    columns: dict[str, Sequence[Any]] = {
        "seq": selection.seq.tolist(),
        "id": ids,
        "text": read.batch.texts,
        "p_spam": scores.p_spam.tolist(),
        "route": route.tolist(),
        "flags": flags.tolist(),
        "campaign": np.where(follows, decided.followed, item * (item != selection.seq)).tolist(),
        "contacts": read.contacts,
        "template": read.templates.tolist(),
        "cause": np.where(by_score, causes.SCORE, routes.cause).tolist(),
    }
    cause_ids = routes.cause_id * ~by_score
    # Binding a column costs time, so one that is empty throughout is left out.
    optional: dict[str, Sequence[Any] | None] = {
        "sender": read.batch.senders,
        "sent_at": read.batch.sent_at,
        "account": read.batch.accounts,
        "recipient": read.batch.recipients,
        "signals": scores.signals,
        "category": None if scores.categories is None else scores.categories.tolist(),
        "cause_id": [id or None for id in cause_ids.tolist()] if cause_ids.any() else None,
    }
    return columns | {name: each for name, each in optional.items() if each and not is_empty(each)}


def _add_reviews(
    connection: Connection, routes: Routes, selection: Selection, config: Config, now: float
) -> None:
    seq, item, held = selection.seq, selection.item, selection.held
    if not item.any():
        return
    leads = item == seq
    # An audit item's place in the queue must not give its score away.
    priority = np.where(held, config.costs.review + selection.expected_loss, 0.0)
    queue.add_items(
        connection,
        {
            "seq": seq[leads].tolist(),
            "reason": np.where(held[leads], "uncertain", "audit").tolist(),
            "priority": priority[leads].tolist(),
        },
        now,
    )
    chosen = selection.chance > 0
    queue.add_selections(
        connection,
        {
            "seq": seq[chosen].tolist(),
            "item": item[chosen].tolist(),
            "chance": selection.chance[chosen].tolist(),
            "fallback": routes.blocked[chosen].astype(np.int64).tolist(),
        },
    )
    copies = (item > 0) & ~leads
    items, counts = np.unique(item[copies], return_counts=True)
    for count in np.unique(counts).tolist():
        queue.add_copies(connection, items[counts == count].tolist(), count)
    expected_loss: dict[int, float] = defaultdict(float)
    for row in np.flatnonzero(copies & held):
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
    # Adding queue items has moved `last_change_id` on since `totals` was read.
    ledger.update(connection, **{k: v for k, v in vars(totals).items() if k != "last_change_id"})
