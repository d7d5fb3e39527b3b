"""What columns are usually called, and how labels are spelled."""

import re
import unicodedata
from collections.abc import Mapping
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
# The column by which our own exports are known.
EXPORT_MARK = "p_spam"
# What spreadsheets, pandas, polars and R call a column that had no name.
_UNNAMED = re.compile(r"(unnamed|duplicated|column|field|x)?\d*")

LABEL_WORDS = frozenset({"ham", "spam", "smishing"})
LABEL_CODES = {"0": "ham", "1": "spam", "false": "ham", "true": "spam"}
_MISSING = frozenset({"n/a", "na", "nan", "null", "-", "?", "#n/a"})
_CLASS_NAME = re.compile(r"-?\d{1,3}|[^\W\d][\w/-]{0,29}( [\w/-]{1,20}){0,2}")
_NOT_SPAM = re.compile(r"no[nt]?[ _-]?spam")
_LONGEST = 80


def key(name: str) -> str:
    """Names are compared without case, spaces or punctuation.

    >>> key(" Message_ID ")
    'messageid'
    """
    return re.sub(r"[\W_]+", "", name.casefold())


def is_known(name: str) -> bool:
    """Whether it shows its row to be a header. "account" and "to" may as well be values."""
    roles = ("text", "label", "id", "sender", "time")
    return len(name) < 40 and any(key(name) in _RANKS[role] for role in roles)


def is_unnamed(name: str) -> bool:
    return bool(_UNNAMED.fullmatch(key(name)))


def _ranks(role: str, names: list[str]) -> dict[str, int]:
    usual = _RANKS.get(role, {})
    ranks = {name: usual[key(name)] for name in names if key(name) in usual}
    if ranks or role not in ("text", "label"):
        return ranks
    # In nested JSON "data.text" is the text, but "user.id" is not the message's id.
    return {name: usual[end] for name in names if (end := key(name.rpartition(".")[2])) in usual}


def ranked(role: str, names: list[str]) -> list[str]:
    """The usual names for a role, best first."""
    ranks = _ranks(role, names)
    return sorted(ranks, key=lambda name: (ranks[name], name))


def named_for(role: str, names: list[str]) -> list[int]:
    """The positions of the best names for a role."""
    ranks = _ranks(role, names)
    best = min(ranks.values(), default=-1)
    return [at for at, name in enumerate(names) if ranks.get(name) == best]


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


def is_class_name(label: str) -> bool:
    """Whether this could name a class, as opposed to being a piece of a broken row."""
    return bool(_CLASS_NAME.fullmatch(label))


def spelled(label_map: Mapping[str, str]) -> dict[str, str]:
    return {spelling(old): spelling(new) for old, new in label_map.items()}
