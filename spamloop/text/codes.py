"""Where a text has a one-time code, by its shape and the words around it, and how to hide it.

Whether the text is a code at all is for `categories`, which takes this as one piece of evidence.
"""

import re
from bisect import bisect
from collections.abc import Iterator
from enum import IntEnum

from ahocorasick_rs import AhoCorasick

from spamloop.text.contacts.hosts import endings
from spamloop.text.contacts.links import find_links
from spamloop.text.words import is_word, lowered

# The patterns of words, down to `_SMALL_PRINT`, are for `lowered` text. `_CODE` is not.
_WHOLE = "(?![a-z]{3})"  # "PINs" names a code, and Filipino "pinakamataas" does not
# Words for a secret and for nothing else.
_SECRET = (
    rf"\b(?:otp|(?:tac|(?:m|sms-?)?tan(?![a-z])|m?pin){_WHOLE}|2fa|pass ?(?:word|key|code)|senha"
    r"|sandi|parol|has[lł]o|heslo|[sş]ifre|mot de passe|contraseña)|kennwort|passwort|wachtwoord"
    r"|парол|ओटीपी|[验驗][证證][码碼]|校验码|密[码碼]|認証(?:番号|コード)|パスワード|인증 ?번호"
    r"|비밀번호|รหัสผ่าน|كلمة (?:المرور|السر)"
)
_CODE_WORD = (
    r"c[oó]d(?:e|igo|ice|ul|i\b)|\b(?:token|cod\b|m[aã] (?:x[aá]c|otp|k[ií]ch)|clave|nambari"
    r"|msimbo)|k[oó]o?d|код|κωδικ|קוד|رمز|كود|کد|کوڈ|कोड|কোড|รหัส|[码碼]|コード|인증|코드"
)
_NAME = re.compile(rf"{_SECRET}|{_CODE_WORD}")
_CUE = re.compile(rf"{_NAME.pattern}|\bverif(?!\w* (?:code|pin))")
# Every cue holds one of these. Looking for them is far faster, and most texts have none.
_STEMS = (
    "cod,cód,kod,kód,kood,kóod,otp,tac,tan,pin,2fa,token,verif,pass,xac,xác,kich,kích,clave,senha,"
    "sandi,parol,haslo,hasło,heslo,ifre,contraseña,nambari,msimbo,kennwort,wachtwoord,код,парол,"
    "κωδικ,קוד,رمز,كود,كلمة,کد,کوڈ,कोड,ओटीपी,কোড,รหัส,码,碼,コード,認証番号,パスワード,인증,코드,비밀번호"
)
_STEM_SEARCH, _BEFORE_A_STEM = AhoCorasick(_STEMS.split(",")), len("mot de ")
# What a one-time code is for. Beside these, a plain "code" is one.
_PURPOSE = re.compile(
    rf"{_SECRET}|v[eé]rif|weryf|confirm|conferm|\bauth|aut[eo](?:nt|ri|ry)|s[eé]cur|segur|sicur"
    r"|sicherheit|bestätig|anmelde|einmal|\blog(?:ging)?[ -]?[io]n|\bsign(?:ing)?[ -]?[io]n|reset"
    r"|one[ -]?time|a[ck]tiva|ac+es+o?\b|accès|connexion|inlog|usage unique|engångs|vahvistus"
    r"|do[gğ]rulama|подтвер|підтвер|вход|однораз|провероч|تحقق|تفعيل|تایید|אימות|ยืนยัน|登[录入錄]"
    r"|動態|动态|確認|确认|ログイン|x[aá]c (?:th[uự]c|minh|nh[aậ]n)"
)
_DIGITS = (
    r"\d{4,8}|\d{3}[- ]\d{3}|\d{4}-\d{4}|\d\d(?:[- ]\d\d){2}|\d(?:[- ]\d){3,7}|\d{1,4}\*{2,4}(?!\d)"
)
# Not an amount, a date, a time, the end of an account's number or a piece of a phone number.
_CODE = re.compile(
    r"(?=\d)(?<![\d$£€₹₱+])(?:(?<!\*)|(?=\d+\*))(?:(?<!\d[.,:/-])|(?<=[A-Z]\d-))(?<![Xx]{2})"
    rf"(?:{_DIGITS})(?![\dA-Z%]|[a-z]\d|[.,:/-]\d)"
    r"|(?<![A-Za-z\d/])(?=[A-Z-]{0,18}+\d)(?=[\d-]{0,18}+[A-Z])"
    r"(?:[A-Z\d]{3,4}(?:-[A-Z\d]{3,4}){1,3}|[A-Z\d]{4,10})(?![A-Za-z\d])"
    # In lower case, letters and digits must alternate, or "10mins" and "iPhone15" would be codes.
    r"|(?<![A-Za-z\d/+])(?=[A-Za-z\d]{5,12}(?![A-Za-z\d]))"
    r"(?:[A-Za-z]++\d++[A-Za-z]|\d++[A-Za-z]++\d)[A-Za-z\d]*+"
)
_OFFER = re.compile(
    r"\d ?%|% ?\d|\b(?:off|sale|save|deals?|free|offers?|offres?|ofertas?|bonus|spins)\b"
    r"|cashback|promo|coupon|cup[oó][nm]|k[uo]pon|voucher|dis[ck]o|desc(?:ue|o)nto|sconto|rabat"
    r"|gutschein|korting|remise|réduction|indirim|gratis|скидк|промо"
    r"|优惠|折|クーポン|할인|쿠폰|ส่วนลด|خصم"
)
# As in "promo code is" and "with code", which no one-time code follows.
_OFFERS_CODE = re.compile(
    r"(?:promo\w*|coupon|voucher|discount|offer|bonus|referral|rabatt|gutschein|aktions|kortings"
    r"|промо|优惠|折扣|クーポン|할인|쿠폰|\b(?:use|using|with|apply|enter|w/|usa|usando|con|com|avec|mit"
    rf"|met|pakai|gunakan|по)(?: (?:the|el|o|le|il|dem|de))?)[ -]?(?:{_CODE_WORD})\w*+"
    r"(?: is| lautet)?\W{0,3}$|(?:promo\w*|coupon|cup[oó][nm]|descuento|sconto)\W{1,3}$"
)
_WORD_AND_NUMBER = re.compile(r"[a-z]*[aeiouy][a-z]+\d{1,4}|\d{1,3}(?:off|free)")
# What senders of codes add: keep it secret, it expires, what to do if you did not ask, and help.
_SMALL_PRINT = re.compile(
    rf"{_SECRET}|{_CODE_WORD}|\bshar(?:e|ing)\b|anyone|disclos|never (?:ask|call)|ignor"
    r"|(?:valid|expir|g[uü]ltig|v[aá]lid|vence|geldig|ważn|действ)\D{0,20}\d+ ?(?:m|s|h|м)"
    r"|n[o'’]?t (?:you\b|u\b|yours|(?:\w+ )?(?:request|initiat|done|do this|ask|try|attempt))"
    r"|\b(?:help|questions?|queries|assistance|stop|unsubscribe|opt.?out|rates)\b|for support"
    r"|nicht (?:weiter|angefordert|von ihnen|waren|selbst|veranlasst)|niemand|\b(?:fragen|hilfe)\b"
    r"|pas (?:à l'origine|a l'origine|l'auteur|vous|demandé)|communiqu|partag|\baide\b|de doute"
    r"|compart|no (?:has sido|fuiste|fue usted|(?:lo |la )?(?:has )?(?:solicit|recono))|ayuda|ajuda"
    r"|n[aã]o (?:foi|solicit|reconhe)|d[uú][vd]i?d?as|condivid|non (?:sei stat|hai richiest)"
    r"|assistenza|niet (?:aangevraagd|zelf)|\bdeel\b|nikomu|to nie ty|payla[sş]|ait de[gğ]il|jangan"
    r"|bukan (?:anda|kamu)|huwag|khong (?:cung cap|chia se)|không (?:cung cấp|chia sẻ)"
    r"|\bm[aã] n[aà]y|您正在|金额|disregard"
    r"|никому|нікому|(?:это|це) не в[ыи]|не запрашивал|помощь"
    r"|泄露|告[诉知]|有效|非本人|忽略|详询|教えない|心当たり|有効"
    r"|타인|본인이|تشارك|تطلب|साझा|सहायता|ห้าม|นาที|ไม่ได้ทำ|บุคคลอื่น|ผู้อื่น"
)
# A longer sentence has room for more than small print.
_LONGEST_SMALL_PRINT = 110
_REACH = 80
_SENTENCE_END = re.compile(r"(?<!\d\.\d\d)[.!?]\s|[\n。！]")
# Chinese joins sentences with commas, and Thai with spaces.
_CLAUSE_END = re.compile(r"(?<=[.!?।])\s+|(?<=[。！？，\n])|(?<=[ก-๛]) +| +(?=[ก-๛])")
_LEAD_IN = re.compile(r"(?<![!-~])(?:[^\W\d][\w-]{0,15} ){0,3}[\w-]{0,20}$")

