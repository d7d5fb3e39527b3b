"""Attacks on what a spam says. They leave no disguise to notice."""

import re
from collections.abc import Sequence
from functools import lru_cache
from random import Random

from spamloop.datasets.writing import Lists, expand, read_lists
from spamloop.simulate.attacks.contacts import CONTACT, outside_contacts

# The house style of a campaign that wants to sound like a friend. Model-written.
# Pattern (without capturing groups) to its replacements. The first pattern that matches wins.
_EUPHEMISMS: dict[str, tuple[str, ...]] = {
    r"(?:for )?free(?:phone|fone|msg)?": ("on the house", "on us"),
    r"[£$€] ?\d[\d,]{2,}|\d[\d,]{2,} ?(?:pounds?|gbp)": ("a tidy sum", "a nice wad"),
    r"[£$€] ?\d[\d.]*|\d+ ?p(?:pm)?": ("pennies", "small change"),
    r"(?:have |has |'ve )?(?:won|been awarded)|(?:are|is) awarded": ("bagged", "landed"),
    r"awarded|selected|chosen|entitled": ("picked", "lined up"),
    r"winners?": ("lucky one",),
    r"win": ("bag", "land"),
    r"prizes?|awards?|rewards?|bonus|jackpot": ("treat", "little something", "goodie"),
    r"cash|money|pounds?": ("dosh", "dough"),
    r"claim|collect|redeem": ("grab it", "pick it up", "fetch it"),
    r"collection": ("you",),
    r"call(?:ing)?|dial": ("buzz", "try", "holler at"),
    r"te?xts|messages|msgs": ("notes", "lines"),
    r"te?xt(?:ing)?|sms|send": ("ping", "drop", "shoot"),
    r"reply|rply": ("say", "come back with"),
    r"message|msg|voicemail": ("note", "word"),
    r"urgent|important|immediately|asap": ("heads up", "quick one"),
    r"congrat(?:s|ulations)": ("nice one", "good on you"),
    r"guaranteed": ("for sure", "no catch"),
    r"mobiles?|mob|phones?|handsets?": ("cell", "blower"),
    r"land ?line": ("home",),
    r"(?:ring ?)?tones?|polys?|polyphonic": ("tunes", "songs"),
    r"nokia|motorola|orange|vodafone|o2": ("fancy", "shiny"),
    r"customers?|subscribers?|users?": ("friend", "regular"),
    r"services?|network": ("lot", "crew"),
    r"offers?|deals?|discounts?": ("thing", "steal"),
    r"vouchers?|gifts?|credits?": ("goodies", "bits"),
    r"draw|competition|comp|quiz": ("raffle", "bit of fun"),
    r"entry|chance": ("go", "shot"),
    r"contact": ("get hold of", "catch"),
    r"weekly|wkly": ("regular",),
    r"latest|brand new|new": ("fresh",),
    r"holiday|flights?|cruise": ("getaway", "trip"),
    r"receive|await(?:s|ing)?": ("get", "got"),
    r"camera|video|camcorder": ("cam",),
    r"dating|chat": ("natter",),
    r"sexy|xxx|hot": ("cheeky",),
    r"account|statement": ("tab",),
    r"code|identifier": ("word",),
    r"mins|minutes": ("talk",),
    r"visit|click|log ?on(?:to)?": ("peek at", "pop over"),
    r"please|pls": ("do", "just"),
    r"your|ur": ("yer",),
    r"now|today": ("when you can", "later"),
}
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
    "|".join(rf"(?<![a-z])({pattern})(?![a-z])" for pattern in _EUPHEMISMS), re.IGNORECASE
)
_QUIET_WORDS = list(_EUPHEMISMS.values())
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
