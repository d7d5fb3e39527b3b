"""Finds the labels that a rollback has set aside."""

from sqlalchemy import Connection, exists, select

from spamloop.storage.schema import label_events, messages

_e = label_events.c
_label, _later = label_events.alias("withdrawn"), label_events.alias("later")
_NOT_CANCELLED = ~exists().where(_later.c.seq == _e.seq, _later.c.cancels == _e.id)
# Whether the message in an enclosing query has a label that can still be restored.
ANY_OF_MESSAGE = exists().where(_e.seq == messages.c.seq, _e.origin == "rollback", _NOT_CANCELLED)


def withdrawals(connection: Connection) -> list[tuple[str, int, int, str]]:
    """For each label still set aside: whose it is, the event that withdrew it, and its message's
    number and id."""
    query = (
        select(_label.c.reviewer, _e.id, _e.seq, messages.c.id)
        .join_from(label_events, _label, _label.c.id == _e.cancels)
        .join(messages, messages.c.seq == _e.seq)
        .where(_e.origin == "rollback", _NOT_CANCELLED)
        .order_by(_e.id)
    )
    return [(reviewer, event, seq, id) for reviewer, event, seq, id in connection.execute(query)]


def restored_after(connection: Connection, event: int) -> set[int]:
    """The label events that were set aside at `event`, and have been restored since."""
    query = (
        select(_e.cancels)
        .join_from(_later, label_events, _later.c.cancels == _e.id)
        .where(_later.c.id > event, _later.c.origin == "restore", _e.id <= event)
    )
    return set(connection.scalars(query))
