"""What columns are usually called. Names are compared without case, spaces or punctuation."""

import re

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


def key(name: str) -> str:
    """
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