_MASK = "•"
_Span = tuple[int, int]

_CURRENCY = r"(?:USD|EUR|GBP|INR|PHP|NGN|KES|RWF|AED|Rs\.?|Rp\.?|RM|Ksh|฿|บาท)"
_AMOUNT_OR_PHONE = re.compile(
    rf"(?<![A-Za-z\d]){_CURRENCY} ?\d++(?![A-Za-z])"
    rf"|(?<![A-Za-z\d-])\d++ ?{_CURRENCY}(?![A-Za-z]|[ .]*\d)"
    r"|(?<!\d)(?=(?:[ ()+.-]{0,2}\d){10})[+(]?\d{1,4}(?:[ ().-]{1,2}\d{2,4}){2,5}(?!\d)"
)
# Whatever is given as the secret, in any shape: "your password is hunter!two".
_STATED = re.compile(
    rf"(?:{_SECRET}|{_CODE_WORD})\w{{0,4}}+(?: (?:for|für|de|di|для)(?: \w++){{1,4}}?)?"
    r"(?:(?: (?:is now|is|ist|lautet|est|es|é|è|to|adalah|ay)\b|\s?(?:[是为為は]|คือ))\s*+[:：]?"
    r"|\s*+(?P<colon>[:：=]))\s*+[\"'“*\[(]?+(?P<secret>[!-~]{2,63}?[A-Za-z\d!#$%&@])"
    r"[\"'”*\]).,;]*+(?![!-~])",
    re.IGNORECASE,
)
_UNNAMED = re.compile(r"(?i)\benter \d{4}|\bG-\d{5}|^\s*+\d{4,8}\s*+$")
_ENDS_THERE = re.compile(r"[\"'”]?(?:[.,\n]|$)")
_PASSWORD = re.compile(_SECRET, re.IGNORECASE)
_NO_PASSWORD = re.compile(r"\w+(?:ed|ing)|(?:in)?(?:correct|valid)|wrong|weak|ready|safe|you")
_ADDRESS = re.compile(r"(?i)\b[a-z]++://[!-~]++")
_PATH = re.compile(r"(?:\w++://)?+[^/?#]*+")
_OPENS_AN_ACCOUNT = re.compile(
    r"(?i)magic|token|recover|unlock|invit|session|[?&#](?:key|sig|t|k)=|zurücksetz"
    r"|r[eé]initialis|restablec|redefin|reimpost|сброс|восстанов|войти|重置|再設定|재설정"
)
# A piece of a path: an escaped sign, a host that a redirector carries, or a word or token.
_PIECE = re.compile(
    r"(?i:%[\da-f]{2})|(?:[a-z\d-]{1,63}+\.){1,5}(?P<ending>[a-z]++)(?![\w-])|(?P<piece>[^\W_]++)"
)
_SYLLABLES = re.compile(r"(?=.{,14}$)(?:[^\W\dA-Zaeiouq]{0,3}[aeiou]{1,2})+[^\W\dA-Zaeiouq]{0,2}")


