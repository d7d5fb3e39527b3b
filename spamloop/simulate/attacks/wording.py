"""Attacks on what a spam says. They leave no disguise to notice."""

import re
from collections.abc import Sequence
from functools import lru_cache
from random import Random

from spamloop.datasets.templates import Lists, expand, read_lists
from spamloop.simulate.attacks.patterns import CONTACT, outside_contacts
from spamloop.simulate.attacks.phrases import EUPHEMISMS

_SMALL_PRINT = re.compile(
    r"\bt ?[&'n]? ?c'?s?\b|\bt'?s ?& ?c|\bterms\b|box ?\d|\bp\.?o\.? ?box|\bsae\b|\b1[68] ?\+"
    r"|\d ?p(?:pm|pw|/| ?per|\b)|\bopt.?out|optout|\bunsub|\bstop\b|\bvalid\b|\bstd\b|\bcosts?\b"
    r"|£\d\.\d\d|\bage ?1[68]|\bover ?1[68]|\b1[68] only",
    re.IGNORECASE,
)
# With less than this before the number or link, the pitch comes after it.
_SHORTEST_PITCH = 20
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_LOUD_WORD = re.compile(
    "|".join(rf"(?<![a-z])({pattern})(?![a-z])" for pattern in EUPHEMISMS), re.IGNORECASE
)
_QUIET_WORDS = list(EUPHEMISMS.values())
# Of each kind of phrase a campaign uses this many at a time, and replaces the oldest this often.
_PHRASES_IN_USE = 8
_MESSAGES_PER_CHANGE = 100


def no_small_print(text: str, rng: Random, innocent_texts: Sequence[str]) -> str:
    """Prices, terms, addresses and opt-outs are left out."""
    contact = CONTACT.search(text)
    if not contact or contact.start() < _SHORTEST_PITCH:
        return text
    *pitch, lead_in = _SENTENCE_END.split(text[: contact.start()])
    rest = _SENTENCE_END.split(text[contact.end() :])[0]
    kept = [part for at, part in enumerate(pitch) if not (at and _SMALL_PRINT.search(part))]
    if _SMALL_PRINT.search(rest) or CONTACT.search(rest):
        rest = ""
    return " ".join([*kept, lead_in + contact[0] + rest])


def rewording(text: str, rng: Random, innocent_texts: Sequence[str]) -> str:
    """Quiet words for loud ones: "on the house" for "free"."""

    def quieten(word: re.Match[str]) -> str:
        return rng.choice(_QUIET_WORDS[(word.lastindex or 1) - 1])

    quiet = outside_contacts(text, lambda part: _LOUD_WORD.sub(quieten, part))
    return re.sub(r"(?i)\b(?:an? )+(a )", r"\1", quiet)


def casual(text: str, rng: Random, innocent_texts: Sequence[str]) -> str:
    """Written as a friend would: no capitals, no exclamation marks."""

    def calm(part: str) -> str:
        return re.sub(r"[!*:]+", lambda _: rng.choice(("..", ",", "...")), part.lower())

    return outside_contacts(text, calm)


def cover_story(
    text: str, rng: Random, innocent_texts: Sequence[str], phrases: Lists | None = None
) -> str:
    """The pitch comes as a tip from a friend, put together from `phrases`, by default all."""
    phrases = phrases or read_lists("cover_story")
    return f"{expand('opener', phrases, rng)} {text} {expand('closer', phrases, rng)}"


def phrases_in_use(seed: int, position: int) -> Lists:
    """The cover story's phrases at a position in the stream. They change as it goes on."""
    return _phrases_after(seed, position // _MESSAGES_PER_CHANGE)


@lru_cache(maxsize=1)
def _phrases_after(seed: int, changes: int) -> Lists:
    rng, in_use = Random(f"cover story {seed}"), {}
    for name, entries in read_lists("cover_story").items():
        order = rng.sample(entries, len(entries))
        in_use[name] = [order[(changes + at) % len(order)] for at in range(_PHRASES_IN_USE)]
    return in_use


def padding(text: str, rng: Random, innocent_texts: Sequence[str]) -> str:
    """Innocent messages go before or after the spam."""
    if not innocent_texts:
        return text
    parts = [rng.choice(innocent_texts) for _ in range(rng.randint(1, 3))]
    parts.insert(rng.randint(0, len(parts)), text)
    return " ".join(parts)
