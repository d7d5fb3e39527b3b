"""The one row of running totals that all scorers share."""

from dataclasses import dataclass, fields

from sqlalchemy import Connection, select

from spamloop.storage import rows
from spamloop.storage.schema import ledger


@dataclass
class Ledger:
    """`balance` is the review budget earned less that spent, the starting allowance aside."""

    messages: int
    blocked: int
    held: int
    balance: float
    audit_position: float
    mean_audit_weight: float
    alert_until: int
    label_erasures: int
    active_version: int | None
    shadow_blocked: int
    shadow_held: int
    hold_balance: float
    conflicts: int
    last_rule_change: int
    pending_reports: int
    report_credit: float
    category_version: int
    capacity: float
    capacity_at: float | None


_READ = select(*(ledger.c[field.name] for field in fields(Ledger)))
_UPDATE = ledger.update()


def read(connection: Connection) -> Ledger:
    return Ledger(*rows.quickly(connection, _READ)[0])


def update(connection: Connection, **changes: float | None) -> None:
    rows.quickly(connection, _UPDATE, **changes)