class Evidence(IntEnum):
    NO_CODE = 0
    SHAPE = 1
    NAMED = 2
    """Shaped like a code, with a word such as "code" beside it."""
    ONE_TIME = 3
    """Named as a secret, or as a code to verify or sign in with."""


def evidence(text: str) -> Evidence:
    """
    >>> [evidence(t).name for t in ("Kodunuz: 482-913", "See you in 2027", "Code red: £1250.00")]
    ['NAMED', 'SHAPE', 'NO_CODE']
    >>> [evidence(t).name for t in ("Ihre mTAN lautet k7x2qp", "Half off with code 5050")]
    ['ONE_TIME', 'SHAPE']
    """
    found = Evidence.NO_CODE
    if not may_have_cue(text):
        return Evidence.SHAPE if _CODE.search(text) else found
    text = _ADDRESS.sub("|", text) if "://" in text else text
    cues = _cues(low := lowered(text))
    for code in _CODE.finditer(text):
        if (phrase := _phrase(low, cues, *code.span())) and not _is_offer(low, *code.span()):
            sentence = _sentence(low, *phrase)
            if _PURPOSE.search(sentence) and _NAME.search(sentence):
                return Evidence.ONE_TIME
            found = Evidence.NAMED
        found = max(found, Evidence.SHAPE)
    return found


