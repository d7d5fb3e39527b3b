"""The tables as they are today. Every change needs a migration and a new `REVISION`."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    text,
)

REVISION = "0003"

# Keys are assigned under the write lock, never by a sequence, so they commit in order.
Key = BigInteger().with_variant(Integer, "sqlite")

metadata = MetaData()

# Campaigns are indexed within segments of traffic. An insert then touches only the pages of the
# last segment, however much is stored, and a search costs one probe for each segment.
SEGMENT_SIZE = 16_384

ledger = Table(
    "ledger",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("messages", BigInteger, nullable=False),
    Column("blocked", BigInteger, nullable=False),
    Column("held", BigInteger, nullable=False),
    Column("balance", Double, nullable=False),
    Column("audit_position", Double, nullable=False),
    Column("mean_audit_weight", Double, nullable=False),
    Column("alert_until", BigInteger, nullable=False),
    # Counts the erasures of labelled messages, whose labels scorers must then forget.
    Column("label_erasures", BigInteger, nullable=False),
    Column("active_version", BigInteger),
    # What shadow mode would have blocked and held.
    Column("shadow_blocked", BigInteger, nullable=False, server_default="0"),
    Column("shadow_held", BigInteger, nullable=False, server_default="0"),
    # How many more messages may be held, the starting allowance aside.
    Column("hold_balance", Double, nullable=False, server_default="0"),
    # Messages that came with the id of another.
    Column("conflicts", BigInteger, nullable=False, server_default="0"),
    Column("last_rule_change", BigInteger, nullable=False, server_default="0"),
    # How often corrected categories have been learnt.
    Column("category_version", BigInteger, nullable=False, server_default="0"),
    # Reported campaigns that wait for review budget, and the credit put aside for them.
    Column("pending_reports", BigInteger, nullable=False, server_default="0"),
    Column("report_credit", Double, nullable=False, server_default="0"),
    # How many more items the reviewers have time for, as of `capacity_at`.
    Column("capacity", Double, nullable=False, server_default="0"),
    Column("capacity_at", Double),
)

# Traffic is numbered 1, 2, 3… and training examples and kept reports -1, -2, -3…
messages = Table(
    "messages",
    metadata,
    Column("seq", Key, primary_key=True, autoincrement=False),
    # Ids are only compared for equality, which needs no language's sorting rules.
    Column("id", Text().with_variant(Text(collation="C"), "postgresql"), nullable=False),
    Column("received_at", Double, nullable=False),
    Column("model_version", BigInteger),
    Column("p_spam", Double),
    Column("route", SmallInteger),
    Column("flags", Integer, nullable=False),
    # The fingerprint of its campaign's first text, or 0.
    Column("campaign", BigInteger, nullable=False),
    Column("sent_at", Double),
    Column("sender", Text),
    Column("text", Text),
    Column("account", Text),
    Column("recipient", Text),
    # The hosts, numbers and handles in the text, in canonical form.
    Column("contacts", Text),
    Column("source", BigInteger),
    # The named numbers that the score was computed from, as they were on arrival.
    Column("signals", LargeBinary),
    Column("category", SmallInteger),
    # The kind of cause, and the label event, rule or imitated message that it names.
    Column("cause", SmallInteger),
    Column("cause_id", BigInteger),
    # For an imitation, how often the owner had sent the wording.
    Column("cause_count", Integer),
    # Where it is now, in the numbers of `route`, and the label event that put it there.
    Column("folder", SmallInteger),
    Column("label_event", BigInteger),
    Column("held_until", Double),
    Index("messages_by_id", "id", unique=True),
    Index("messages_by_campaign", text(f"(seq / {SEGMENT_SIZE})"), "campaign", "source"),
)

# Counts for a window of traffic, which outlive its messages' rows.
totals = Table(
    "totals",
    metadata,
    Column("id", Key, primary_key=True, autoincrement=False),
    Column("first_message", BigInteger, nullable=False),
    Column("last_message", BigInteger, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("ended_at", Double, nullable=False),
    Column("category", SmallInteger),
    Column("route", SmallInteger, nullable=False),
    Column("score_bin", SmallInteger, nullable=False),
    Column("followed", SmallInteger, nullable=False),
    Column("messages", BigInteger, nullable=False),
    Column("score_sum", BigInteger, nullable=False),
    Column("disguised", BigInteger, nullable=False),
    Column("novel", BigInteger, nullable=False),
    Column("long", BigInteger, nullable=False),
    Column("ambiguous", BigInteger, nullable=False),
    Column("spam_like", BigInteger, nullable=False),
    Index("totals_by_message", "last_message"),
)

accounts = Table(
    "accounts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("first_seen", Double, nullable=False),
)

# An account's sums from the first message to the end of a window in which it sent.
account_totals = Table(
    "account_totals",
    metadata,
    Column("id", Key, primary_key=True, autoincrement=False),
    Column("account", Text, nullable=False),
    Column("last_message", BigInteger, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("messages", BigInteger, nullable=False),
    Column("blocked", BigInteger, nullable=False),
    Column("held", BigInteger, nullable=False),
    Column("imitations", BigInteger, nullable=False),
    Column("codes", BigInteger, nullable=False),
    Column("score_sum", BigInteger, nullable=False),
    Index("account_totals_by_account", "account", "last_message"),
)

# The reviews of a window of traffic whose rows may be deleted: see past_reviews.py.
past_reviews = Table(
    "past_reviews",
    metadata,
    Column("last_message", Key, primary_key=True, autoincrement=False),
    Column("first_message", BigInteger, nullable=False),
    Column("packed", LargeBinary, nullable=False),
)

# A removed rule keeps its row, as its history.
rules = Table(
    "rules",
    metadata,
    Column("id", Key, primary_key=True, autoincrement=False),
    Column("action", Text, nullable=False),
    Column("sender", Text),
    Column("domain", Text),
    Column("number", Text),
    Column("account", Text),
    Column("contains", Text),
    Column("author", Text, nullable=False),
    Column("note", Text),
    Column("created_at", Double, nullable=False),
    Column("expires", Double),
    Column("removed_at", Double),
    Column("removed_by", Text),
    Column("hits", BigInteger, nullable=False),
    # The number of the change that added it or, later, removed it.
    Column("change", BigInteger, nullable=False),
    Column("recipient", Text),
    Column("per_hour", BigInteger),
    Column("replaces", BigInteger),
    # The names of the lists that it came from, one on each line.
    Column("lists", Text),
    Index("rules_by_change", "change"),
)

rule_hits = Table(
    "rule_hits",
    metadata,
    Column("id", Key, primary_key=True, autoincrement=False),
    Column("rule", BigInteger, nullable=False),
    Column("seq", BigInteger, nullable=False),
    Index("rule_hits_by_rule", "rule", "seq"),
    Index("rule_hits_by_message", "seq"),
)

# How many messages each limit let pass in each second of the last hour.
limit_counts = Table(
    "limit_counts",
    metadata,
    Column("id", Key, primary_key=True, autoincrement=False),
    Column("rule", BigInteger, nullable=False),
    Column("at", Double, nullable=False),
    Column("messages", Integer, nullable=False),
    Index("limit_counts_by_rule", "rule", "at", "messages"),
)

# Recipients' reports of spam. `seq` is the message that was matched, or kept for want of one.
user_reports = Table(
    "user_reports",
    metadata,
    Column("id", Key, primary_key=True, autoincrement=False),
    Column("seq", BigInteger, nullable=False),
    Column("reporter", Text),
    Column("at", Double, nullable=False),
    # The message that stands for the campaign in the queue, and a `records.ReportState`.
    Column("item", BigInteger, nullable=False),
    Column("state", Text, nullable=False),
    Column("campaign", BigInteger, nullable=False, server_default="0"),
    Index("user_reports_by_campaign", "campaign", "state"),
    Index("user_reports_by_message", "seq"),
    Index("user_reports_by_item", "item"),
    Index("user_reports_by_reporter", "reporter", "id"),
    Index("user_reports_by_state", "state"),
)

# Reviewers' corrections of a category, append-only. The latest for a message holds.
category_labels = Table(
    "category_labels",
    metadata,
    Column("id", Key, primary_key=True, autoincrement=False),
    Column("seq", BigInteger, nullable=False),
    Column("category", SmallInteger, nullable=False),
    Column("reviewer", Text, nullable=False),
    Column("at", Double, nullable=False),
    Index("category_labels_by_message", "seq"),
)

queue_items = Table(
    "queue_items",
    metadata,
    Column("seq", Key, primary_key=True, autoincrement=False),
    Column("reason", Text, nullable=False),
    Column("priority", Double, nullable=False),
    Column("copies", BigInteger, nullable=False),
    Column("queued_at", Double, nullable=False),
    Column("waiting", Boolean, nullable=False),
    Column("expired", Boolean, nullable=False),
    Column("closed_at", Double),
    Column("claimed_by", Text),
    Column("claimed_until", Double),
    Column("campaign", BigInteger, nullable=False, server_default="0"),
    # The label event that answered it.
    Column("closed_by", BigInteger),
    Index("queue_by_campaign", "campaign"),
    Index("queue_by_age", "waiting", "queued_at"),
    Index("queue_by_priority", "waiting", "priority", "seq"),
    Index("queue_by_claim", "claimed_by"),
)

# Each message chosen for review, with the chance it had and the queue item that answers for it.
selections = Table(
    "selections",
    metadata,
    Column("seq", Key, primary_key=True, autoincrement=False),
    Column("item", BigInteger, nullable=False),
    Column("chance", Double, nullable=False),
    Index("selections_by_item", "item"),
)

# The messages that are held now. `account` is empty for those that take no room.
holds = Table(
    "holds",
    metadata,
    Column("seq", Key, primary_key=True, autoincrement=False),
    Column("until", Double, nullable=False),
    Column("account", Text),
    # What it adds to its queue item's priority.
    Column("loss", Double, nullable=False),
    Index("holds_by_deadline", "until"),
    Index("holds_by_account", "account"),
)

# Who has sent each campaign, as JSON of hashes and times. A row that changes gets a new id, so
# that scorers can catch up. `example` is one of its latest messages.
owners = Table(
    "owners",
    metadata,
    Column("id", Key, primary_key=True, autoincrement=False),
    Column("campaign", BigInteger, nullable=False),
    Column("example", BigInteger, nullable=False),
    Column("claims", Text, nullable=False),
    Column("at", Double, nullable=False),
)

# The label events whose messages have not all been moved yet.
unsettled = Table(
    "unsettled", metadata, Column("event", Key, primary_key=True, autoincrement=False)
)

label_events = Table(
    "label_events",
    metadata,
    Column("id", Key, primary_key=True, autoincrement=False),
    Column("seq", BigInteger, nullable=False),
    Column("label", Text),
    Column("reviewer", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("origin", Text, nullable=False),
    Column("chance", Double),
    Column("cancels", BigInteger),
    # A label with no scope only trains. `last_message` is the latest that had arrived.
    Column("scope", Text),
    Column("campaign", BigInteger),
    Column("last_message", BigInteger),
    Index("label_events_by_message", "seq"),
    Index("label_events_by_campaign", "campaign"),
)

# The current label of each message: its latest event that no other cancels.
labels = Table(
    "labels",
    metadata,
    Column("seq", Key, primary_key=True, autoincrement=False),
    Column("event", BigInteger, nullable=False),
    Column("label", Text, nullable=False),
)

outcomes = Table(
    "outcomes",
    metadata,
    Column("id", Key, primary_key=True, autoincrement=False),
    Column("seq", BigInteger, nullable=False),
    Column("folder", SmallInteger, nullable=False),
    Column("cause", Text, nullable=False),
    Column("at", Double, nullable=False),
    # The label event that moved it, or that withdrew a label.
    Column("event", BigInteger),
    Index("outcomes_by_message", "seq"),
)

model_versions = Table(
    "model_versions",
    metadata,
    Column("version", Key, primary_key=True, autoincrement=False),
    Column("created_at", Double, nullable=False),
    Column("first_message", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),
    Column("feature_version", Integer, nullable=False),
    Column("labels", BigInteger, nullable=False),
    Column("last_label_id", BigInteger, nullable=False),
    Column("spam_rate", Double, nullable=False),
    Column("low", Double, nullable=False),
    Column("block", Double, nullable=False),
    Column("high", Double, nullable=False),
    Column("evidence", Text, nullable=False),
    Column("weights", LargeBinary, nullable=False),
    Column("pinned_at", Double),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Key, primary_key=True, autoincrement=False),
    Column("at", Double, nullable=False),
    Column("trigger", Text, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("version", BigInteger),
    Column("label_mark", BigInteger, nullable=False),
)

alarms = Table(
    "alarms",
    metadata,
    Column("id", Key, primary_key=True, autoincrement=False),
    Column("at", Double, nullable=False),
    Column("message", BigInteger, nullable=False),
    Column("since_message", BigInteger, nullable=False),
    Column("signal", Text, nullable=False),
    Column("before", Double, nullable=False),
    Column("after", Double, nullable=False),
    Column("status", Text),
    Column("until_message", BigInteger),
    Column("size", BigInteger),
    # JSON numbers that tell which messages or labels the alarm is about. They hold no text.
    Column("marker", Text),
)

# The review page's sessions. `key` is a hash of the cookie, so no row can be used to sign in.
sessions = Table(
    "sessions",
    metadata,
    Column("key", Text, primary_key=True),
    Column("used_at", Double, nullable=False),
    Column("signed_in_until", Double, nullable=False),
    # JSON: the label events of each action, latest last.
    Column("undo_steps", Text, nullable=False),
)

# PDUs that the SMPP proxy has acknowledged and not yet passed on: see spool.py.
smpp_spool = Table(
    "smpp_spool",
    metadata,
    Column("id", Key, primary_key=True, autoincrement=False),
    Column("account", Text, nullable=False),
    Column("target", Text, nullable=False),
    Column("stage", Text, nullable=False),
    Column("pdu", LargeBinary),
    Column("at", Double, nullable=False),
    Column("expires", Double, nullable=False),
    # The id of the stored message that it is a part of, or reports on.
    Column("message", Text().with_variant(Text(collation="C"), "postgresql")),
    # A receipt with no text or address, for the client if `pdu` is erased.
    Column("stand_in", LargeBinary),
    Column("upstream_key", Text),
    Column("due", Double, nullable=False),
    Index("smpp_spool_by_stage", "stage", "target", "id"),
    Index("smpp_spool_by_message", "message"),
    Index("smpp_spool_by_expiry", "expires"),
)

# The ids that the SMPP proxy gave to clients, beside those of the SMSC.
smpp_ids = Table(
    "smpp_ids",
    metadata,
    Column("id", Key, primary_key=True, autoincrement=False),
    Column("account", Text, nullable=False),
    Column("message", Text),
    Column("at", Double, nullable=False),
    Column("upstream_id", Text),
    Column("upstream_key", Text),
    Column("state", SmallInteger),
    Index("smpp_ids_by_upstream_key", "upstream_key"),
    Index("smpp_ids_by_age", "at"),
)

# Small JSON values by name: monitor state and cursors.
state = Table(
    "state",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)
