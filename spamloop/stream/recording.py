"""Writes a routed batch: its messages, its queue items and the new totals."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from spamloop.config import Config
from spamloop.storage import ledger, queue
from spamloop.storage.database import Connection
from spamloop.storage.messages import REVIEW, SPAM
from spamloop.stream.intake import Batch, is_empty
from spamloop.stream.routing import Plan


def message_columns(
    batch: Batch, ids: Sequence[str], p_spam: list[float], plan: Plan
) -> dict[str, Sequence[Any]]:
    campaign = np.where(plan.item > 0, plan.item * (plan.item != plan.seq), plan.followed)
    columns: dict[str, Sequence[Any]] = {
        "seq": plan.seq.tolist(),
        "id": ids,
        "text": batch.texts,
        "p_spam": p_spam,
        "route": plan.route.tolist(),
        "flags": plan.flags.tolist(),
        "campaign": campaign.tolist(),
    }
    optional: dict[str, Sequence[Any]] = {"sender": batch.senders, "sent_at": batch.sent_at}
    return columns | {name: column for name, column in optional.items() if not is_empty(column)}


def record_reviews(connection: Connection, plan: Plan, config: Config, now: float) -> None:
    if not plan.item.any():
        return
    held, leads = plan.route == REVIEW, plan.item == plan.seq
    queue.add_items(
        connection,
        {
            "seq": plan.seq[leads].tolist(),
            "reason": np.where(held[leads], "uncertain", "audit").tolist(),
            # An audit item's place in the queue must not give its score away.
            "priority": np.where(
                held[leads], config.costs.review + plan.expected_loss[leads], 0.0
            ).tolist(),
        },
        now,
    )
    chosen = plan.chance > 0
    queue.add_selections(
        connection,
        {
            "seq": plan.seq[chosen].tolist(),
            "item": plan.item[chosen].tolist(),
            "chance": plan.chance[chosen].tolist(),
            "fallback": plan.fallback[chosen].tolist(),
        },
    )
    copies = (plan.item > 0) & ~leads
    items, counts = np.unique(plan.item[copies], return_counts=True)
    for count in np.unique(counts).tolist():
        queue.add_copies(connection, items[counts == count].tolist(), count)
    expected_loss: dict[int, float] = defaultdict(float)
    for row in np.flatnonzero(copies & held):
        expected_loss[int(plan.item[row])] += float(plan.expected_loss[row])
    queue.add_expected_loss(connection, expected_loss)


def record_totals(
    connection: Connection, plan: Plan, totals: ledger.Ledger, config: Config
) -> None:
    counts = np.bincount(plan.route, minlength=3) * (not config.routing.shadow)
    ledger.update(
        connection,
        messages=totals.messages + len(plan.seq),
        blocked=totals.blocked + int(counts[SPAM]),
        held=totals.held + int(counts[REVIEW]),
        balance=totals.balance,
        audit_position=totals.audit_position,
        mean_audit_weight=totals.mean_audit_weight,
    )
