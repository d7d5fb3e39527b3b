"""What a recipient's report does: it asks for a review, out of the budget, and moves nothing."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spamloop.campaigns.reach import Reach
from spamloop.campaigns.sources import origins_of
from spamloop.clock import DAY
from spamloop.config import Config
from spamloop.errors import InputError
from spamloop.inert import MAX_ID_LENGTH
from spamloop.records import ReportState, UserReport
from spamloop.review.credit import reserve, spare
from spamloop.storage import labels, ledger, queue, user_reports
from spamloop.storage.database import Connection, Database
from spamloop.storage.messages import SPAM
from spamloop.storage.user_reports import Reported, Stored
from spamloop.text.contacts.senders import address_of, canonical_sender, names_of, sender_kind
from spamloop.text.words import is_word

_FORWARDED = re.compile(r"\s*(?:(?:fwd?|forwarded(?: message)?) ?:\s*)*", re.IGNORECASE)
_LEAD_IN = re.compile(
    r"(?i)^(?:(?:it|its|it's|the|was|is|came|sent|from|by|sender|sender's|number|phone)[ :]+)*"
    r"|[\u200e\u200f\u202a-\u202e\u2066-\u2069]"
)
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9&_-]{1,14}")
_MINUTES_FOR_A_NAME = 15
# A shorter text can be part of another by chance.
_SHORTEST_PART = 30
# So many people must report a source that was labelled ham before it is looked at again.
_REPORTERS_TO_REOPEN = 3
# A flood of reports gets this share of what held messages may spend, and none of the audit's.
_SHARE_OF_BAND = 0.5
# Credit that such a flood leaves for held messages.
_ITEMS_LEFT = 3


class Forwarded(NamedTuple):
    """A reported text, as it is stored if no message can stand for it."""

    text: str
    sender: str | None
    contacts: str
    p_spam: float
    campaign: int
    source: int
    account: str | None = None


def without_prefix(text: str) -> str:
    """
    >>> without_prefix("Fwd: FW: Pay at bad.example ")
    'Pay at bad.example'
    """
    if not (text := _FORWARDED.sub("", text, count=1).rstrip()):
        raise InputError("The report is empty. Give the text that was forwarded.")
    return text


def report(
    database: Database, config: Config, forwarded: Forwarded, reporter: str | None, now: float
) -> UserReport:
    """`reporter` is in canonical form."""
    if reporter and len(forwarded.text) <= MAX_ID_LENGTH:
        # 7726 asks for the text, and then in a second message for its sender.
        with database.read() as connection:
            last = user_reports.last_by(connection, reporter, now - DAY)
        if last and (sender := _sender_told(forwarded.text, last, now)):
            with database.write() as connection:
                # Read again, since an erasure may have come between.
                if last := user_reports.last_by(connection, reporter, now - DAY):
                    return _add_sender(connection, last, sender, reporter, config, now)
    with database.read() as connection:
        found = _copies(connection, forwarded, reporter, config.region)
    with database.write() as connection:
        # Looked for again under the lock, so that two reports at once keep one text.
        found = found or user_reports.in_campaign(
            connection, forwarded.campaign, forwarded.contacts
        )
        if not found:
            user_reports.keep(connection, forwarded._asdict(), now)
            found = user_reports.in_campaign(connection, forwarded.campaign, forwarded.contacts)
        return _file(connection, found, forwarded, reporter, config, now)


def requeue_imitations(database: Database, config: Config, now: float) -> None:
    """Ask again about reports whose item turned out to be ham, if their contacts differ."""
    with database.read() as connection:
        if not user_reports.unlike_their_ham(connection):
            return
    with database.write() as connection:
        for old, new in user_reports.unlike_their_ham(connection).items():
            user_reports.split_off(connection, old, new)
            _count_pending(connection)
        _admit_with_spare_credit(connection, config, now)


def save_credit(totals: ledger.Ledger, earned: float, config: Config) -> None:
    """Put part of what a batch has `earned` aside, for pending reports and the reserve."""
    share = _SHARE_OF_BAND * (1 - config.review.audit_share)
    saved = min(share * earned, totals.pending_reports - totals.report_credit)
    totals.balance -= saved
    totals.report_credit += saved


def affordable(totals: ledger.Ledger, config: Config) -> int:
    return max(int(totals.report_credit + reserve(config)), 0)


def admit(connection: Connection, config: Config, now: float) -> list[int]:
    """Queue as many pending campaigns as the credit put aside pays for. Returns those."""
    user_reports.expire_pending(connection, now - config.hold_seconds)
    totals, pending = ledger.read(connection), user_reports.pending_items(connection)
    admitted = pending[: affordable(totals, config)]
    for item, campaign in admitted:
        weight = config.costs.missed_spam * user_reports.reporters(connection, item)
        columns: dict[str, Sequence[object]] = {
            "seq": [item],
            "campaign": [campaign],
            "priority": [config.costs.review + weight],
        }
        queue.add_items(connection, {**columns, "reason": ["reported"]}, now)
        user_reports.set_state(connection, item, "queued")
    left, credit = len(pending) - len(admitted), totals.report_credit - len(admitted)
    unused = max(credit - left, 0.0)
    balance = totals.balance + unused
    ledger.update(connection, pending_reports=left, report_credit=credit - unused, balance=balance)
    return [item for item, _ in admitted]


def _admit_with_spare_credit(connection: Connection, config: Config, now: float) -> list[int]:
    totals = ledger.read(connection)
    left = _ITEMS_LEFT if totals.pending_reports > 1 else 0
    credit = min(totals.report_credit + spare(totals, config) - left, totals.pending_reports)
    if (taken := credit - totals.report_credit) > 0:
        ledger.update(connection, balance=totals.balance - taken, report_credit=credit)
        totals.report_credit = credit
    return admit(connection, config, now) if affordable(totals, config) else []


def _count_pending(connection: Connection) -> None:
    ledger.update(connection, pending_reports=ledger.read(connection).pending_reports + 1)


def _file(
    connection: Connection,
    found: Sequence[Stored],
    forwarded: Forwarded,
    reporter: str | None,
    config: Config,
    now: float,
) -> UserReport:
    own = found[0]
    item, state = _join(connection, own, reporter, config, now)
    if item is None or (
        state == "pending" and not user_reports.pending_item(connection, own.campaign)
    ):
        item = _open(connection, found, item, forwarded, reporter, now)
    if state == "pending":
        state = "queued" if item in _admit_with_spare_credit(connection, config, now) else state
    return UserReport(own.id, own.seq > 0, user_reports.reporters(connection, item), state)


def _sender_told(text: str, last: Reported, now: float) -> str | None:
    """The sender, if the text is one. A short greeting can be the spam itself, so a name counts
    only soon after the report."""
    told = _LEAD_IN.sub("", text).strip(" .'\"")
    if sender_kind(told) != "name" or told.casefold() == (last.sender or "").casefold():
        return told or None
    is_name = _NAME.fullmatch(told) and not is_word(told.lower())
    return told if is_name and now - last.at < _MINUTES_FOR_A_NAME * 60 else None


def _add_sender(
    connection: Connection, last: Reported, sender: str, reporter: str, config: Config, now: float
) -> UserReport:
    """A kept text gets the sender. A report of traffic moves to that sender's copy."""
    forwarded = Forwarded(*(getattr(last, name) for name in Forwarded._fields))._replace(
        sender=sender
    )
    if last.seq < 0 and last.sender is None:
        (source,) = origins_of([forwarded], config.region).sources(np.array([last.campaign]))
        user_reports.set_sender(connection, last.seq, sender, int(source))
    found = _copies(connection, forwarded, reporter, config.region)
    own = next((one for one in found[:1] if _is_from(one, sender, config.region)), last)
    if own.source != last.source and own.seq != last.seq and last.state == "labelled":
        # That label was of another source.
        user_reports.remove(connection, last.report)
        return _file(connection, found, forwarded, reporter, config, now)
    user_reports.move(connection, last.report, own.seq)
    state: ReportState = "labelled" if last.is_answered else last.state
    return UserReport(own.id, own.seq > 0, user_reports.reporters(connection, last.item), state)


