"""Phone numbers and short codes: their canonical form, and telling them from other digits."""

import re
from collections.abc import Iterator
from functools import lru_cache

from spamloop.dialling import e164, plan_of
from spamloop.text.contacts.hosts import CACHE_SIZE
from spamloop.text.contacts.spots import FEWEST_DIGITS, SHORTEST_CODE
from spamloop.text.words import lowered

_MOST_DIGITS = 17
# From this length on, digits with no prefix may begin with a country code.
_INTERNATIONAL_DIGITS = 11
_CONTEXT, _AFTER = 40, 8

_NOT_DIGITS = re.compile(r"\D+")
_SPELLING = re.compile(r"\(?\+?[\d\s().\-/‐‑–]+")
# It opens with one class of characters, which `re` can skip to.
_RUN = re.compile(
    r"[+(\d](?:(?<=\+) ?\(?\d|(?<=\()\d|(?<=\d))\d*+(?:(?:\) ?-?| ?\(| ?[-‐‑–] ?|[ .])\d++)*+"
)
_DATE = re.compile(r"\d{4}([-.])\d\d?\1\d\d?(?!\d)|\d\d?([-. ])\d\d?\2(?:19|20)\d\d(?!\d)")
_AMOUNT = re.compile(r"\+?[1-9]\d{0,2}(?:\.\d{3})+|\+?\d+\.\d\d?|\d+(?:\.\d{1,3}){3}")
_GROUPED = re.compile(r"(?:1[-. ]?)?\(?[2-9]\d\d(?:\) ?|[-. ])\d{3}[-. ]\d{4}|\(\d\d\) ?[\d -]{9,}")

# What comes before a number is searched in lower case.
_CURRENCY = r"[$£€₱₹¥₦฿]|\b(?:rs|rp|inr|usd|eur|gbp|php|rwf|kes|ksh|ngn|idr|vnd|thb|aed|rub|baht)"
_NOT_A_PHONE = re.compile(
    rf"(?:{_CURRENCY}|\b(?:ref|reference|(?:tx|txn|trx)?id|txn|transaction|order|invoice|acc|acct"
    r"|account|a/c|card|code|otp|pin|passcode|tracking|parcel|booking|ticket|policy|pnr|awb|utr|upi"
    r"|balance|token|meter|serial|kode|c[oó]digo|rek|pedido|код))"
    r"(?:\W{0,2}(?:no|nr|number|is|ending)\b){0,2}[ .:#=-]{0,3}$|(?:\w\*|[*=_]|\d[,/:]|xx)$"
)
_UNIT = re.compile(rf"(?i) ?(?:{_CURRENCY})(?![a-z\d])|[,:/]\d\d?\b|\*")
_CALL = (
    r"\b(?:call\w*|ring|dial|tel|telp|phone|ph|mob\w*|cell|contact\w*|whats\W?app|wa|viber|fax|\w*line"
    r"|text|txt|sms|ll[aá]m\w+|ligue|appel\w+|\w*ruf\w*|chiam\w+|bel|hub|hubungi|tawag\w*|тел\w*)\b"
    r"|звон|โทร|ติดต่อ|电话|電話|致电|전화|اتصل|कॉल|[☎📞]"
)
_ASKS_TO_CALL = re.compile(rf"(?:{_CALL}|\b(?:my|new|this) n(?:umber|o)\b)\D{{0,24}}$")
# spots.py lists how these requests end.
_ASKS_TO_TEXT = re.compile(
    r"\b(?:te?xt\w*|sms|send\w*|reply|rply|stop|kirim|ketik|env[ií]\w+|envoy\w+|invia|отправ\w+)\b"
    r"(?:[^.!?]{0,30}\b(?:to|2|on|ke|al|au|an|para|sa|на)(?: no)?)[ :.]{1,3}$"
    r"|\b(?:call|ring|dial|text|txt|hubungi|hub|llama al|appelez le)(?: us)?(?: on| at)?[ :]{1,3}$"
    r"|โทร[ .]{0,2}$"
)
_NOT_A_SHORT_CODE = re.compile(r"(?i)[.,:/]\d|%|p\b| ?(?:mins?|times|hrs|hours|[ap]m|[gm]b)\b")


