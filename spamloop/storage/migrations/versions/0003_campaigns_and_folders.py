"""Each message gets its campaign, source and folder, each label a scope, each hold a deadline.

Every row of schemas 0001 and 0002 is brought to this form, so that nothing reads an older one.
Campaigns and sources are computed by today's code, since they must equal those of new messages.
"""

import json
import zlib
from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import context, op

from spamloop.storage.migrate import add_missing
from spamloop.storage.queue import scattered

revision = "0003"
down_revision = "0002"

_INBOX, _SPAM, _REVIEW = range(3)
_SCORE, _LABEL, _RULE = range(3)
_FOLLOWED, _SHADOW, _FALLS_TO_SPAM = 1 << 19, 1 << 20, 1 << 22
_PAGE = 5_000

# Schema 0002 kept no folder, but worked it out from all of these.
_OLD_ROWS = sa.text("""
    SELECT m.seq, m.text, m.sender, m.account, m.contacts, m.route, m.flags, m.cause, m.p_spam,
        m.campaign AS leader, m.source AS template, m.received_at, s.fallback,
        q.expired, q.queued_at,
        coalesce(own.label, of_item.label, of_leader.label) AS label,
        coalesce(own.event, of_item.event, of_leader.event) AS event,
        coalesce(own.seq, of_item.seq, of_leader.seq) AS labelled, v.block
    FROM messages m
    LEFT JOIN labels own ON own.seq = m.seq
    LEFT JOIN selections s ON s.seq = m.seq
    LEFT JOIN labels of_item ON of_item.seq = s.item
    LEFT JOIN labels of_leader ON of_leader.seq = m.campaign
    LEFT JOIN queue_items q ON q.seq = coalesce(s.item, nullif(m.campaign, 0), m.seq)
    LEFT JOIN model_versions v ON v.version = m.model_version
    WHERE m.seq > :after AND m.p_spam IS NOT NULL ORDER BY m.seq LIMIT :page
""")
_NEW_ROW = sa.text("""
    UPDATE messages SET campaign = :campaign, source = :source, contacts = :contacts,
        flags = :flags, folder = :folder, label_event = :label_event, held_until = :held_until
    WHERE seq = :seq
""")


def upgrade() -> None:
    op.drop_index("messages_by_campaign", "messages")
    op.alter_column("messages", "template", new_column_name="source")
    op.alter_column("ledger", "last_change_id", new_column_name="label_erasures")
    op.drop_table("campaign_changes")
    add_missing(op.get_bind())
    _total_accounts_apart()
    _fill_in_schema_0001()
    if op.get_bind().scalar(sa.text("SELECT max(seq) FROM messages WHERE p_spam IS NOT NULL")):
        _rewrite_messages()
    _rewrite_the_rest()
    op.drop_column("selections", "fallback")
    op.drop_column("outcomes", "held")


def _total_accounts_apart() -> None:
    op.execute("""
        INSERT INTO accounts SELECT coalesce(account, ''), min(started_at) FROM totals GROUP BY 1
    """)
    op.execute(f"""
        INSERT INTO account_totals (id, account, last_message, started_at,
            messages, blocked, held, imitations, codes, score_sum)
        SELECT row_number() OVER (ORDER BY last_message, name), name, last_message, min(started_at),
            sum(sum(messages)) OVER so_far,
            sum(sum(CASE WHEN route = {_SPAM} THEN messages ELSE 0 END)) OVER so_far,
            sum(sum(CASE WHEN route = {_REVIEW} THEN messages ELSE 0 END)) OVER so_far, 0,
            sum(sum(CASE WHEN category = 1 THEN messages ELSE 0 END)) OVER so_far,
            sum(sum(score_sum)) OVER so_far
        FROM (SELECT coalesce(account, '') AS name, totals.* FROM totals) named
        GROUP BY name, last_message WINDOW so_far AS (PARTITION BY name ORDER BY last_message)
    """)
    op.drop_column("totals", "account")


