"""What a recipient's report does: it asks for a review, out of the budget, and moves nothing."""

from collections.abc import Sequence

from spamloop.config import Config
from spamloop.records import ReportState, UserReport
from spamloop.review import upkeep
from spamloop.review.credit import reserve, spare
from spamloop.review.report_matching import Forwarded, alike, copies
from spamloop.storage import ledger, queue, user_reports
from spamloop.storage.database import Connection, Database
from spamloop.storage.user_reports import ReviewState, Stored

# So many people must report a campaign that was labelled ham before it is looked at again.
_REPORTERS_TO_REOPEN = 3
# A flood of reports gets this share of what held messages may spend, and none of the audit's.
_SHARE_OF_BAND = 0.5
# Credit that such a flood leaves for held messages.
_ITEMS_LEFT = 3


def report(
    database: Database, config: Config, forwarded: Forwarded, p_spam: float, now: float
) -> UserReport:
    upkeep.expire_overdue(database, config, now)
    requeue_imitations(database, config, now)
    with database.read() as connection:
        found = copies(connection, forwarded, config.region)
    with database.write() as connection:
        # Looked for under the lock, so that two reports at once open one item.
        earlier = alike(forwarded, user_reports.recent_items(connection))
        found = found or [each for each in earlier if each.text == forwarded.text]
        seq = found[0].seq if found else _keep(connection, forwarded, p_spam, now)
        related = _related(connection, seq, found, earlier)
        item, state = _join(connection, related, seq, forwarded, config, now)
        if item is None or _is_disputed(connection, related, item, state):
            item = _open(connection, related, item, seq, forwarded, p_spam, now)
            state = "pending"
        if state == "pending":
            _take_spare_credit(connection, config, now)
            state = "queued" if item in admit(connection, config, now) else state
        id = found[0].id if found else user_reports.kept_id(seq)
        return UserReport(id, seq > 0, user_reports.reporters(connection, item), state)


def requeue_imitations(database: Database, config: Config, now: float) -> None:
    """Ask again about reports whose item turned out to be ham, if their contacts differ."""
    with database.read() as connection:
        if not user_reports.unlike_their_ham(connection):
            return
    with database.write() as connection:
        for old, new in user_reports.unlike_their_ham(connection).items():
            user_reports.split_off(connection, old, new)
        _take_spare_credit(connection, config, now)
        admit(connection, config, now)


def save_credit(totals: ledger.Ledger, arrivals: int, config: Config) -> None:
    """Put part of what `arrivals` messages earn aside, for pending reports and the reserve."""
    earned = arrivals * config.review.budget * (1 - config.review.audit_share)
    saved = min(_SHARE_OF_BAND * earned, totals.pending_reports - totals.report_credit)
    totals.balance -= saved
    totals.report_credit += saved


def affordable(totals: ledger.Ledger, config: Config) -> int:
    return max(int(totals.report_credit + reserve(config)), 0)


def admit(connection: Connection, config: Config, now: float) -> list[int]:
    """Queue as many pending campaigns as the credit put aside pays for. Returns those."""
    totals, pending = ledger.read(connection), _pending(connection, config, now)
    admitted = pending[: affordable(totals, config)]
    for item in admitted:
        weight = config.costs.missed_spam * user_reports.reporters(connection, item)
        priority = [config.costs.review + weight]
        queue.add_items(
            connection, {"seq": [item], "reason": ["reported"], "priority": priority}, now
        )
        user_reports.set_state(connection, item, "queued")
    left, credit = len(pending) - len(admitted), totals.report_credit - len(admitted)
    unused = max(credit - left, 0.0)
    balance = totals.balance + unused
    ledger.update(connection, pending_reports=left, report_credit=credit - unused, balance=balance)
    return admitted


def _pending(connection: Connection, config: Config, now: float) -> list[int]:
    user_reports.expire_pending(connection, upkeep.queue_cutoff(config, now))
    return user_reports.pending_items(connection)


def _take_spare_credit(connection: Connection, config: Config, now: float) -> None:
    totals, wanted = ledger.read(connection), len(_pending(connection, config, now))
    left = _ITEMS_LEFT if wanted > 1 else 0
    credit = min(totals.report_credit + spare(totals, config) - left, wanted)
    if (taken := credit - totals.report_credit) > 0:
        ledger.update(connection, balance=totals.balance - taken, report_credit=credit)


def _related(
    connection: Connection, seq: int, found: Sequence[Stored], earlier: Sequence[Stored]
) -> list[ReviewState]:
    """The messages that could stand for the report's campaign, the nearest first."""
    seqs = [number for each in (*found, *earlier) for number in (each.seq, each.campaign)]
    return user_reports.review_states(connection, [seq, *seqs])


def _join(
    connection: Connection,
    related: Sequence[ReviewState],
    seq: int,
    forwarded: Forwarded,
    config: Config,
    now: float,
) -> tuple[int | None, ReportState]:
    """Count the report under a message that waits for a label, or else one that has one."""
    # Moving an audit item up would favour reported messages in the estimates.
    waiting = [
        each
        for each in related
        if (each.waiting and each.reason != "audit") or (each.pending and not each.label)
    ]
    waiting.sort(key=lambda each: each.reason == "uncertain")
    # A ham label says nothing of a copy with other contacts.
    labelled = [
        each
        for each in related
        if each.label == "spam" or (each.label and each.contacts in (forwarded.contacts, None))
    ]
    if not (waiting or labelled):
        return None, "pending"
    item = (waiting or labelled)[0]
    state: ReportState = "queued" if item.waiting else "pending" if waiting else "labelled"
    before = user_reports.reporters(connection, item.seq)
    user_reports.add(connection, seq, item.seq, forwarded.reporter, state, now)
    if item.waiting and user_reports.reporters(connection, item.seq) > before:
        queue.add_expected_loss(connection, {item.seq: config.costs.missed_spam})
    return item.seq, state


def _is_disputed(
    connection: Connection, related: Sequence[ReviewState], item: int, state: ReportState
) -> bool:
    return (
        state == "labelled"
        and any(each.seq == item and each.label == "ham" for each in related)
        and user_reports.reporters(connection, item, "labelled") >= _REPORTERS_TO_REOPEN
    )


def _open(
    connection: Connection,
    related: Sequence[ReviewState],
    disputed: int | None,
    seq: int,
    forwarded: Forwarded,
    p_spam: float,
    now: float,
) -> int:
    """Make a message stand for the campaign, with its reports that no review has answered."""
    # A message is queued once. Labelling a drawn one on request would also bias the estimates.
    usable = (
        each.seq
        for each in related
        if each.readable and each.contacts in (forwarded.contacts, None)
        if not (each.label or each.reason or each.drawn)
    )
    item = next(usable, None) or _keep(connection, forwarded, p_spam, now)
    user_reports.reopen(
        connection, [each.seq for each in related if not each.label], disputed, item
    )
    user_reports.add(connection, seq, item, forwarded.reporter, "pending", now)
    return item


def _keep(connection: Connection, forwarded: Forwarded, p_spam: float, now: float) -> int:
    columns = forwarded._asdict() | {"p_spam": p_spam}
    del columns["reporter"]
    return user_reports.keep(connection, columns, now)
