"""Find the links, e-mail addresses and handles in a text."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from urllib.parse import unquote

from spamloop.text.contacts import hosts
from spamloop.text.contacts.brands import is_brand_domain
from spamloop.text.contacts.hosts import CACHE_SIZE, listed
from spamloop.text.contacts.redirects import carried_link
from spamloop.text.words import is_word

# Scripts without spaces run straight into a link, so they are part of a host only after "://".
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af"
_LETTER = rf"[^\W_{_UNSPACED}]"
_LABEL = rf"{_LETTER}++(?:-++{_LETTER}++)*+"
_PATH = r"(?::\d{1,5})?(?P<path>[/?][!#-;=?-~]*+)?"
_LINK = re.compile(
    rf"(?:(?P<scheme>://)(?:[^\s/@]{{0,256}}+@)*+|(?<!{_LETTER}))"
    rf"(?P<host>(?(scheme)(?:[\w\u0e31-\u0e4e-]++\.(?={_LETTER}))?){_LABEL}(?:\.{_LABEL})*+"
    rf"|(?<=://)\[[\da-fA-F:]{{2,39}}\]){_PATH}"
)
_MAILBOX = re.compile(r"[A-Za-z0-9][\w.+-]*@$", re.ASCII)
_INVITATION = re.compile(
    r"(?i)(?:\b(?:at|on|to|via|visit\w*|click|open|see|link|here|klik|unter|sur|en|em)|[:>👉])\s*$"
)
_CONTEXT, _LONGEST_MAILBOX, _MOST_REDIRECTS = 16, 65, 5
# What follows "://", up to a space that cuts its host in two, and the word after that.
_CUT_HOST = re.compile(r"(?a)([\w.-]{1,63}+) ([\w.-]{1,63}+(?:[/?][!-~]*+)?)")

_BRACKETED_DOT = re.compile(r"(?i) ?[\[({<] ?(?:\.|dot) ?[\])}>] ?|(?<=[a-z0-9])[。｡](?=[a-z])")
_SPACED_DOT = re.compile(
    r"(?i)(?<=\w)(?: dot | \. | \.)(?=(?:com|net|org|info|biz|xyz|icu|ly|ru|uk|example)\b"
    r"|co(?:\.| dot | \. )\w\w\b|[a-z]{2,6}/\w)|(?<=\w) dot (?=(?:top|shop|site|online|io)\b)"
    r"|(?<=\bwww)(?: dot | ?\. )|(?<=\w)\. (?=(?-i:com|ly)\b(?:/|$))"
    r"|(?<=\w)\. (?=(?-i:net|org|info|xyz|icu|top|vip|cc|cfd|sbs|xin|cyou|example)(?:/\w|$)"
    r"|(?-i:shop|site|online|club|live|click|link|help|life|app|io|co|me|us|ru|cn|gd|gy)/\w)"
)
# Browsers decode a host. A part before "@" is left alone, since it could decode to a slash.
_ESCAPED_HOST = re.compile(r"(://(?:[^\s/@]{0,256}+@)*+)([\w.-]*+%[\w.%-]++)")

_HANDLE = re.compile(
    r"(?<![\w@.])@([A-Za-z][A-Za-z0-9_]{3,31}+)(?![\w@-]|\.\w)"
    r"|(?i:\b(?:telegram|wechat|skype|snapchat|kik|instagram|line(?= ?id))(?: ?id\b ?:?| ?[:👉]))"
    r" ?([A-Za-z][A-Za-z0-9_]{3,31}+)(?![\w@:-]|\.\w)"
)
# More than the longest match of `_HANDLE`, with what it looks ahead at.
_HANDLE_REACH = 65
# No way of hiding a dot reaches further than this from its spot.
_DEFANGED_BEFORE, _DEFANGED_AFTER = 4, 14


def is_defanged(text: str, position: int) -> bool:
    """Whether `refang` may change something here. It is slow, and seldom does."""
    around = max(position - _DEFANGED_BEFORE, 0), position + _DEFANGED_AFTER
    return text[position] in "%:" or bool(
        _SPACED_DOT.search(text, *around) or _BRACKETED_DOT.search(text, *around)
    )


def refang(text: str) -> str:
    """
    >>> refang("hxxps://a[.]example or b dot com")
    'hxxps://a.example or b.com'
    """
    if "%" in text:
        text = _ESCAPED_HOST.sub(lambda match: match[1] + unquote(match[2]), text)
    return _SPACED_DOT.sub(".", _BRACKETED_DOT.sub(".", text)).replace("[:]", ":")


def find_links(
    text: str, position: int, end: int, redirects: int = 0
) -> Iterator[tuple[str, int, int]]:
    """The key and span of each link and e-mail address in a word. An address gives its host too."""
    while position < end and (match := _LINK.search(text, position, end)):
        scheme, written, path = match.groups()
        start, position = match.start("host"), match.end("host")
        if not (scheme or "." in written) or len(written) > hosts.LONGEST_HOST:
            continue
        if not scheme and text.startswith("@", position):
            continue
        mailbox = None
        if not scheme and text.endswith("@", 0, start):
            mailbox = _MAILBOX.search(text[max(start - _LONGEST_MAILBOX, 0) : start])
        has_path = bool(path) and path[0] == "/" and len(path) > 1
        host, doubtful = _read_host(written, bool(scheme or mailbox), has_path)
        if scheme and not host and (cut := _CUT_HOST.match(text, start)):
            if _is_one_host(*cut.groups()):
                for key in _keys_of(cut[1] + cut[2], redirects):
                    yield key, start, cut.end()
            continue
        if not host or (
            doubtful and not _INVITATION.search(text[max(start - _CONTEXT, 0) : start])
        ):
            continue
        position = match.end()
        if mailbox and not has_path:
            yield f"email:{mailbox[0].lower()}{host}", start - len(mailbox[0]), position
        inner, passes_on = carried_link(host, path or "")
        carried = _keys_of(inner, redirects + 1) if inner and redirects < _MOST_REDIRECTS else []
        if not (carried and passes_on):
            destination = _destination(path) if path and host in _redirecting() else ""
            carried.append(f"host:{host}{destination}")
        for key in carried:
            yield key, start, position


def _keys_of(link: str, redirects: int) -> list[str]:
    return [key for key, _, _ in find_links(f"://{link}", 0, len(link) + 3, redirects)]


def _is_one_host(before: str, after: str) -> bool:
    """No for "http://intranet and.so on": something must show that the space is out of place."""
    return before[-1] in ".-" or after[0] in ".-" or "/" in after


def find_handles(text: str, start: int, end: int) -> Iterator[str]:
    """Those whose sign or messenger's name ends in this span."""
    for match in _HANDLE.finditer(text, max(start - _CONTEXT, 0), end + _HANDLE_REACH):
        # A later one may be cut short by the end of the search, and has a spot of its own.
        if match.start() < end:
            yield f"handle:{(match[1] or match[2]).lower()}"