def may_have_cue(text: str) -> bool:
    return bool(_STEM_SEARCH.find_matches_as_indexes(lowered(text)))


def _cues(low: str) -> list[_Span]:
    """The words that may name a code."""
    spans, end = list[_Span](), 0
    for _, stem, stem_end in _STEM_SEARCH.find_matches_as_indexes(low):
        if stem_end > end:
            if not (cue := _CUE.search(low, max(stem - _BEFORE_A_STEM, end))):
                break
            spans.append(cue.span())
            end = cue.end()
    return spans


def _is_offer(low: str, start: int, end: int) -> bool:
    """Whether the code there is a discount's, which anybody may know."""
    near = max(start - 2 * _REACH, 0), end + 2 * _REACH
    if not _OFFER.search(low, *near) or _PURPOSE.search(_sentence(low, start, end)):
        return False
    introduced = _OFFERS_CODE.search(low, max(start - _REACH, 0), start)
    return bool(introduced or _WORD_AND_NUMBER.fullmatch(low, start, end))


def clauses(text: str) -> list[str]:
    """A link ends its clause."""
    parts = _CLAUSE_END.split(_ADDRESS.sub("\\g<0>\n", text) if "://" in text else text)
    return [part.strip() for part in parts if part.strip()]


def is_small_print(clause: str) -> bool:
    return len(clause) <= _LONGEST_SMALL_PRINT and bool(_SMALL_PRINT.search(lowered(clause)))


def without_code(text: str) -> str:
    """What else a text says: all but the phrase that gives the code.

    >>> without_code("Your Acme code is 482913 You won! See a.example/x")
    'You won! See a.example/x'
    """
    codes = list(_CODE.finditer(text))
    if not codes:
        return text
    cues = _cues(lowered(text))
    phrases = [phrase for code in codes if (phrase := _phrase(text, cues, *code.span()))]
    start, end = min(phrases, key=_length, default=codes[0].span())
    lead_in = _LEAD_IN.search(text, max(start - _REACH, 0), start)
    before = text[: lead_in.start() if lead_in else start]
    return f"{before}\n{text[end:].lstrip('.,:; ')}".strip()


