"""The tables as they are today. Every change needs a migration and a new `REVISION`."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, SmallInteger, Text

REVISION = "0004"

# Keys are assigned under the write lock, never by a sequence, so they commit in order.
Key = BigInteger().with_variant(Integer, "sqlite")
# Ids are only compared for equality, which needs no language's sorting rules.
Id = Text().with_variant(Text(collation="C"), "postgresql")

metadata = sa.MetaData()

# Campaigns are indexed within segments of traffic. An insert then touches only the pages of the
# last segment, however much is stored, and a search costs one probe for each segment.
SEGMENT_SIZE = 16_384


def _table(name: str, *parts: Any, key: str = "id", kind: Any = Key) -> sa.Table:
    first = Column(key, kind, primary_key=True, autoincrement=False)
    return sa.Table(name, metadata, first, *parts)


def _optional(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind) for name in names]


def _required(kind: Any, *names: str, default: str | None = None) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False, server_default=default) for name in names]


ledger = _table(
    "ledger",
    *_required(BigInteger, "messages", "blocked", "held"),
    *_required(Double, "balance", "audit_position", "mean_audit_weight"),
    *_required(BigInteger, "alert_until"),
    # Counts the erasures of labelled messages, whose labels scorers must then forget.
    *_required(BigInteger, "label_erasures"),
    *_optional(BigInteger, "active_version"),
    # What shadow mode would have blocked and held.
    *_required(BigInteger, "shadow_blocked", "shadow_held", default="0"),
    # How many more messages may be held, the starting allowance aside.
    *_required(Double, "hold_balance", default="0"),
    # Messages that came with the id of another.
    *_required(BigInteger, "conflicts", default="0"),
    *_required(BigInteger, "last_rule_change", default="0"),
    # How often corrected categories have been learnt.
    *_required(BigInteger, "category_version", default="0"),
    # Reported campaigns that wait for review budget, and the credit put aside for them.
    *_required(BigInteger, "pending_reports", default="0"),
    *_required(Double, "report_credit", default="0"),
    # How many more items the reviewers have time for, as of `capacity_at`.
    *_required(Double, "capacity", default="0"),
    *_optional(Double, "capacity_at"),
    kind=Integer,
)

# Traffic is numbered 1, 2, 3… and training examples and kept reports -1, -2, -3…
messages = _table(
    "messages",
    *_required(Id, "id"),
    *_required(Double, "received_at"),
    *_optional(BigInteger, "model_version"),
    *_optional(Double, "p_spam"),
    *_optional(SmallInteger, "route"),
    *_required(Integer, "flags"),
    # The fingerprint of its campaign's first text, or 0.
    *_required(BigInteger, "campaign"),
    *_optional(Double, "sent_at"),
    *_optional(Text, "sender", "text", "account", "recipient"),
    # The hosts, numbers and handles in the text, in canonical form.
    *_optional(Text, "contacts"),
    *_optional(BigInteger, "source"),
    # The named numbers that the score was computed from, as they were on arrival.
    *_optional(sa.LargeBinary, "signals"),
    *_optional(SmallInteger, "category"),
    # The kind of cause, and the label event, rule or imitated message that it names.
    *_optional(SmallInteger, "cause"),
    *_optional(BigInteger, "cause_id"),
    # For an imitation, how often the owner had sent the wording.
    *_optional(Integer, "cause_count"),
    # Where it is now, in the numbers of `route`, and the label event that put it there.
    *_optional(SmallInteger, "folder"),
    *_optional(BigInteger, "label_event"),
    *_optional(Double, "held_until"),
    Index("messages_by_id", "id", unique=True),
    Index("messages_by_campaign", sa.text(f"(seq / {SEGMENT_SIZE})"), "campaign", "source"),
    key="seq",
)

# The `size` of each group of alike messages in a large campaign, from `seq` on: see tallies.py.
tallies = _table(
    "tallies",
    *_required(BigInteger, "segment", "campaign", "seq", "size"),
    *_optional(Text, "account"),
    *_optional(SmallInteger, "route", "cause", "folder"),
    *_optional(Integer, "flags"),
    *_optional(BigInteger, "source", "cause_id", "label_event"),
    *_optional(Double, "held_until"),
    Index("tallies_by_campaign", "segment", "campaign", "source"),
)

# Counts for a window of traffic, which outlive its messages' rows.
totals = _table(
    "totals",
    *_required(BigInteger, "first_message", "last_message"),
    *_required(Double, "started_at", "ended_at"),
    *_optional(SmallInteger, "category"),
    *_required(SmallInteger, "route", "score_bin", "followed"),
    *_required(BigInteger, "messages", "score_sum"),
    *_required(BigInteger, "disguised", "novel", "long", "ambiguous", "spam_like"),
    Index("totals_by_message", "last_message"),
)

accounts = _table("accounts", *_required(Double, "first_seen"), key="name", kind=Text)

# An account's sums from the first message to the end of a window in which it sent.
account_totals = _table(
    "account_totals",
    *_required(Text, "account"),
    *_required(BigInteger, "last_message"),
    *_required(Double, "started_at"),
    *_required(BigInteger, "messages", "blocked", "held", "imitations", "codes", "score_sum"),
    Index("account_totals_by_account", "account", "last_message"),
)

# The reviews of a window of traffic whose rows may be deleted: see reviews.py.
past_reviews = _table(
    "past_reviews",
    *_required(BigInteger, "first_message"),
    *_required(sa.LargeBinary, "packed"),
    key="last_message",
)

# A removed rule keeps its row, as its history.
rules = _table(
    "rules",
    *_required(Text, "action"),
    *_optional(Text, "sender", "domain", "number", "account", "contains"),
    *_required(Text, "author"),
    *_optional(Text, "note"),
    *_required(Double, "created_at"),
    *_optional(Double, "expires", "removed_at"),
    *_optional(Text, "removed_by"),
    *_required(BigInteger, "hits"),
    # The number of the change that added it or, later, removed it.
    *_required(BigInteger, "change"),
    *_optional(Text, "recipient"),
    *_optional(BigInteger, "per_hour", "replaces"),
    # The names of the lists that it came from, one on each line.
    *_optional(Text, "lists"),
    Index("rules_by_change", "change"),
)

rule_hits = _table(
    "rule_hits",
    *_required(BigInteger, "rule", "seq"),
    Index("rule_hits_by_rule", "rule", "seq"),
    Index("rule_hits_by_message", "seq"),
)

# How many messages each limit let pass in each second of the last hour.
limit_counts = _table(
    "limit_counts",
    *_required(BigInteger, "rule"),
    *_required(Double, "at"),
    *_required(Integer, "messages"),
    Index("limit_counts_by_rule", "rule", "at", "messages"),
)

# Recipients' reports of spam. `seq` is the message that was matched, or kept for want of one.
user_reports = _table(
    "user_reports",
    *_required(BigInteger, "seq"),
    *_optional(Text, "reporter"),
    *_required(Double, "at"),
    # The message that stands for the campaign in the queue, and a `records.ReportState`.
    *_required(BigInteger, "item"),
    *_required(Text, "state"),
    *_required(BigInteger, "campaign", default="0"),
    Index("user_reports_by_campaign", "campaign", "state"),
    Index("user_reports_by_message", "seq"),
    Index("user_reports_by_item", "item"),
    Index("user_reports_by_reporter", "reporter", "id"),
    Index("user_reports_by_state", "state"),
)

# Reviewers' corrections of a category, append-only. The latest for a message holds.
category_labels = _table(
    "category_labels",
    *_required(BigInteger, "seq"),
    *_required(SmallInteger, "category"),
    *_required(Text, "reviewer"),
    *_required(Double, "at"),
    Index("category_labels_by_message", "seq"),
)

queue_items = _table(
    "queue_items",
    *_required(Text, "reason"),
    *_required(Double, "priority"),
    *_required(BigInteger, "copies"),
    *_required(Double, "queued_at"),
    *_required(Boolean, "waiting", "expired"),
    *_optional(Double, "closed_at"),
    *_optional(Text, "claimed_by"),
    *_optional(Double, "claimed_until"),
    *_required(BigInteger, "campaign", default="0"),
    # The label event that answered it.
    *_optional(BigInteger, "closed_by"),
    # The item whose held copies it took over, when a label or an erasure closed that one.
    *_optional(BigInteger, "succeeds"),
    Index("queue_by_campaign", "campaign"),
    Index("queue_by_age", "waiting", "queued_at"),
    Index("queue_by_priority", "waiting", "priority", "seq"),
    Index("queue_by_claim", "claimed_by"),
    key="seq",
)

# Each message chosen for review, with the chance it had and the queue item that answers for it.
selections = _table(
    "selections",
    *_required(BigInteger, "item"),
    *_required(Double, "chance"),
    Index("selections_by_item", "item"),
    key="seq",
)

# The messages that are held now. `account` is empty for those that take no room.
holds = _table(
    "holds",
    *_required(Double, "until"),
    *_optional(Text, "account"),
    # What it adds to its queue item's priority.
    *_required(Double, "loss"),
    Index("holds_by_deadline", "until"),
    Index("holds_by_account", "account"),
    key="seq",
)

# Who has sent each campaign: see owners.py. A row that changes gets a new id, so that scorers can
# catch up.
claims = _table(
    "claims",
    *_required(BigInteger, "first_id", "campaign", "party", "example", "messages"),
    *_required(Double, "first_at", "last_at", "at"),
    *_required(Text, "contacts"),
)

# The label events whose messages have not all been moved yet.
unsettled = _table("unsettled", key="event")

label_events = _table(
    "label_events",
    *_required(BigInteger, "seq"),
    *_optional(Text, "label"),
    *_required(Text, "reviewer"),
    *_required(Double, "at"),
    *_required(Text, "origin"),
    *_optional(Double, "chance"),
    *_optional(BigInteger, "cancels"),
    # A label with no scope only trains. `last_message` is the latest that had arrived.
    *_optional(Text, "scope"),
    *_optional(BigInteger, "campaign", "last_message"),
    Index("label_events_by_message", "seq"),
    Index("label_events_by_campaign", "campaign"),
)

# The current label of each message: its latest event that no other cancels.
labels = _table(
    "labels",
    *_required(BigInteger, "event"),
    *_required(Text, "label"),
    key="seq",
)

outcomes = _table(
    "outcomes",
    *_required(BigInteger, "seq"),
    *_required(SmallInteger, "folder"),
    *_required(Text, "cause"),
    *_required(Double, "at"),
    # The label event that moved it, or that withdrew a label.
    *_optional(BigInteger, "event"),
    Index("outcomes_by_message", "seq"),
)

model_versions = _table(
    "model_versions",
    *_required(Double, "created_at"),
    *_required(BigInteger, "first_message"),
    *_required(Text, "kind"),
    *_required(Integer, "feature_version"),
    *_required(BigInteger, "labels", "last_label_id"),
    *_required(Double, "spam_rate", "low", "block", "high"),
    *_required(Text, "evidence"),
    *_required(sa.LargeBinary, "weights"),
    *_optional(Double, "pinned_at"),
    key="version",
)

runs = _table(
    "runs",
    *_required(Double, "at"),
    *_required(Text, "trigger", "verdict", "reason"),
    *_optional(BigInteger, "version"),
    *_required(BigInteger, "label_mark"),
)

alarms = _table(
    "alarms",
    *_required(Double, "at"),
    *_required(BigInteger, "message", "since_message"),
    *_required(Text, "signal"),
    *_required(Double, "before", "after"),
    *_optional(Text, "status"),
    *_optional(BigInteger, "until_message", "size"),
    # JSON numbers that tell which messages or labels the alarm is about. They hold no text.
    *_optional(Text, "marker"),
)

# The review page's sessions. `key` is a hash of the cookie, so no row can be used to sign in.
sessions = _table(
    "sessions",
    *_required(Double, "used_at", "signed_in_until"),
    # JSON: the label events of each action, latest last.
    *_required(Text, "undo_steps"),
    key="key",
    kind=Text,
)

# PDUs that the SMPP proxy has acknowledged and not yet passed on: see spool.py.
smpp_spool = _table(
    "smpp_spool",
    *_required(Text, "account", "target", "stage"),
    *_optional(sa.LargeBinary, "pdu"),
    *_required(Double, "at", "expires"),
    # The id of the stored message that it is a part of, or reports on.
    *_optional(Id, "message"),
    # A receipt with no text or address, for the client if `pdu` is erased.
    *_optional(sa.LargeBinary, "stand_in"),
    *_optional(Text, "upstream_key"),
    *_required(Double, "due"),
    Index("smpp_spool_by_stage", "stage", "target", "id"),
    Index("smpp_spool_by_message", "message"),
    Index("smpp_spool_by_expiry", "expires"),
)

# The ids that the SMPP proxy gave to clients, beside those of the SMSC.
smpp_ids = _table(
    "smpp_ids",
    *_required(Text, "account"),
    *_optional(Text, "message"),
    *_required(Double, "at"),
    *_optional(Text, "upstream_id", "upstream_key"),
    *_optional(SmallInteger, "state"),
    Index("smpp_ids_by_upstream_key", "upstream_key"),
    Index("smpp_ids_by_age", "at"),
)

# Small JSON values by name: monitor state and cursors.
state = _table("state", *_required(Text, "value"), key="name", kind=Text)