@lru_cache(CACHE_SIZE)
def canonical_number(number: str, region: str | None = None) -> str | None:
    """E.164 where the country is known, else the digits alone. None if it is no number.

    Only the length is checked, so that fictional and newly opened ranges count.

    >>> {canonical_number(n, "GB") for n in ("07700 900123", "+44 (0)7700900123", "00447700900123")}
    {'+447700900123'}
    >>> canonical_number("07700 900123"), canonical_number("80000"), canonical_number("EXBANK")
    ('07700900123', '80000', None)
    """
    number = number.strip()
    digits = _digits(number) if _SPELLING.fullmatch(number) else ""
    if not 3 <= len(digits) <= _MOST_DIGITS:
        return None
    if len(digits) < FEWEST_DIGITS:
        return digits
    if "+" in number:
        return (not is_canonical(f"+{digits}") and e164(digits)) or f"+{digits}"
    if region and not digits.startswith("00") and (national := e164(digits, region)):
        return national
    abroad = digits.removeprefix("00")
    if len(digits) >= _INTERNATIONAL_DIGITS and abroad[0] != "0":
        return e164(abroad) or (region and e164(digits, region)) or digits
    return digits


def find_numbers(text: str, start: int, end: int, region: str | None) -> tuple[str, ...]:
    """Keys of the phone numbers, and of the short codes that the text asks to text or call."""
    first = max(start - _CONTEXT, 0)
    return _find(text[first : end + _AFTER], start - first, end - first, region)


# A campaign repeats its number with the words around it.
@lru_cache(CACHE_SIZE)
def _find(text: str, start: int, end: int, region: str | None) -> tuple[str, ...]:
    keys = []
    for match in _RUN.finditer(text, start, end):
        for first, last in _split(text, *match.span()) if " " in match[0] else (match.span(),):
            before, after = text[max(first - _CONTEXT, 0) : first], text[last : last + _AFTER]
            keys.append(_read(text[first:last], lowered(before), after, region))
    return tuple(filter(None, keys))


def _split(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Part a run of digit groups where a space follows a whole number: "07700900123 2 claim"."""
    first, digits, unbroken = start, 0, 0
    for group in text[start:end].split(" "):
        size = len(_digits(group))
        prefixed = text.startswith(("+", "00", "(+"), first)
        full = digits >= (11 if prefixed else 10) and (
            size < 2 or digits + size > 11 + 3 * prefixed
        )
        if full or unbroken >= 10 + 2 * prefixed or (size >= 10 and digits and not prefixed):
            yield first, start - 1
            first, digits = start, 0
        digits, unbroken, start = digits + size, size, start + len(group) + 1
    yield first, end


def _read(written: str, before: str, after: str, region: str | None) -> str | None:
    digits = _digits(written)
    if len(digits) < FEWEST_DIGITS:
        code = written.partition(" ")[0]
        is_short = len(code) >= SHORTEST_CODE and code.isdecimal()
        if not is_short or _NOT_A_SHORT_CODE.match(after) or _UNIT.match(after):
            return None
        return f"short:{_digits(code)}" if _ASKS_TO_TEXT.search(before) else None
    if len(digits) > _MOST_DIGITS or _DATE.match(written) or _AMOUNT.fullmatch(written):
        return None
    if _UNIT.match(after) or (written[0] != "+" and _NOT_A_PHONE.search(before)):
        return None
    dials = written[0] == "+" or (digits[0] == "0" and 9 <= len(digits) <= 15)
    in_word = before[-1:].isascii() and before[-1:].isalpha()
    if not (dials or _ASKS_TO_CALL.search(before)) and (
        in_word or not (_GROUPED.fullmatch(written) or _is_assigned(digits, region))
    ):
        return None
    number = canonical_number(written, region)
    return number and f"number:{number}"


def _digits(written: str) -> str:
    digits = written if written.isdecimal() else _NOT_DIGITS.sub("", written)
    return digits if digits.isascii() else "".join(str(int(digit)) for digit in digits)


def is_canonical(number: str) -> bool:
    """A quick test that most senders pass. One that fails it may be canonical all the same."""
    shape = _canonical_shape(number[:4])
    return bool(shape and shape.fullmatch(number))


@lru_cache(CACHE_SIZE)
def _canonical_shape(opening: str) -> re.Pattern[str] | None:
    """A plus and digits, with no trunk prefix after the country code as in +44 07700 900123."""
    if not re.fullmatch(r"\+[1-9][0-9]{2}", opening) or not (plan := plan_of(opening[1:])):
        return None
    prefix = plan.trunk_prefix or "(?!)"
    return re.compile(rf"\+(?!{plan.code}(?:{prefix}))[0-9]{{{FEWEST_DIGITS},{_MOST_DIGITS}}}")


def _is_assigned(digits: str, region: str | None) -> bool:
    """Whether digits that nothing marks as a phone number lie in a range that is in use."""
    if len(digits) < (9 if region else _INTERNATIONAL_DIGITS):
        return False
    number = canonical_number(digits, region) or ""
    plan = plan_of(number[1:]) if number.startswith("+") else None
    return bool(plan and re.fullmatch(plan.in_use, number[1 + len(plan.code) :]))
