"""Senders' details, signals and causes; totals, rules, users' reports and categories.

No stored row is rewritten, so a large database upgrades quickly.
"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _key(name: str) -> sa.Column[int]:
    wide = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    return sa.Column(name, wide, primary_key=True, autoincrement=False)


def upgrade() -> None:
    for table, old, new in (
        ("ledger", "mean_interest", "mean_audit_weight"),
        ("ledger", "campaign_mark", "last_change_id"),
        ("messages", "marks", "flags"),
        ("model_versions", "label_mark", "last_label_id"),
    ):
        op.alter_column(table, old, new_column_name=new)

    counters = ("shadow_blocked", "shadow_held", "conflicts", "last_rule_change")
    for name in (*counters, "category_version"):
        op.add_column("ledger", sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
    for name, kind in (("pending_reports", sa.BigInteger()), ("report_credit", sa.Double())):
        op.add_column("ledger", sa.Column(name, kind, nullable=False, server_default="0"))
    op.add_column("model_versions", sa.Column("pinned_at", sa.Double))
    op.add_column("alarms", sa.Column("status", sa.Text))
    op.add_column("alarms", sa.Column("until_message", sa.BigInteger))
    op.add_column("alarms", sa.Column("size", sa.BigInteger))
    op.add_column("alarms", sa.Column("marker", sa.Text))
    op.add_column("messages", sa.Column("account", sa.Text))
    op.add_column("messages", sa.Column("recipient", sa.Text))
    op.add_column("messages", sa.Column("contacts", sa.Text))
    op.add_column("messages", sa.Column("template", sa.BigInteger))
    op.add_column("messages", sa.Column("signals", sa.LargeBinary))
    op.add_column("messages", sa.Column("category", sa.SmallInteger))
    op.add_column("messages", sa.Column("cause", sa.SmallInteger))
    op.add_column("messages", sa.Column("cause_id", sa.BigInteger))
    grouped = sa.text("campaign != 0")
    op.create_index(
        "messages_by_campaign",
        "messages",
        ["campaign"],
        sqlite_where=grouped,
        postgresql_where=grouped,
    )
    op.add_column(
        "ledger", sa.Column("hold_balance", sa.Double, nullable=False, server_default="0")
    )
    op.add_column(
        "outcomes", sa.Column("held", sa.Boolean, nullable=False, server_default=sa.false())
    )

    op.create_table(
        "sessions",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("used_at", sa.Double, nullable=False),
        sa.Column("signed_in_until", sa.Double, nullable=False),
        sa.Column("undo_steps", sa.Text, nullable=False),
    )
    op.create_table(
        "totals",
        _key("id"),
        sa.Column("first_message", sa.BigInteger, nullable=False),
        sa.Column("last_message", sa.BigInteger, nullable=False),
        sa.Column("started_at", sa.Double, nullable=False),
        sa.Column("ended_at", sa.Double, nullable=False),
        sa.Column("account", sa.Text),
        sa.Column("category", sa.SmallInteger),
        sa.Column("route", sa.SmallInteger, nullable=False),
        sa.Column("score_bin", sa.SmallInteger, nullable=False),
        sa.Column("followed", sa.SmallInteger, nullable=False),
        sa.Column("messages", sa.BigInteger, nullable=False),
        sa.Column("score_sum", sa.BigInteger, nullable=False),
        sa.Column("disguised", sa.BigInteger, nullable=False),
        sa.Column("novel", sa.BigInteger, nullable=False),
        sa.Column("long", sa.BigInteger, nullable=False),
        sa.Column("ambiguous", sa.BigInteger, nullable=False),
        sa.Column("spam_like", sa.BigInteger, nullable=False),
    )
    op.create_index("totals_by_message", "totals", ["last_message"])
    op.create_table(
        "past_reviews",
        _key("last_message"),
        sa.Column("first_message", sa.BigInteger, nullable=False),
        sa.Column("packed", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "rules",
        _key("id"),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("sender", sa.Text),
        sa.Column("domain", sa.Text),
        sa.Column("number", sa.Text),
        sa.Column("account", sa.Text),
        sa.Column("contains", sa.Text),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("note", sa.Text),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("expires", sa.Double),
        sa.Column("removed_at", sa.Double),
        sa.Column("removed_by", sa.Text),
        sa.Column("hits", sa.BigInteger, nullable=False),
        sa.Column("change", sa.BigInteger, nullable=False),
    )
    op.create_index("rules_by_change", "rules", ["change"])
    op.create_table(
        "user_reports",
        _key("id"),
        sa.Column("seq", sa.BigInteger, nullable=False),
        sa.Column("reporter", sa.Text),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("item", sa.BigInteger, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
    )
    op.create_index("user_reports_by_message", "user_reports", ["seq"])
    op.create_index("user_reports_by_item", "user_reports", ["item"])
    op.create_index("user_reports_by_state", "user_reports", ["state"])
    op.create_table(
        "category_labels",
        _key("id"),
        sa.Column("seq", sa.BigInteger, nullable=False),
        sa.Column("category", sa.SmallInteger, nullable=False),
        sa.Column("reviewer", sa.Text, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
    )
    op.create_index("category_labels_by_message", "category_labels", ["seq"])