def _fill_in_schema_0001() -> None:
    old_follower = f"cause IS NULL AND flags & {_FOLLOWED} != 0"
    # The label that a message had followed answered for it in the audit, though nobody had looked.
    op.execute(f"""
        UPDATE selections SET item = 0 WHERE seq NOT IN (SELECT seq FROM labels) AND item != seq
            AND EXISTS (SELECT 1 FROM messages m WHERE m.seq = selections.seq AND {old_follower})
    """)
    op.execute(f"""
        UPDATE messages SET cause = {_LABEL}, cause_id = (
            SELECT max(e.id) FROM label_events e
            WHERE e.seq = messages.campaign AND e.label IS NOT NULL AND e.at <= messages.received_at
        ), flags = flags | CASE WHEN route = {_SPAM} AND NOT EXISTS (
            SELECT 1 FROM labels WHERE labels.seq = messages.campaign
        ) THEN {_FALLS_TO_SPAM} ELSE 0 END WHERE {old_follower}
    """)
    op.execute(f"UPDATE messages SET cause = {_SCORE} WHERE cause IS NULL AND route IS NOT NULL")
    # Nothing followed its alarms, so they end where they were raised.
    op.execute("""
        UPDATE alarms SET status = 'settled', until_message = message, size = 0, marker = '[]'
        WHERE status IS NULL
    """)


def _rewrite_messages() -> None:
    from spamloop.campaigns.index import CampaignIndex
    from spamloop.campaigns.sources import Origins, origins_of
    from spamloop.text.column import Column
    from spamloop.text.contacts.find import find_contacts
    from spamloop.text.duplicates import signatures

    connection, settings = op.get_bind(), context.config.attributes["settings"]
    index, labelled = CampaignIndex(), dict[int, int]()

    def campaigns_of(rows: Any) -> list[int]:
        """An erased message has only the hash that it had."""
        found = signatures([row.text or "" for row in rows])
        index.add(found, assigned := index.assign(found))
        index.trim(labelled.values())
        pairs = zip(rows, assigned.campaigns.tolist(), strict=True)
        return [row.template or 0 if row.text is None else own for row, own in pairs]

    # Labelled messages come first, so that whatever followed one is in its campaign.
    first = connection.execute(
        sa.text("""
            SELECT seq, text, coalesce(source, seq) AS template FROM messages
            WHERE p_spam IS NOT NULL AND seq IN (SELECT seq FROM label_events) ORDER BY seq
        """)
    ).all()
    labelled.update(zip((row.seq for row in first), campaigns_of(first), strict=True))
    after = -(2**62)
    while rows := connection.execute(_OLD_ROWS, {"after": after, "page": _PAGE}).all():
        unread = [row.text for row in rows if row.contacts is None and row.text is not None]
        found = iter(find_contacts(unread, settings.region))
        contacts = [
            next(found) if row.contacts is None and row.text is not None else row.contacts
            for row in rows
        ]
        campaigns = [
            labelled.get(row.seq) or labelled.get(row.labelled) or own
            for row, own in zip(rows, campaigns_of(rows), strict=True)
        ]
        origins = Origins(*origins_of(rows, settings.region)[:2], Column(c or "" for c in contacts))
        sources = origins.sources(np.array(campaigns, np.int64)).tolist()
        changed = [
            {"seq": row.seq, "campaign": campaign, "contacts": its}
            | {"source": None if row.text is None else source}
            | _place(row, settings.hold_seconds)
            for row, campaign, source, its in zip(rows, campaigns, sources, contacts, strict=True)
        ]
        connection.execute(_NEW_ROW, changed)
        after = rows[-1].seq


