"""What columns are usually called, and how labels are spelled."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

# For each role, groups of names: an earlier group wins, and two names in one group are a tie.
NAMES = {
    "text": (
        "text message body content sms msg v2 messagetext messagebody smstext textmessage "
        "smsmessage messagecontent smsbody smscontent",
        "texts messages comment commenttext tweet txt sentence",
    ),
    "label": (
        "label",
        "labels class truth target isspam spam v1 spamlabel hamspam spamham classification",
        "category",
    ),
    "id": ("id", "messageid msgid smsid commentid messagesid", "sid uuid guid"),
    "sender": ("sender from", "author address originator fromnumber senderid"),
    "time": (
        "sentat timestamp datetime",
        "date",
        "time datesent receivedat datereceived createdat sent",
    ),
    "account": ("account accountid accountsid", "customerid tenant tenantid"),
    "recipient": ("recipient to", "tonumber destination receiver"),
}
_RANKS = {
    role: {name: rank for rank, group in enumerate(groups) for name in group.split()}
    for role, groups in NAMES.items()
}
# They show a row to be a header. "account" and "to" may as well be values.
HEADINGS = {name for role in ("text", "label", "id", "sender", "time") for name in _RANKS[role]}
# The column by which our own exports are known.
EXPORT_MARK = "p_spam"

LABEL_WORDS = frozenset({"ham", "spam", "smishing"})
LABEL_CODES = {"0": "ham", "1": "spam", "false": "ham", "true": "spam"}
_MISSING = frozenset({"n/a", "na", "nan", "null", "-", "?", "#n/a"})
# Whether a label could name a class, as opposed to being a piece of a broken row.
is_class_name = re.compile(r"-?\d{1,3}|[^\W\d][\w/-]{0,29}( [\w/-]{1,20}){0,2}").fullmatch
_NOT_SPAM = re.compile(r"no[nt]?[ _-]?spam")
_LONGEST = 80


def key(name: str) -> str:
    """Names are compared without case, spaces or punctuation.

    >>> key(" Message_ID ")
    'messageid'
    """
    return re.sub(r"[\W_]+", "", name.casefold())


def position(wanted: str, names: list[str]) -> list[int]:
    """Of the name, or of the number from 1, that a flag gives. Empty if there is none."""
    if wanted in names:
        return [names.index(wanted)]
    if wanted.isdecimal():
        return [int(wanted) - 1] * (0 < int(wanted) <= len(names))
    return [at for at, name in enumerate(names) if name and key(name) == key(wanted)][:1]


def listed(names: list[str], positions: Iterable[int]) -> str:
    """Each as a flag would take it."""
    shown = [repr(names[n]) if 0 < len(names[n].strip()) < 80 else str(n + 1) for n in positions]
    return ", ".join(shown[:12]) + (", …" if shown[12:] else "")


def ranks(role: str, names: list[str]) -> dict[str, int]:
    """Those that are usual names for a role, best first."""
    usual = _RANKS.get(role, {})
    found = {name: usual[key(name)] for name in names if key(name) in usual}
    if not found and role in ("text", "label"):
        # In nested JSON "data.text" is the text, but "user.id" is not the message's id.
        found = {n: usual[end] for n in names if (end := key(n.rpartition(".")[2])) in usual}
    return {name: found[name] for name in sorted(found, key=found.__getitem__)}


def named_for(role: str, names: list[str]) -> list[int]:
    """The positions of the best names for a role."""
    found = ranks(role, names)
    best = min(found.values(), default=-1)
    return [at for at, name in enumerate(names) if found.get(name) == best]


def spelling(cell: str) -> str:
    """One form for all ways to write a label. Empty if the cell holds none.

    >>> [spelling(cell) for cell in (" SPAM.", "1.0", "0,00", "N/A", "Not spam")]
    ['spam', '1', '0', '', 'ham']
    """
    return _spelling(cell) if len(cell) <= _LONGEST else cell


@lru_cache(maxsize=1024)
def _spelling(cell: str) -> str:
    name = unicodedata.normalize("NFKC", cell).lower().strip().strip("\"'\ufeff\x00").rstrip(".")
    if number := re.fullmatch(r"(-?\d+)([.,]0{1,2}|\.0+)?(e\+?0+)?", name):
        return number[1]
    return "" if name in _MISSING else "ham" if _NOT_SPAM.fullmatch(name) else name
