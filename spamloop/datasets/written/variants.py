"""Rewrites a text in ways that say nothing of its label, so that a fit learns none of them.

Without this, "https://" or a greeting stands for whichever class happened to be written with it.
"""

import re
import string
from collections.abc import Sequence
from random import Random

from spamloop.text.contacts.brands import is_brand_domain
from spamloop.text.contacts.hosts import listed

_LINK = re.compile(
    r"(?<![\w@.-])(?:https?://)?(?:www\.)?((?:[A-Za-z\d-]+\.)+[a-z]{2,8})(/[!-~]*)?(?![\w@])"
)
_SCHEMES = ("", "www.", "http://", "https://www.", *["https://"] * 3)
_SHORTENERS = sorted(listed("shorteners"))
_GREETINGS = ("Hi {},", "Hello {},", "Dear {},", "Dear customer,", "{},", "Hello,", "Hi,")
_NAMES = ("Anna", "John", "Maria", "David", "Priya", "Chen", "Omar", "Linda", "Mike", "Sara")
_FOOTERS = (
    *("Reply STOP to opt out", "Reply STOP to unsubscribe", "Text STOP to end", "STOP to cancel"),
    *("T&Cs apply", "Thank you."),
)
# Chances: of a link being shortened, or moved to another host; of a greeting, and of a footer.
_SHORTENED, _MOVED, _FRAMED = 0.2, 0.2, 0.15
_DROPPED_WORDS = 0.3


def plain_hosts(texts: Sequence[str]) -> list[str]:
    """The hosts in these texts that are no known brand's and no government's."""
    hosts = (link[1].lower() for text in texts for link in _LINK.finditer(text))
    return [host for host in hosts if not is_brand_domain(host) and "gov" not in host]


def restyled(text: str, rng: Random, hosts: Sequence[str] = ()) -> str:
    """As another bulk sender might put it. A link may move to one of `hosts`."""

    def relink(link: re.Match[str]) -> str:
        host, path, draw = link[1], link[2] or "", rng.random()
        if draw < _SHORTENED:
            host = rng.choice(["bit.ly", "tinyurl.com", rng.choice(_SHORTENERS)])
            path = "/" + "".join(rng.choices(string.ascii_letters + string.digits, k=6))
        elif hosts and draw < _SHORTENED + _MOVED:
            host = rng.choice(hosts)
        return rng.choice(_SCHEMES) + host + path

    text = _LINK.sub(relink, text)
    if text.isascii() and rng.random() < _FRAMED:
        text = f"{rng.choice(_GREETINGS).format(rng.choice(_NAMES))} {text}"
    if text.isascii() and rng.random() < _FRAMED:
        text = f"{text} {rng.choice(_FOOTERS)}"
    return text


def thinned(text: str, rng: Random) -> str:
    """With some words left out, so that no verdict rests on one. Links stay."""
    words = text.split(" ")
    return " ".join(w for w in words if rng.random() > _DROPPED_WORDS or _LINK.search(w)) or text
