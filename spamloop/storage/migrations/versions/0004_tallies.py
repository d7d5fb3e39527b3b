"""Tallies of large campaigns, a row for each claim, and the succession and order of items."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    key = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    required = "segment", "campaign", "seq", "size"
    op.create_table(
        "tallies",
        sa.Column("id", key, primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in required),
        sa.Column("account", sa.Text),
        *(sa.Column(name, sa.SmallInteger) for name in ("route", "cause", "folder")),
        sa.Column("flags", sa.Integer),
        *(sa.Column(name, sa.BigInteger) for name in ("source", "cause_id", "label_event")),
        sa.Column("held_until", sa.Double),
    )
    op.create_index("tallies_by_campaign", "tallies", ["segment", "campaign", "source"])
    op.add_column("queue_items", sa.Column("succeeds", sa.BigInteger))
    op.execute("""
        UPDATE queue_items SET priority = -1000065536 + seq % 65536 * 40503 % 65536
        WHERE reason = 'audit'
    """)
    numbers = "first_id", "campaign", "party", "example", "messages"
    claims = op.create_table(
        "claims",
        sa.Column("id", key, primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in numbers),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("first_at", "last_at", "at")),
        sa.Column("contacts", sa.Text, nullable=False),
    )
    owners = op.get_bind().execute(sa.text("SELECT campaign, example, at, claims FROM owners"))
    rows = [
        (campaign, party, example, messages, *span, at, " ".join(map("{:016x}".format, contacts)))
        for campaign, example, at, packed in owners.all()
        for party, *span, messages, contacts in json.loads(packed)
    ]
    named = (zip(claims.c.keys(), (id, id, *row), strict=True) for id, row in enumerate(rows, 1))
    op.bulk_insert(claims, list(map(dict, named)))
    op.drop_table("owners")
