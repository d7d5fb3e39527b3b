"""The ways to respond that a text offers: hosts, numbers, short codes, addresses and handles."""

from spamloop.text.contacts.find import contacts_in, find_contacts
from spamloop.text.contacts.hosts import canonical_host, is_public_suffix, registered_domain
from spamloop.text.contacts.link_traits import LINK_SIGNALS, link_signals
from spamloop.text.contacts.numbers import canonical_number
from spamloop.text.contacts.senders import SenderKind, canonical_sender, sender_kind

__all__ = [
    "LINK_SIGNALS",
    "SenderKind",
    "canonical_host",
    "canonical_number",
    "canonical_sender",
    "contacts_in",
    "find_contacts",
    "is_public_suffix",
    "link_signals",
    "registered_domain",
    "sender_kind",
]
