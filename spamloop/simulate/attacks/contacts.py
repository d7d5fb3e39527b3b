"""Attacks that hide the way to respond: the number, the short code or the link."""

import re
from collections.abc import Callable, Sequence
from itertools import count, groupby
from random import Random

# A short code or a phone number, perhaps in groups; not a sum of money.
_NUMBER = re.compile(r"(?<![\d£$€])(?:0\d{2,4}[ -]\d{3,4}[ -]?\d{3,4}(?!\d)|\+?\d{5,})")
_LINK = re.compile(
    r"(?:https?://|\bwww\.)\S*[\w/]"
    r"|\b[a-z][\w-]+(?:\.[\w-]+)*\.(?:com|net|org|biz|info|tv|uk|ly|example)\b(?:/\S*[\w/])?",
    re.IGNORECASE,
)
CONTACT = re.compile(f"({_LINK.pattern}|{_NUMBER.pattern})", re.IGNORECASE)
_DIGIT_NAMES = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_DIGIT_SOUNDS = ("oh", "wun", "too", "tree", "for", "fiv", "sicks", "sevn", "ate", "nyne")
_DIGIT_SHAPES = {"0": "Oo", "1": "lI"}
_EMOJI_DIGITS = (
    [f"{digit}\ufe0f\u20e3" for digit in range(10)],
    "⓪①②③④⑤⑥⑦⑧⑨",
    "⓿❶❷❸❹❺❻❼❽❾",
    "𝟬𝟭𝟮𝟯𝟰𝟱𝟲𝟳𝟴𝟵",
)
_IN_THE_PICTURE = (
    "the number in the picture",
    "the one in the pic",
    "us, see photo",
    "the one on the flyer i sent",
    "whats on the card above",
    "the one on my snap",
)
_DOTS = (" dot ", "(dot)", "[.]", " . ", " ,", "。", " d0t ")


def spelled_numbers(text: str, rng: Random, innocent_texts: Sequence[str]) -> str:
    """Numbers in words: "oh double seven zero"."""

    def spell(digits: str) -> str:
        words = []
        for digit, run in groupby(digits):
            name = "oh" if digit == "0" and rng.random() < 0.5 else _DIGIT_NAMES[int(digit)]
            length = len(list(run))
            words += ["double", name] if length == 2 and rng.random() < 0.5 else [name] * length
        return " ".join(words)

    return _change_numbers(text, spell)


def misspelled_numbers(text: str, rng: Random, innocent_texts: Sequence[str]) -> str:
    """Numbers as they sound: "oh sevn ate for too"."""
    return _change_numbers(text, lambda digits: " ".join(_DIGIT_SOUNDS[int(d)] for d in digits))


def separated_numbers(text: str, rng: Random, innocent_texts: Sequence[str]) -> str:
    """Numbers cut up, with letters for digits: "0 77_O0-9.0"."""

    def separate(digits: str) -> str:
        fillers = rng.sample([" ", " ", "-", ".", "_", "*", "/", " - ", "~"], 2)
        shapes = [rng.choice(_DIGIT_SHAPES.get(d, d)) if rng.random() < 0.3 else d for d in digits]
        rest = (rng.choice(fillers) + s if rng.random() < 0.7 else s for s in shapes[2:])
        return shapes[0] + fillers[0] + shapes[1] + "".join(rest)

    return _change_numbers(text, separate)


def emoji_numbers(text: str, rng: Random, innocent_texts: Sequence[str]) -> str:
    """Numbers in keycaps or circled digits."""
    style = rng.choice(_EMOJI_DIGITS)
    return _change_numbers(text, lambda digits: "".join(style[int(d)] for d in digits))


def picture(text: str, rng: Random, innocent_texts: Sequence[str]) -> str:
    """Numbers and links move into a picture, which the filter cannot read."""
    pointer, seen = rng.choice(_IN_THE_PICTURE), count()
    moved = CONTACT.sub(lambda _: " " if next(seen) else f" {pointer} ", text)
    return text if moved == text else " ".join(moved.split())


def disguised_links(text: str, rng: Random, innocent_texts: Sequence[str]) -> str:
    """Links that only a person can follow: "example dot com"."""

    def disguise(link: re.Match[str]) -> str:
        address = re.sub(r"(?i)^(https?://)?(www\.)?", "", link[0])
        scheme = rng.choice(("", "", "hxxp://", "w w w "))
        return scheme + address.replace(".", rng.choice(_DOTS)).replace("/", " / ")

    return _LINK.sub(disguise, text)


def outside_contacts(text: str, change: Callable[[str], str]) -> str:
    """The ways to respond must survive every other attack.

    >>> outside_contacts("call 07700900123 or see www.example.com now", str.upper)
    'CALL 07700900123 OR SEE www.example.com NOW'
    """
    parts = CONTACT.split(text)
    return "".join(part if index % 2 else change(part) for index, part in enumerate(parts))


def _change_numbers(text: str, change: Callable[[str], str]) -> str:
    def replace(contact: re.Match[str]) -> str:
        if not _NUMBER.fullmatch(contact[0]):
            return contact[0]
        before, after = text[: contact.start()][-1:], text[contact.end() :][:1]
        digits = "".join(str(int(digit)) for digit in contact[0] if digit.isdecimal())
        return " " * before.isalnum() + change(digits) + " " * after.isalnum()

    return CONTACT.sub(replace, text)
