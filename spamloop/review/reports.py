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
from spamloop.storage.database import Connection, Database, Row
from spamloop.storage.messages import SPAM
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
        last = database.ask(user_reports.last_by, reporter, now - DAY)
        if last and (sender := _sender_told(forwarded.text, last, now)):
            with database.write() as connection:
                # Read again, since an erasure may have come between.
                if last := user_reports.last_by(connection, reporter, now - DAY):
                    return _add_sender(connection, last, sender, reporter, config, now)
    found = database.ask(_copies, forwarded, reporter, config.region)
    same = forwarded.campaign, forwarded.contacts
    with database.write() as connection:
        # Looked for again under the lock, so that two reports at once keep one text.
        if not (found := found or user_reports.in_campaign(connection, *same)):
            user_reports.keep(connection, forwarded._asdict(), now)
            found = user_reports.in_campaign(connection, *same)
        return _file(connection, found, reporter, config, now)


def requeue_imitations(database: Database, config: Config, now: float) -> None:
    """Ask again about reports whose item turned out to be ham, if their contacts differ."""
    if not database.ask(user_reports.unlike_their_ham):
        return
    with database.write() as connection:
        for old, new in user_reports.unlike_their_ham(connection):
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
    pending = user_reports.pending_items(connection, now - config.hold_seconds)
    totals = ledger.read(connection)
    admitted = pending[: affordable(totals, config)]
    for item, campaign in admitted:
        weight = config.costs.missed_spam * user_reports.reporters(connection, item)
        own = {"seq": item, "campaign": campaign, "priority": config.costs.review + weight}
        queue.add_item(connection, now, **own, reason="reported")
        user_reports.mark_queued(connection, item)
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
    connection: Connection, found: Sequence[Row], reporter: str | None, config: Config, now: float
) -> UserReport:
    """Count a report of the first of these copies, and ask for a review if none is on its way."""
    own = found[0]
    item, state = _join(connection, own, reporter, config, now)
    is_pending = user_reports.pending_item(connection, own.campaign)
    if item is None or (state == "pending" and not is_pending):
        # A message is queued once. Labelling a drawn one on request would also bias the estimates.
        free = next((one.seq for one in found if one.source == own.source and not one.taken), None)
        disputed, item = item, free or user_reports.keep(connection, _kept(own)._asdict(), now)
        user_reports.reopen(connection, own.campaign, disputed, item)
        user_reports.add(connection, own, item, reporter, "pending", now)
        _count_pending(connection)
    if state == "pending" and item in _admit_with_spare_credit(connection, config, now):
        state = "queued"
    return _receipt(connection, own, item, state)


def _kept(message: Row) -> Forwarded:
    return Forwarded(*(getattr(message, name) for name in Forwarded._fields))


def _receipt(connection: Connection, own: Row, item: int, state: ReportState) -> UserReport:
    return UserReport(own.id, own.seq > 0, user_reports.reporters(connection, item), state)


def _sender_told(text: str, last: Row, now: float) -> str | None:
    """The sender, if the text is one. A short greeting can be the spam itself, so a name counts
    only soon after the report."""
    told = _LEAD_IN.sub("", text).strip(" .'\"")
    if sender_kind(told) != "name" or told.casefold() == (last.sender or "").casefold():
        return told or None
    is_name = _NAME.fullmatch(told) and not is_word(told.lower())
    return told if is_name and now - last.at < _MINUTES_FOR_A_NAME * 60 else None


def _add_sender(
    connection: Connection, last: Row, sender: str, reporter: str, config: Config, now: float
) -> UserReport:
    """A kept text gets the sender. A report of traffic moves to that sender's copy."""
    forwarded = _kept(last)._replace(sender=sender)
    if last.seq < 0 and last.sender is None:
        (source,) = origins_of([forwarded], config.region).sources(np.array([last.campaign]))
        user_reports.set_sender(connection, last.seq, sender, int(source))
    found = _copies(connection, forwarded, reporter, config.region)
    own = next((one for one in found[:1] if _is_from(one, sender, config.region)), last)
    if own.source != last.source and own.seq != last.seq and last.state == "labelled":
        # That label was of another source.
        user_reports.remove(connection, last.report)
        return _file(connection, found, reporter, config, now)
    user_reports.move(connection, last.report, own.seq)
    return _receipt(connection, own, last.item, "labelled" if last.is_answered else last.state)


def _is_from(message: Row, sender: str | None, region: str | None) -> bool:
    names = names_of(canonical_sender(message.sender, region), region)
    return bool(sender) and address_of(canonical_sender(sender, region), region) in names


def _copies(
    connection: Connection, report: Forwarded, reporter: str | None, region: str | None
) -> list[Row]:
    """Messages of its campaign with its contacts, the likeliest to be the one forwarded first.

    Contacts must agree, or a report of a phishing copy would land on the genuine notice.
    """
    found = user_reports.in_campaign(connection, report.campaign, report.contacts)
    if report.contacts and not any(one.seq > 0 for one in found):
        others = user_reports.with_contacts(connection, report.contacts)
        found += [one for one in others if _quotes(report.text, one.text)]

    def likelihood(message: Row) -> tuple[int, ...]:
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
    connection: Connection, own: Row, reporter: str | None, config: Config, now: float
) -> tuple[int | None, ReportState]:
    """Count the report under the message that waits for its campaign, or under its label.

    That message with "pending" though nothing is pending means that its ham label is disputed.
    """
    label = Reach(labels.reaching(connection, [own.campaign])).of_message(own.seq, own.source)
    # Moving an audit item up would favour reported messages in the estimates.
    waiting = [i for i in queue.of_campaigns(connection, [own.campaign]) if i.reason != "audit"]
    nearest = max(
        waiting, key=lambda i: (i.reason == "reported", i.source == own.source), default=None
    )
    verdict, item = label and label.label, user_reports.pending_item(connection, own.campaign)
    state: ReportState = "pending"
    if nearest and (not label or nearest.source == own.source):
        item, state = nearest.seq, "queued"
    elif label and (not item or verdict == "spam"):
        item, state = label.seq, "labelled"
    elif not item:
        return None, state
    before = user_reports.reporters(connection, item)
    user_reports.add(connection, own, item, reporter, state, now)
    if state == "queued" and user_reports.reporters(connection, item) > before:
        queue.add_expected_loss(connection, {item: config.costs.missed_spam})
    is_ham = state == "labelled" and verdict == "ham"
    disputed = is_ham and user_reports.reporters(connection, item, state) >= _REPORTERS_TO_REOPEN
    return item, "pending" if disputed else state
