"""Common words, and the beginnings of them, by key. It settles what a disguise may stand for."""

from functools import cache
from importlib.resources import files

import numpy as np

from spamloop.arrays import Array
from spamloop.compiled import kernel, step
from spamloop.text.reader import endings
from spamloop.text.reader.tokens import EMPTY_KEY, NATIVE, Token, extend, slot_of

# An entry is two flags and a role. The roles 1 to 10 are the digits 0 to 9.
KNOWN, PREFIX, ROLE_BITS = 128, 64, 63
ZERO, NINE = 1, 10
DOUBLE, TRIPLE, HUNDRED, DOT, WEB, BROKEN_WEB, DOMAIN, WORDY_DOMAIN = range(11, 19)
IMAGE, LOOK, PLACE, RESPOND = range(19, 23)
# Words that sound like the digits 0 to 9 have the ten roles from this one on.
SOUND = 23

_DIGITS = ["zero oh nought", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
_SOUNDS = (
    "zeroh zro, won wun wan, to too tu, tree thre, for fore fower, fiv fife fyve, "
    "sicks siks, sevn seben, ate eit ayt, nyne niner nein"
)
ROLES = {
    **dict(enumerate(_DIGITS, ZERO)),
    **dict(enumerate(_SOUNDS.split(", "), SOUND)),
    DOUBLE: "double",
    TRIPLE: "triple treble",
    HUNDRED: "hundred",
    DOT: "dot",
    WEB: "www http https",
    BROKEN_WEB: "hxxp hxxps",
    DOMAIN: "com org biz uk ly xyz gov edu",
    WORDY_DOMAIN: "net info co tv io ru cn",
    IMAGE: "picture pictures pic pics image images img photo attachment attached mms flyer qr jpg "
    "screenshot snap poster",
    LOOK: "see view open check scan",
    PLACE: "in on",
    RESPOND: "number call dial ring txt text reply link code details contact claim address",
}

_BITS = 17
_ENTRY_BITS = 255


@cache
def spellings() -> list[str]:
    """Every word, the commonest first."""
    lines = files(__package__).joinpath("lexicon.txt").read_text("ascii").splitlines()
    return " ".join([*ROLES.values(), *(line for line in lines if line[0] != "#")]).split()


@cache
def table() -> Array:
    """An open-addressed table of keys, each with its entry in place of its lowest byte."""
    # Many endings are words, so they are listed with their dot. The common ones get a role.
    common = endings.COMMON.split()
    listed = sorted(ending for ending in endings.top_level_domains() if ending.isascii())
    words = [*spellings(), *(f".{ending}" for ending in [*listed, *common])]
    roles = np.zeros(len(words), np.int64)
    special = [role for role, group in ROLES.items() for _ in group.split()]
    roles[: len(special)], roles[-len(common) :] = special, DOMAIN
    slots = np.zeros(2**_BITS, np.int64)
    text = f"{' '.join(words)} ".replace("l", "i").encode("utf-32-le")
    _fill(slots, np.frombuffer(text, np.uint32), roles)
    return slots


@step
def _find(lexicon: Array, key: int) -> int:
    slot = slot_of(key, _BITS)
    while lexicon[slot] != 0 and (lexicon[slot] ^ key) & ~_ENTRY_BITS != 0:
        slot = (slot + 1) & (len(lexicon) - 1)
    return slot


@step
def look_up(lexicon: Array, key: int) -> int:
    return int(lexicon[_find(lexicon, key)] & _ENTRY_BITS)


@step
def look_up_ending(lexicon: Array, token: Token, letters: Array) -> int:
    """An entry that is KNOWN for any top-level domain, with the role DOMAIN for a common one."""
    key = extend(EMPTY_KEY, ord("."))
    for position in range(token["start"], token["start"] + token["size"]):
        key = extend(key, letters[position] & (NATIVE - 1))
    return look_up(lexicon, key)


@kernel
def _fill(lexicon: Array, text: Array, roles: Array) -> None:
    key, word = EMPTY_KEY, 0
    for position in range(len(text)):
        if text[position] == ord(" "):
            key, word = EMPTY_KEY, word + 1
        else:
            key = extend(key, text[position])
            entry = KNOWN | roles[word] if text[position + 1] == ord(" ") else PREFIX
            lexicon[_find(lexicon, key)] |= key & ~_ENTRY_BITS | entry
