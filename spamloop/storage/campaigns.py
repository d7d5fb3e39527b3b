"""The log by which scorers learn which messages are waiting or labelled."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from spamloop.storage import ledger, rows
from spamloop.storage.schema import campaign_changes, labels, messages, queue_items


class Campaign(NamedTuple):
    """The present state of the message that stands for a campaign."""

    seq: int
    text: str | None
    label: str | None
    event: int | None
    waiting: bool | None


_seq = campaign_changes.c.seq
_CHANGED = (
    select(_seq, messages.c.text, labels.c.label, labels.c.event, queue_items.c.waiting)
    .join_from(campaign_changes, messages, messages.c.seq == _seq)
    .outerjoin(labels, labels.c.seq == _seq)
    .outerjoin(queue_items, queue_items.c.seq == _seq)
    .where(campaign_changes.c.id > bindparam("last_change_id"))
    .order_by(campaign_changes.c.id)
)


def announce(connection: Connection, seqs: Sequence[int]) -> None:
    if seqs:
        keys = rows.append(connection, campaign_changes, {"seq": seqs})
        ledger.update(connection, last_change_id=keys[-1])


def changed_since(connection: Connection, last_change_id: int) -> list[Campaign]:
    return list(
        map(Campaign._make, connection.execute(_CHANGED, {"last_change_id": last_change_id}).all())
    )
