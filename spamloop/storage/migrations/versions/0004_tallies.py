"""Large campaigns are tallied, an item names the one it succeeds, and audit items are scattered."""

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