def _place(row: Any, hold_seconds: float) -> dict[str, Any]:
    if row.route == _REVIEW:
        falls_to_spam = row.fallback == _SPAM
    elif row.cause == _LABEL:
        falls_to_spam = bool(row.flags & _FALLS_TO_SPAM) or (
            row.label is not None and row.p_spam >= (row.block or 2)
        )
    else:
        falls_to_spam = row.route == _SPAM
    shadow = row.flags & _SHADOW
    may_wait = row.route == _REVIEW and row.queued_at is not None and not (row.expired or shadow)
    if row.route is None:
        folder = None
    elif row.label and not (shadow and row.cause == _LABEL and row.leader == row.labelled):
        folder = _SPAM if row.label == "spam" else _INBOX
    else:
        folder = _INBOX if shadow else _REVIEW if may_wait else int(falls_to_spam)
    # What a rule holds no longer lapses into the inbox.
    falls_to_spam |= bool(may_wait and row.cause == _RULE)
    return {
        "flags": row.flags & ~_FALLS_TO_SPAM | falls_to_spam * _FALLS_TO_SPAM,
        "folder": folder,
        "label_event": None if row.route is None else row.event,
        "held_until": row.queued_at + hold_seconds if may_wait else None,
    }


def _rewrite_the_rest() -> None:
    connection = op.get_bind()
    op.execute(f"""
        INSERT INTO holds (seq, until, loss)
        SELECT seq, held_until, 0 FROM messages WHERE folder = {_REVIEW}
    """)
    op.execute(f"""
        INSERT INTO rule_hits (id, rule, seq) SELECT seq, cause_id, seq FROM messages
        WHERE cause = {_RULE} AND cause_id IS NOT NULL AND text IS NOT NULL
    """)
    items = sa.table("queue_items", *(sa.column(name) for name in ("seq", "reason", "priority")))
    audit = items.update().where(items.c.reason == "audit")
    op.execute(audit.values(priority=scattered(items.c.seq)))
    op.execute(f"UPDATE outcomes SET folder = {_REVIEW} WHERE held")
    for table in ("queue_items", "user_reports", "label_events"):
        op.execute(f"""
            UPDATE {table}
            SET campaign = (SELECT campaign FROM messages m WHERE m.seq = {table}.seq)
            WHERE EXISTS (SELECT 1 FROM messages m WHERE m.seq = {table}.seq AND m.campaign != 0)
        """)
    op.execute("""
        UPDATE queue_items SET closed_by = (SELECT event FROM labels WHERE seq = queue_items.seq)
    """)
    # A label that a rollback had set aside decided nothing, and that stays so.
    op.execute("""
        UPDATE label_events SET last_message = (SELECT messages FROM ledger), scope = CASE
            WHEN origin = 'campaign' OR (label = 'spam' AND EXISTS (
                SELECT 1 FROM messages m WHERE m.seq = label_events.seq AND (m.category = 1 OR (
                    coalesce(m.account, m.sender, m.contacts) = '' AND length(m.text) < 50
                    AND m.p_spam < 0.5
                ))
            )) THEN 'message' ELSE 'source' END
        WHERE label IS NOT NULL AND campaign IS NOT NULL AND NOT EXISTS (
            SELECT 1 FROM label_events r
            WHERE r.seq = label_events.seq AND r.cancels = label_events.id AND r.origin = 'rollback'
            AND NOT EXISTS (SELECT 1 FROM label_events u WHERE u.seq = r.seq AND u.cancels = r.id)
        )
    """)
    read = sa.text("SELECT packed FROM past_reviews WHERE last_message = :last")
    write = sa.text("UPDATE past_reviews SET packed = :packed WHERE last_message = :last")
    for last in connection.scalars(sa.text("SELECT last_message FROM past_reviews")).all():
        lists = json.loads(zlib.decompress(connection.scalar(read, {"last": last})))
        if "template" in lists.get("Answer", ()):
            lists["Answer"]["campaign"] = lists["Answer"].pop("template")
        packed = zlib.compress(json.dumps(lists, separators=(",", ":")).encode())
        connection.execute(write, {"packed": packed, "last": last})