def _is_from(message: Stored, sender: str | None, region: str | None) -> bool:
    names = names_of(canonical_sender(message.sender, region), region)
    return bool(sender) and address_of(canonical_sender(sender, region), region) in names


def _copies(
    connection: Connection, report: Forwarded, reporter: str | None, region: str | None
) -> list[Stored]:
    """Messages of its campaign with its contacts, the likeliest to be the one forwarded first.

    Contacts must agree, or a report of a phishing copy would land on the genuine notice.
    """
    found = user_reports.in_campaign(connection, report.campaign, report.contacts)
    if report.contacts and not any(one.seq > 0 for one in found):
        others = user_reports.with_contacts(connection, report.contacts)
        found += [one for one in others if _quotes(report.text, one.text)]

    def likelihood(message: Stored) -> tuple[int, ...]:
        return (
            message.seq > 0,
            canonical_sender(message.recipient, region) == reporter,
            _is_from(message, report.sender, region),
            message.text.strip() == report.text,
            message.route != SPAM,
            message.seq,
        )

    return sorted(found, key=likelihood, reverse=True)


def _quotes(one: str, other: str) -> bool:
    part, whole = sorted((one, other.strip()), key=len)
    return len(part) >= _SHORTEST_PART and part in whole


def _join(
    connection: Connection, own: Stored, reporter: str | None, config: Config, now: float
) -> tuple[int | None, ReportState]:
    """Count the report under the message that waits for its campaign, or under its label.

    That message with "pending" though nothing is pending means that its ham label is disputed.
    """
    label = Reach(labels.reaching(connection, [own.campaign])).of_message(own.seq, own.source)
    # Moving an audit item up would favour reported messages in the estimates.
    waiting = [
        one for one in queue.of_campaigns(connection, [own.campaign]) if one.reason != "audit"
    ]
    nearest = max(
        waiting, key=lambda one: (one.reason == "reported", one.source == own.source), default=None
    )
    item: int | None
    state: ReportState
    if nearest and (not label or nearest.source == own.source):
        item, state = nearest.seq, "queued"
    elif (item := user_reports.pending_item(connection, own.campaign)) and not (
        label and label.label == "spam"
    ):
        state = "pending"
    elif label:
        item, state = label.seq, "labelled"
    else:
        return None, "pending"
    before = user_reports.reporters(connection, item)
    user_reports.add(connection, own.seq, own.campaign, item, reporter, state, now)
    if state == "queued" and user_reports.reporters(connection, item) > before:
        queue.add_expected_loss(connection, {item: config.costs.missed_spam})
    is_ham = state == "labelled" and label and label.label == "ham"
    disputed = is_ham and user_reports.reporters(connection, item, state) >= _REPORTERS_TO_REOPEN
    return item, "pending" if disputed else state


def _open(
    connection: Connection,
    found: Sequence[Stored],
    disputed: int | None,
    forwarded: Forwarded,
    reporter: str | None,
    now: float,
) -> int:
    """Make a message of the reported source stand for the reports that no review has answered."""
    own = found[0]
    # A message is queued once. Labelling a drawn one on request would also bias the estimates.
    item = next((one.seq for one in found if one.source == own.source and not one.taken), None)
    if item is None:
        stand_in = {
            name: getattr(own, name) for name in Forwarded._fields if name in Stored._fields
        }
        item = user_reports.keep(connection, forwarded._asdict() | stand_in, now)
    user_reports.reopen(connection, own.campaign, disputed, item)
    user_reports.add(connection, own.seq, own.campaign, item, reporter, "pending", now)
    _count_pending(connection)
    return item