def _phrase(text: str, cues: list[_Span], start: int, end: int) -> _Span | None:
    """The span of a code and of the nearest word that names it in its sentence."""
    spans = []
    for first, last in cues[bisect(cues, (start - _REACH, 0)) : bisect(cues, (end + _REACH, 0))]:
        between = min(last, end), max(first, start)
        if last <= end + _REACH and (
            _length(between) <= 3 or not _SENTENCE_END.search(text, *between)
        ):
            spans.append((min(first, start), max(last, end)))
    return min(spans, key=_length, default=None)


def _length(span: _Span) -> int:
    return span[1] - span[0]


def _sentence(text: str, start: int, end: int) -> str:
    before, after = text[max(start - _REACH, 0) : start], text[end : end + _REACH]
    return _SENTENCE_END.split(before)[-1] + text[start:end] + _SENTENCE_END.split(after)[0]


def mask_codes(text: str, category: str | None = None) -> str:
    """The text at the same length, without its codes, passwords and the tokens of sign-in links.

    >>> mask_codes("Code 482-913, or tap a.example/482913"), mask_codes("Room 1204")
    ('Code •••••••, or tap a.example/••••••', 'Room 1204')
    >>> mask_codes("Half off with code 5050 at shop24.example/sale")
    'Half off with code 5050 at shop24.example/sale'
    """
    has_secret = category == "code" or _PURPOSE.search(lowered(text)) or _UNNAMED.search(text)
    links, shown = _links(text), list(text)
    for start, end in links:
        shown[start:end] = " " * (end - start)
    words, hidden = "".join(shown), list[_Span]()
    if has_secret or _cues(lowered(words)):
        hidden += _secrets(words)
    if hidden or has_secret or _OPENS_AN_ACCOUNT.search(text):
        hidden += (token for link in links for token in _tokens(text, *link))
    shown = list(text)
    for start, end in hidden:
        shown[start:end] = _MASK * (end - start)
    return "".join(shown)


def _links(text: str) -> list[_Span]:
    spans = [found.span() for found in _ADDRESS.finditer(text)]
    rest = _ADDRESS.sub(lambda found: " " * len(found[0]), text)
    return spans + [(start, end) for _, start, end in find_links(rest, 0, len(rest))]


def _secrets(words: str) -> Iterator[_Span]:
    spans = [found.span("secret") for found in _STATED.finditer(words) if _is_given(found)]
    plain = _AMOUNT_OR_PHONE.sub(lambda found: " " * len(found[0]), words)
    spans += [found.span() for found in _CODE.finditer(plain)]
    low = lowered(words)
    return (span for span in spans if not _is_offer(low, *span))


def _is_given(stated: re.Match[str]) -> bool:
    """No for "your code is valid for", and for "password: click here"."""
    secret = stated["secret"]
    if not (secret.isalpha() and (secret.islower() or secret.istitle())):
        return not _AMOUNT_OR_PHONE.match(stated.string, stated.start("secret"))
    if _NO_PASSWORD.fullmatch(secret):
        return False
    ends = _ENDS_THERE.match(stated.string, stated.end("secret"))
    return bool(ends and (stated["colon"] or _PASSWORD.match(stated[0]) or not is_word(secret)))


def _tokens(text: str, start: int, end: int) -> Iterator[_Span]:
    """The pieces of a link, after its host, that are no plain words."""
    path = _PATH.match(text, start, end)
    for found in _PIECE.finditer(text, path.end() if path else start, end):
        if found["ending"] and found["ending"] not in endings():
            if found["ending"] not in ("php", "html", "htm", "aspx", "apk"):
                yield found.span()
        elif (piece := found["piece"]) and piece not in ("http", "https"):
            is_value = text[found.start() - 1] == "="
            is_plain = is_word(piece) or (_SYLLABLES.fullmatch(piece) and not is_value)
            is_name = text.startswith("=", found.end()) and piece.isalpha() and not is_value
            if not (is_plain or is_name or (len(piece) == 1 and text[found.end() :][:1] == "/")):
                yield found.span()