@cache
def _redirecting() -> frozenset[str]:
    """The hosts whose links lead where their path says."""
    return listed("shorteners") | listed("chats")


def _destination(path: str) -> str:
    path, _, query = path.partition("#")[0].partition("?")
    if phone := re.search(r"\bphone=\+?(\d+)", query):
        path = f"/{phone[1]}"
    # Telegram's sign-in link ends in the code, which is a secret and names no destination.
    path = re.sub(r"^/login/\d+", "/login", path)
    return path[:100].rstrip("/.,;:!)]}'*")


@lru_cache(CACHE_SIZE)
def _read_host(written: str, certain: bool, has_path: bool) -> tuple[str, bool]:
    """The canonical host, or "", and whether it may be two words around a full stop."""
    if hosts.is_address(written.strip("[]")):
        return written.strip("[]").lower(), not (certain or has_path)
    labels = written.split(".")
    certain |= labels[0].lower() == "www" and len(labels) > 2
    # The next sentence may follow without a space: "at shop.example.Call us".
    while len(labels) > 1 and (
        not _is_ending(labels[-1])
        or (len(labels) > 2 and labels[-1].istitle() and _is_plain_ending(labels[-2]))
    ):
        labels, has_path = labels[:-1], False
    if len(labels) < 2:
        return "", False
    host = hosts.canonical_host(".".join(labels))
    if certain or is_brand_domain(host) or host in _redirecting():
        return host, False
    name, ending = labels[-2].lower(), labels[-1]
    if name.isdigit() and not (has_path or ending in ("com", "net", "cc", "vip")):
        return "", False
    is_plain, common_word = _is_plain_ending(ending), is_word(name)
    if has_path and (is_plain or not (common_word and is_word(ending.lower()))):
        return host, False
    if "." in hosts.registry_suffix(host) and len(labels) > 2:
        return host, False
    coined = "-" in name or (not name.isalpha() and name[0].isalpha() and len(name) > 4)
    if ending.istitle() and ending != "Com":
        return (host, True) if coined or (is_plain and not common_word) else ("", False)
    if is_plain or coined:
        return host, len(name) < 2
    if ending.lower() in listed("abused_endings"):
        return host, common_word or len(name) < 4
    if is_word(ending.lower()) and (common_word or len(name) < 4):
        return "", False
    is_wordy = ending.lower() in listed("wordy_endings") or (
        len(ending) > 2 and is_word(ending.lower())
    )
    return host, is_wordy or common_word or len(name) < 7


def _is_ending(label: str) -> bool:
    return hosts.ascii_label(label) in hosts.endings()


def _is_plain_ending(label: str) -> bool:
    ending = hosts.ascii_label(label)
    return ending in listed("plain_endings") or ending in ("xn--p1ai", "xn--fiqs8s")
