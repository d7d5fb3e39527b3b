"""Each message gets its campaign, source and folder, each label a scope, each hold a deadline.

Every row of schemas 0001 and 0002 is brought to this form, so that nothing reads an older one.
Campaigns and sources are computed by today's code, since they must equal those of new messages.
"""

import json
import zlib
from collections import defaultdict
from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import context, op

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


def _key(name: str) -> sa.Column[int]:
    wide = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    return sa.Column(name, wide, primary_key=True, autoincrement=False)


def _counter(name: str, kind: Any = sa.BigInteger) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, server_default="0")


def upgrade() -> None:
    _add_columns()
    _add_tables()
    _add_smpp_tables()
    _total_accounts_apart()
    _fill_in_schema_0001()
    if op.get_bind().scalar(sa.text("SELECT max(seq) FROM messages WHERE p_spam IS NOT NULL")):
        _rewrite_messages()
    _rewrite_the_rest()
    _extend_rules()
    op.drop_column("selections", "fallback")
    op.drop_column("outcomes", "held")
    segment = sa.text("(seq / 16384)")
    op.create_index("messages_by_campaign", "messages", [segment, "campaign", "source"])
    op.create_index("queue_by_campaign", "queue_items", ["campaign"])
    op.create_index("label_events_by_campaign", "label_events", ["campaign"])
    op.create_index("outcomes_by_message", "outcomes", ["seq"])
    op.create_index("user_reports_by_campaign", "user_reports", ["campaign", "state"])
    op.create_index("user_reports_by_reporter", "user_reports", ["reporter", "id"])


def _add_columns() -> None:
    op.drop_index("messages_by_campaign", "messages")
    op.alter_column("messages", "template", new_column_name="source")
    op.alter_column("ledger", "last_change_id", new_column_name="label_erasures")
    for table, column in (
        ("ledger", _counter("capacity", sa.Double)),
        ("ledger", sa.Column("capacity_at", sa.Double)),
        ("messages", sa.Column("cause_count", sa.Integer)),
        ("messages", sa.Column("folder", sa.SmallInteger)),
        ("messages", sa.Column("label_event", sa.BigInteger)),
        ("messages", sa.Column("held_until", sa.Double)),
        ("queue_items", _counter("campaign")),
        ("queue_items", sa.Column("closed_by", sa.BigInteger)),
        ("label_events", sa.Column("scope", sa.Text)),
        ("label_events", sa.Column("campaign", sa.BigInteger)),
        ("label_events", sa.Column("last_message", sa.BigInteger)),
        ("outcomes", sa.Column("event", sa.BigInteger)),
        ("user_reports", _counter("campaign")),
    ):
        op.add_column(table, column)


def _add_tables() -> None:
    op.drop_table("campaign_changes")
    op.create_table("unsettled", _key("event"))
    op.create_table(
        "holds",
        _key("seq"),
        sa.Column("until", sa.Double, nullable=False),
        sa.Column("account", sa.Text),
        sa.Column("loss", sa.Double, nullable=False),
    )
    op.create_index("holds_by_deadline", "holds", ["until"])
    op.create_index("holds_by_account", "holds", ["account"])
    op.create_table(
        "owners",
        _key("id"),
        sa.Column("campaign", sa.BigInteger, nullable=False),
        sa.Column("example", sa.BigInteger, nullable=False),
        sa.Column("claims", sa.Text, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
    )


def _extend_rules() -> None:
    for name in ("recipient", "lists"):
        op.add_column("rules", sa.Column(name, sa.Text))
    for name in ("per_hour", "replaces"):
        op.add_column("rules", sa.Column(name, sa.BigInteger))
    op.create_table(
        "limit_counts",
        _key("id"),
        sa.Column("rule", sa.BigInteger, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("messages", sa.Integer, nullable=False),
    )
    op.create_index("limit_counts_by_rule", "limit_counts", ["rule", "at", "messages"])
    op.create_table(
        "rule_hits",
        _key("id"),
        sa.Column("rule", sa.BigInteger, nullable=False),
        sa.Column("seq", sa.BigInteger, nullable=False),
    )
    op.execute(f"""
        INSERT INTO rule_hits (id, rule, seq) SELECT seq, cause_id, seq FROM messages
        WHERE cause = {_RULE} AND cause_id IS NOT NULL AND text IS NOT NULL
    """)
    op.create_index("rule_hits_by_rule", "rule_hits", ["rule", "seq"])
    op.create_index("rule_hits_by_message", "rule_hits", ["seq"])


def _add_smpp_tables() -> None:
    op.create_table(
        "smpp_spool",
        _key("id"),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("account", "target", "stage")),
        sa.Column("pdu", sa.LargeBinary),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("expires", sa.Double, nullable=False),
        sa.Column("message", sa.Text().with_variant(sa.Text(collation="C"), "postgresql")),
        sa.Column("stand_in", sa.LargeBinary),
        sa.Column("upstream_key", sa.Text),
        sa.Column("due", sa.Double, nullable=False),
    )
    op.create_index("smpp_spool_by_stage", "smpp_spool", ["stage", "target", "id"])
    op.create_index("smpp_spool_by_message", "smpp_spool", ["message"])
    op.create_index("smpp_spool_by_expiry", "smpp_spool", ["expires"])
    op.create_table(
        "smpp_ids",
        _key("id"),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("message", sa.Text),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("upstream_id", sa.Text),
        sa.Column("upstream_key", sa.Text),
        sa.Column("state", sa.SmallInteger),
    )
    op.create_index("smpp_ids_by_upstream_key", "smpp_ids", ["upstream_key"])
    op.create_index("smpp_ids_by_age", "smpp_ids", ["at"])


def _total_accounts_apart() -> None:
    sums = "messages", "blocked", "held", "imitations", "codes", "score_sum"
    op.create_table(
        "accounts",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("first_seen", sa.Double, nullable=False),
    )
    op.create_table(
        "account_totals",
        _key("id"),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("last_message", sa.BigInteger, nullable=False),
        sa.Column("started_at", sa.Double, nullable=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in sums),
    )
    op.create_index("account_totals_by_account", "account_totals", ["account", "last_message"])
    op.execute("""
        INSERT INTO accounts SELECT coalesce(account, ''), min(started_at) FROM totals GROUP BY 1
    """)
    op.execute(f"""
        INSERT INTO account_totals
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
    windows = connection.scalars(sa.text("SELECT last_message FROM past_reviews")).all()
    for last in windows:
        chosen = "WHERE last_message = :last"
        packed = connection.scalar(
            sa.text(f"SELECT packed FROM past_reviews {chosen}"), {"last": last}
        )
        lists = defaultdict(dict, json.loads(zlib.decompress(packed)))
        if "template" in lists["Answer"]:
            lists["Answer"]["campaign"] = lists["Answer"].pop("template")
        packed = zlib.compress(json.dumps(lists, separators=(",", ":")).encode())
        update = sa.text(f"UPDATE past_reviews SET packed = :packed {chosen}")
        connection.execute(update, {"packed": packed, "last": last})
