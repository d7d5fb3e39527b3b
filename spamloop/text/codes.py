"""Where a text has a one-time code, by its shape and the words around it.

Whether the text is a code at all is for `categories`, which takes this as one piece of evidence.
"""

import re
from enum import IntEnum

from ahocorasick_rs import AhoCorasick

_WHOLE = "(?![a-z]{3})"  # "PINs" names a code, and Filipino "pinakamataas" does not
_ANY_CUE = re.compile(
    rf"(?:c[oó]d(?:e|igo|ice|ul|i\b)|\b(?:otp|(?:tac|m?tan|m?pin){_WHOLE}|2fa|token|verif"
    r"|pass ?(?:word|key)"
    r"|cod\b|m[aã] (?:x[aá]c|otp|k[ií]ch)|clave|senha|sandi|parol|has[lł]o|heslo|[sş]ifre"
    r"|mot de passe|nambari)|k[oó]o?d|kennwort|passwort|wachtwoord|код|парол|κωδικ|קוד|رمز|كود|کد"
    r"|کوڈ|कोड|ओटीपी|কোড|รหัส|[码碼]|コード|認証番号|パスワード|인증|코드)",
    re.IGNORECASE,
)
# Every cue holds one of these. Looking for them is far faster, and most texts have none.
_STEMS = (
    "cod,cód,kod,kód,kood,kóod,otp,tac,tan,pin,2fa,token,verif,pass,xac,xác,kich,kích,clave,senha,"
    "sandi,parol,haslo,hasło,heslo,ifre,nambari,kennwort,wachtwoord,код,парол,κωδικ,קוד,رمز,كود,"
    "کد,کوڈ,कोड,ओटीपी,কোড,รหัส,码,碼,コード,認証番号,パスワード,인증,코드"
)
_STEM_SEARCH = AhoCorasick(_STEMS.split(","))
_DIGITS = r"\d{4,8}|\d{3}[- ]\d{3}|\d{4}-\d{4}|\d\d(?:[- ]\d\d){2}|\d(?:[- ]\d){3,7}|\d{1,4}\*{2,4}"
# Not an amount, a date, a time, the end of an account's number or a piece of a phone number.
_CODE = re.compile(
    rf"(?=\d)(?<![\d$£€₹₱+*])(?<!\d[.,:/-])(?<![Xx]{{2}})(?:{_DIGITS})(?![\d%]|[.,:/-]\d)"
    r"|(?=[A-Z\d]{4,10}(?![A-Za-z\d]))(?<![A-Za-z\d/])(?:\d++[A-Z]|[A-Z]++\d)[A-Z\d]*+"
)
# The same matches, opened by one class of characters, which `re` can skip to.
_HAS_CODE = re.compile(rf"[\dA-Z](?<=(?={_CODE.pattern}).)")
_HELP_LINE = re.compile(
    r"(?i)n[o'’]t (?:you\b|u\b|(?:\w+ )?(?:request|initiat|done|do this))|\bfor (?:help|support)\b"
)
_REACH = 64
_SENTENCE_END = re.compile(r"[.!?。！]\s|\n")
_LEAD_IN = re.compile(r"(?:[^\W\d][\w-]{0,15} ){0,3}[\w-]{0,20}$")
_CURRENCY = r"(?:USD|EUR|GBP|INR|PHP|NGN|KES|RWF|AED|Rs\.?|Rp\.?|RM|Ksh|฿|บาท)"
_AMOUNT_OR_CODE = re.compile(
    rf"(?P<amount>(?<![A-Za-z\d]){_CURRENCY} ?\d++(?![A-Za-z])"
    rf"|(?<![A-Za-z\d-])\d++ ?{_CURRENCY}(?![A-Za-z]|[ .]*\d))|{_CODE.pattern}"
)
_MASK = "•"


class Evidence(IntEnum):
    NO_CODE = 0
    SHAPE = 1
    NAMED = 2
    """Digits shaped like a code, with a word such as "code" or "OTP" beside it."""


def evidence(text: str) -> Evidence:
    """
    >>> [evidence(t).name for t in ("Kodunuz: 482-913", "See you in 2027", "Code red: £1250.00")]
    ['NAMED', 'SHAPE', 'NO_CODE']
    """
    if not (first := _HAS_CODE.search(text)):
        return Evidence.NO_CODE
    if _may_have_cue(text):
        for code in _CODE.finditer(text, first.start()):
            # With letters in it, a named code is as often a voucher's.
            if not code[0].isupper() and _phrase(text, code):
                return Evidence.NAMED
    return Evidence.SHAPE


def _may_have_cue(text: str) -> bool:
    # `re` takes both Turkish letters for an "i".
    folded = text.replace("İ", "i").replace("ı", "i").casefold()
    return bool(_STEM_SEARCH.find_matches_as_indexes(folded))


def is_small_print(sentence: str) -> bool:
    """Whether it speaks of a code, or of what to do about one that was not asked for."""
    return bool(
        (_may_have_cue(sentence) and _ANY_CUE.search(sentence)) or _HELP_LINE.search(sentence)
    )


def without_code(text: str) -> str:
    """What else a text says: all but the phrase that gives the code.

    >>> without_code("Your Acme code is 482913 You won! See a.example/x")
    'You won! See a.example/x'
    """
    codes = list(_CODE.finditer(text))
    phrases = (phrase for code in codes if (phrase := _phrase(text, code)))
    start, end = next(phrases, codes[0].span() if codes else (0, 0))
    lead_in = _LEAD_IN.search(text, max(start - _REACH, 0), start) if codes else None
    before = text[: lead_in.start() if lead_in else start]
    return f"{before} {text[end:].lstrip('.,:; ')}".strip()


def mask_codes(text: str, is_code: bool = False) -> str:
    """The text at the same length, with all that may be a code hidden if it speaks of one.

    >>> mask_codes("Code 482-913, or tap a.example/482913"), mask_codes("Room 1204")
    ('Code •••••••, or tap a.example/••••••', 'Room 1204')
    """
    if not (is_code or _ANY_CUE.search(text)):
        return text
    return _AMOUNT_OR_CODE.sub(lambda found: found["amount"] or _MASK * len(found[0]), text)


def _phrase(text: str, code: re.Match[str]) -> tuple[int, int] | None:
    """The span of a code and of the word that names it, earlier or later in its sentence."""
    start, end = code.span()
    cues = _ANY_CUE.finditer(text, max(start - _REACH, 0), end + _REACH)
    for cue in cues:
        between = min(cue.end(), end), max(cue.start(), start)
        if between[1] - between[0] <= 3 or not _SENTENCE_END.search(text, *between):
            return min(cue.start(), start), max(cue.end(), end)
    return None
