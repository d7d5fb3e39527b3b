"""The plain twin of the compiled path: strings and lists, with no buffers, keys or shortcuts.

It shares only data with the kernels: the table of characters, the word lists and the leet signs.
"""

import re
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from spamloop.records import Disguise
from spamloop.text.reader import endings
from spamloop.text.reader import lexicon as lx
from spamloop.text.reader import tokens as t
from spamloop.text.reader.characters import describe
from spamloop.text.reader.joins import LEET_LETTERS

WORDS = {word.replace("l", "i") for word in lx.spellings()}
BEGINNINGS = {word[:size] for word in WORDS for size in range(1, len(word) + 1)}
ROLES = {w.replace("l", "i"): role for role, group in lx.ROLES.items() for w in group.split()}
COMMON_ENDINGS = set(endings.COMMON.replace("l", "i").split())
ENDINGS = COMMON_ENDINGS | {e.replace("l", "i") for e in endings.top_level_domains() if e.isascii()}
SCRIPTS, MIXED = t.LATIN | t.MIMIC | t.FOREIGN, t.LATIN | t.MIMIC
AS_LETTERS = str.maketrans(LEET_LETTERS)


@dataclass
class Token:
    kind: int
    spelling: str
    start: int
    end: int
    gap: int
    traits: int = 0
    disguises: int = 0
    native: bool = False
    listed: bool = True  # whether the lexicon is asked about it
    ends_host: bool = False
    sounded: bool = False

    def __len__(self):
        return len(self.spelling)

    @property
    def known(self):
        return self.ends_host or (self.kind == t.WORD and self.listed and self.spelling in WORDS)

    @property
    def role(self):
        role = lx.DOMAIN if self.ends_host else ROLES.get(self.spelling, 0) * self.known
        return role - lx.SOUND + lx.ZERO if self.sounded and role >= lx.SOUND else role

    def is_symbol(self, signs):
        return self.kind == t.SYMBOL and self.spelling[0] in signs


def read(text):
    """The tokens and the disguises."""
    tokens = cut(text)
    settle_scripts(text, tokens)
    tokens = [token for run in runs(tokens) for token in mark_literals(text, run)]
    apply(tokens, join_word, read_glued_digits)
    read_sounded_digits(tokens)
    apply(tokens, join_number, join_prefix)
    tokens = respace(tokens)
    apply(tokens, join_stray, find_picture, join_link, drop_path)
    among_ideographs = any(token.kind == t.IDEOGRAPH for token in tokens)
    for token in tokens:
        long_enough = len(token) >= (5 if token.kind == t.NUMBER else 3)
        if token.traits & t.FANCY and long_enough and not among_ideographs:
            token.disguises |= Disguise.STYLED
        if token.traits & t.BROKEN and not among_ideographs:
            token.disguises |= Disguise.INVISIBLE
    disguised = [token for token in tokens if token.disguises]
    if len(disguised) == 1 and disguised[0].traits & t.FAINT:
        disguised[0].disguises &= Disguise.INVISIBLE | Disguise.STYLED
    return tokens, union(token.disguises for token in tokens)


def apply(tokens, *stages):
    for stage in stages:
        index = 0
        while index < len(tokens):
            onward = stage(tokens, index)
            index += 1 if onward is None else onward


def read_sounded_digits(tokens):
    digits = {role + digit: digit for role in (lx.ZERO, lx.SOUND) for digit in range(10)}
    for are_digits, run in groupby(tokens, lambda token: token.role in digits):
        run = list(run)
        if are_digits and len(run) >= 5 and len({digits[token.role] for token in run}) > 1:
            for token in run:
                token.sounded = True


def union(masks):
    result = 0
    for mask in masks:
        result |= mask
    return result


def cut(text):
    characters = [describe(character) for character in text]
    kinds = "".join("a" if c.traits & t.APART else " wnsi  _mh"[c.kind] for c in characters)
    tokens, position, gap = [], 0, 1
    while position < len(text):
        if kinds[position] in "_mh":
            position, gap = position + 1, gap + (kinds[position] == "_")
            continue
        kind = kinds[position]
        if kind in "wna":
            run = re.match(f"[{kind}mh]+", kinds[position:])[0]
        else:
            run = re.match(r"(?s)(.)\1*" if kind == "s" else ".", text[position:])[0]
        own = characters[position : position + len(run)]
        spelling = "".join(c.latin for c in own if c.kind == own[0].kind)
        traits = union(c.traits for c in own)
        if kind in "wna" and re.search(f"h.*{kind}", run):
            traits |= t.BROKEN
        spelling = spelling[:2] if kind == "s" else spelling
        tokens.append(
            Token(own[0].kind, spelling, position, position + len(run), min(gap, 2), traits)
        )
        position, gap = position + len(run), 0
    return tokens


def settle_scripts(text, tokens):
    def of(*scripts):
        return [token for token in tokens if token.traits & SCRIPTS in scripts]

    evidence = sum(1 + (token.known and len(token) >= 3) for token in of(MIXED))
    whole = sum(token.known and len(token) >= 4 for token in of(t.MIMIC))
    lone = sum(len(token) == 1 for token in of(t.MIMIC))
    evidence += 2 * whole + lone // 2 if len(of(t.LATIN)) >= 2 else whole
    foreign = len(of(t.FOREIGN, t.FOREIGN | t.MIMIC))
    borrowing = evidence >= 2 and evidence > 2 * foreign
    all_latin = len(of(t.LATIN)) >= 4 and not foreign
    for token in tokens:
        scripts = token.traits & SCRIPTS
        if scripts in (0, t.LATIN):
            continue
        token.traits &= ~SCRIPTS
        if (scripts == MIXED and token.known and len(token) >= 3) or (
            borrowing and scripts != t.FOREIGN
        ):
            token.traits |= t.LATIN
            token.disguises |= Disguise.LOOK_ALIKE
            continue
        if all_latin and scripts == t.MIMIC and len(token) == 1:
            token.traits |= t.LATIN
            continue
        own = [c for c in map(describe, text[token.start : token.end]) if c.kind == t.WORD]
        token.spelling, token.native, token.listed = "".join(c.native for c in own), True, False
        token.traits = token.traits & ~(t.BROKEN | t.FANCY) | t.FOREIGN
        if len(list(groupby(c.traits & t.LATIN for c in own))) >= 3:
            token.traits |= t.FAINT
            token.disguises |= Disguise.LOOK_ALIKE


def merge(tokens, first, last, kind, spelling, disguises=0, faint=False, listed=False):
    run = tokens[first : last + 1]
    traits = union(token.traits for token in run) | t.FAINT * faint
    disguises |= union(token.disguises for token in run)
    tokens[first : last + 1] = [
        replace(
            run[0],
            kind=kind,
            spelling=spelling,
            end=run[-1].end,
            traits=traits,
            disguises=disguises,
            listed=listed,
            ends_host=False,
        )
    ]


def runs(tokens):
    """The stretches without a space."""
    found = []
    for before, token in zip([None, *tokens], tokens, strict=False):
        pair = (before or token, token)
        if token.gap or any(each.kind == t.IDEOGRAPH or each.traits & t.APART for each in pair):
            found.append([])
        found[-1].append(token)
    return found


def mark_literals(text, run):
    if len(run) == 1 or (len(run) == 2 and run[1].kind == t.SYMBOL):
        return run
    start = start_of_link(text, run)
    if start == len(run) and is_hash(text[run[0].start : run[-1].end]):
        start = 0
    for token in [*ids(run[:start]), *run[start:]]:
        token.traits |= t.LITERAL
    return run


def sign(run, index):
    """The symbol there, if anything follows it."""
    return run[index].spelling if index + 1 < len(run) and run[index].kind == t.SYMBOL else ""


def start_of_link(text, run):
    start, announced = 0, False
    for index in range(1, len(run) - 1):
        before, ending, after = run[index - 1], run[index + 1], sign(run, index + 2)
        if sign(run, index) in ("", "-", "--"):
            continue
        if sign(run, index) != "." or before.kind > t.NUMBER:
            start, announced = index + 1, sign(run, index) == "//"
        elif before.role == lx.WEB:
            announced = True
        elif index == start + 1 and is_address(run[start:]):
            merge(run, start, start + 6, t.LINK, "ip")
            return start
        elif ending.kind == t.WORD and len(ending) > 1:
            public = ending.spelling in ENDINGS
            common = ending.spelling in COMMON_ENDINGS and len(before) > 2
            coined = index > start + 1 and len(ending) > 2 and not run[index - 2].is_symbol(".")
            title = ending.traits & t.LOWER and not describe(text[ending.start]).traits & t.LOWER
            if (
                (announced and after not in (".", "-"))
                or (after == "/" and (len(ending) <= 4 or public))
                or (public and (common or coined) and not title)
                or (after == "--" and len(ending) == 2)
            ):
                ending.ends_host = True
                return start
    return len(run)


def is_address(run):
    parts = run[:7:2]
    if [sign(run, index) == "." for index in (1, 3, 5, 7)] != [True, True, True, False]:
        return False
    if not all(
        p.kind == t.NUMBER and re.fullmatch(r"\d|[1-9]\d|[12]\d\d", p.spelling) for p in parts
    ):
        return False
    return parts[0].spelling != "0" and len(parts[0]) + len(parts[1]) > 2


def is_hash(written):
    if len(written) == 11:
        mixed = re.search("[a-z]", written) and re.search(".[A-Z]", written)
        return mixed and re.fullmatch("[A-Za-z0-9+/]+", written)
    return re.fullmatch("[0-9a-fA-F.,-]{16,}", written) and len(re.findall("[A-f]", written)) > 2


def ids(run):
    for index, (word, number) in enumerate(pairwise(run)):
        if (word.kind, number.kind) != (t.WORD, t.NUMBER) or word.traits & t.LOWER:
            continue
        if (word.spelling[0] in "oi" and not word.native) or number.spelling[0] == "0":
            continue
        if index and run[index - 1].kind <= t.NUMBER:
            continue
        if len(number) >= 4 and not word.known:
            yield from run[index:]
            return
        unit = [token for token in run[index + 2 : index + 3] if token.kind == t.WORD]
        if len(word) > 1 or number.spelling == "33":
            continue
        if unit and (unit[0].spelling not in ("k", "m") or unit[0].native):
            continue
        if unit or len(number) > 1 or [each.kind for each in run[index + 3 :][:1]] == [t.NUMBER]:
            yield from [word, number, *unit]


def glued(tokens, index):
    if not 0 < index < len(tokens) or tokens[index].gap:
        return False
    return {tokens[index - 1].kind, tokens[index].kind} <= {t.WORD, t.NUMBER}


def join_word(tokens, first):
    if first + 1 < len(tokens) and may_start_word(tokens, first):
        readings = list(word_readings(tokens, first))
        if readings:
            last, spelling, disguises, faint = readings[-1]
            merge(tokens, first, last, t.WORD, spelling, disguises, faint, listed=True)


def may_start_word(tokens, first):
    token, following = tokens[first : first + 2]
    if token.kind == t.SYMBOL:
        return not following.gap
    if token.kind == t.WORD and (
        not token.listed or (token.known and following.known and len(following) > 1)
    ):
        return False
    return token.kind != t.IDEOGRAPH and not glued(tokens, first)


def word_readings(tokens, first):
    """Each known word that the tokens from `first` spell, shortest first."""
    used, pieces = [], 1
    found = spaced = apart = stopped = False
    for index, token in enumerate(tokens[first : first + 40], first):
        gap = token.gap if used else 0
        if gap > 1 or (gap and found and not spaced) or token.kind > t.SYMBOL or token.native:
            return
        if token.traits & t.LITERAL:
            return
        spaced |= gap > 0
        spelling = "".join(each.spelling for each in [*used, token]).translate(AS_LETTERS)
        lone = sum(len(each) == 1 for each in used)
        if token.kind == t.SYMBOL and not (spelling in BEGINNINGS and stands_in(tokens, index)):
            if not used or ((gap or len(token) > 1) and lone < pieces):
                return
            apart, stopped = True, stopped or token.is_symbol(".,?/")
            continue
        if spelling not in BEGINNINGS or (apart and gap and lone < pieces):
            return
        used, pieces, apart = [*used, token], pieces + (apart or gap > 0), False
        lone += len(token) == 1
        if spelling not in WORDS or index == first or glued(tokens, index + 1):
            continue
        words = [each for each in used if each.kind == t.WORD]
        signs = len(spelling) - sum(map(len, words))
        strange = not all(word.known for word in words)
        solid = any(len(word) > 2 or word.spelling[0] not in "oi" for word in words)
        if signs and (not solid or is_quantity(tokens[first : index + 1])):
            continue
        if spaced:
            meant = len(spelling) >= 3 and (strange or pieces >= 4 or lone >= 3)
        else:
            meant = pieces != 2 or strange or lone or not stopped
        if meant:
            found = True
            leet = signs > 0 and len(spelling) >= 3
            split = pieces > 1 and len(spelling) >= 4 and (strange or pieces >= 3)
            faint = pieces < 3 + spaced or len(spelling) < 4
            if pieces == 1:
                faint = index == first + 1 and signs == 1 and not strange
            yield index, spelling, Disguise.LEET * leet | Disguise.SPLIT_WORD * split, faint


def stands_in(tokens, index):
    if index + 1 == len(tokens) or tokens[index + 1].gap:
        return not tokens[index].is_symbol("!")
    return not (tokens[index].is_symbol("£") and tokens[index + 1].kind == t.NUMBER)


def is_quantity(run):
    kinds, unit = [token.kind for token in run], run[-1].spelling
    if kinds == [t.NUMBER, t.WORD]:
        return re.fullmatch(".|.[mgb]", unit)
    return kinds == [t.SYMBOL, t.NUMBER, t.WORD] and len(unit) <= 2


def read_glued_digits(tokens, index):
    token = tokens[index]
    if token.kind != t.WORD or len(token) < 6 or token.native or token.spelling in BEGINNINGS:
        return
    if token.ends_host:
        return
    names = {name: str(role - lx.ZERO) for name, role in ROLES.items() if role <= lx.NINE}
    found = re.findall("|".join(names), token.spelling)
    if "".join(found) == token.spelling:
        digits = "".join(names[name] for name in found)
        merge(tokens, index, index, t.NUMBER, digits, Disguise.HIDDEN_NUMBER)


def digits_of(tokens, index):
    """The digits that a token stands for. "+" is a repeat of the next one."""
    token = tokens[index]
    if token.traits & t.LITERAL:
        return ""
    if token.kind == t.NUMBER:
        return token.spelling if len(token) < 9 else ""
    if lx.ZERO <= token.role <= lx.HUNDRED:
        return [*"0123456789", "+", "++", "00"][token.role - lx.ZERO]
    inside = glued(tokens, index) and glued(tokens, index + 1)
    pattern = "[oi]{1,4}|[sb]" if inside else "[oi]{1,4}"
    if (
        token.kind == t.WORD
        and not token.traits & t.FOREIGN
        and re.fullmatch(pattern, token.spelling)
    ):
        return token.spelling.translate(str.maketrans("oisb", "0158"))
    return ""


def join_number(tokens, first):
    """Returns how many tokens to pass over."""
    if not any(each.kind == t.NUMBER or lx.ZERO <= each.role <= lx.HUNDRED for each in tokens):
        return len(tokens)
    last = end_of_number(tokens, first)
    run = tokens[first : last + 1]
    groups = [token for token in run if token.kind != t.SYMBOL]
    signs = {token.spelling[0] for token in run if token.kind == t.SYMBOL}
    digits = "".join(digits_of(tokens, index) for index in range(first, last + 1))
    spelled = sum(lx.ZERO <= token.role <= lx.HUNDRED for token in groups)
    lettered = any(token.kind == t.WORD for token in groups)
    arithmetic = signs & set(".,:/")
    has_year = any(g.kind == t.NUMBER and re.fullmatch("20..", g.spelling) for g in groups)
    has_triple = any(g.kind == t.NUMBER and len(g) == 3 for g in groups)
    is_date = has_year and signs and len(groups) >= 3 and not has_triple
    if last == first or len(digits) < 5 or is_date:
        return len(run)
    if len(groups) >= len(digits) - 1 or spelled >= 3:
        hidden = True
    elif len(digits) >= 9 and (run[0].spelling[0] == "0" or lettered or not arithmetic):
        hidden = lettered or not signs <= set("-./()") or 2 * len(groups) > len(digits) + 2
    elif len(digits) == 5 and not arithmetic:
        hidden = False
    else:
        return len(run)
    digits = re.sub(r"(\++)(\d)", lambda found: found[2] * len(found[0]), digits)
    merge(tokens, first, last, t.NUMBER, digits, Disguise.HIDDEN_NUMBER * hidden)
    tokens[first].traits &= ~t.FAINT
    return 1


def end_of_number(tokens, first):
    opening = tokens[first]
    if not digits_of(tokens, first) or (
        opening.kind == t.WORD and not opening.role and not re.fullmatch("[oi].?", opening.spelling)
    ):
        return first
    if opening.spelling == "i" and not glued(tokens, first + 1):
        return first
    last = previous = first
    for index, token in enumerate(tokens[first + 1 :], first + 1):
        if index - last > 12 or (token.is_symbol("&#") and len(tokens[previous]) >= 4):
            break
        if token.kind == t.SYMBOL and index - previous <= 3 and not token.is_symbol("£$€"):
            continue
        if not digits_of(tokens, index):
            break
        if token.kind == tokens[previous].kind == t.NUMBER:
            minutes = tokens[index - 1].is_symbol(":") and len(token) == 2
            if minutes or max(len(token), len(tokens[previous])) > 7:
                break
        previous = index
        loose = glued(tokens, index + 1) if token.kind == t.NUMBER else token.spelling[0] == "i"
        if not (token.gap and loose) and token.role not in (lx.DOUBLE, lx.TRIPLE):
            last = index
    return last


def join_prefix(tokens, last):
    """Returns how many tokens to pass over."""
    if last == 0 or tokens[last].kind != t.NUMBER or len(tokens[last]) < 9:
        return None
    first, code = last, tokens[last - 1]
    plus = last > 1 and tokens[last - 2].is_symbol("+")
    if code.kind == t.NUMBER and re.fullmatch(".{1,4}" if plus else "00..?", code.spelling):
        first -= 1
    if first and not tokens[first].gap and tokens[first - 1].is_symbol("+("):
        first -= 1
    if first < last:
        numbers = [each for each in tokens[first : last + 1] if each.kind == t.NUMBER]
        merge(tokens, first, last, t.NUMBER, "".join(each.spelling for each in numbers))
    return first + 1 - last


def is_movable(token):
    return token.kind == t.WORD and token.traits & (t.LATIN | t.LITERAL) == t.LATIN


def respace(tokens):
    total = sum(len(token) for token in tokens if is_movable(token))
    unknown = [len(token) for token in tokens if is_movable(token) and not token.known]
    if len(unknown) < 4 or total < 20 or sum(unknown) < 0.7 * total:
        return tokens
    spaced, cost = [], 0
    for movable, group in groupby(tokens, is_movable):
        places = [
            (token, offset) for token in group for offset in range(len(token) if movable else 1)
        ]
        if not movable:
            spaced += [token for token, _ in places]
            continue
        own_cost, pieces = best_spacing("".join(token.spelling[at] for token, at in places))
        cost += own_cost
        for piece in pieces:
            spaced.append(respaced_word(piece, places[: len(piece)]))
            del places[: len(piece)]
    return spaced if cost <= 0.8 * total else tokens


def best_spacing(letters):
    """The cost, and the known words with the stretches between them."""
    best = {len(letters): (0, [])}
    for first in reversed(range(len(letters))):
        best[first] = best[first + 1][0] + 3, [(False, letters[first]), *best[first + 1][1]]
        for end in range(first + 1, len(letters) + 1):
            word, (cost, rest) = letters[first:end], best[end]
            if word in WORDS and (len(word) > 1 or word in "au") and cost + 2 <= best[first][0]:
                best[first] = cost + 2, [(True, word), *rest]
    pieces = []
    for known, group in groupby(best[0][1], lambda piece: piece[0]):
        words = [word for _, word in group]
        pieces += words if known else ["".join(words)]
    return best[0][0], pieces


def respaced_word(spelling, places):
    (first, offset), (last, final) = places[0], places[-1]
    moved = offset > 0 or len(spelling) != len(first)
    return Token(
        t.WORD,
        spelling,
        first.start + offset,
        last.end if final + 1 == len(last) else last.start + final + 1,
        1 if offset else first.gap,
        union(token.traits for token, _ in places),
        union(token.disguises for token, _ in places) | Disguise.SPLIT_WORD * moved,
    )


def is_kept(token):
    return token.traits & (t.LITERAL | t.APART)


def join_stray(tokens, first):
    if first + 2 >= len(tokens) or tokens[first].kind != t.WORD or is_kept(tokens[first]):
        return
    token, following = tokens[first : first + 2]
    last = first
    if following.kind == t.NUMBER and not glued(tokens, first):
        while glued(tokens, last + 1):
            last += 1
        numbers = [each.spelling for each in tokens[first : last + 1] if each.kind == t.NUMBER]
        shorthand = token.known and len(token) > 1 and following.spelling[0] == "4"
        leet = all(re.fullmatch("[013457]{1,2}", number) for number in numbers)
        joins = leet and not shorthand and last >= first + 2 and tokens[last].end - token.start >= 4
        disguise = Disguise.LEET
    else:
        stride = 1 + (following.kind == t.SYMBOL)
        for index in range(first + stride, len(tokens), stride):
            lone = tokens[index].kind == t.WORD and len(tokens[index]) == 1
            lone = lone and not is_kept(tokens[index])
            if (
                not lone
                or tokens[index].gap != 2 - stride
                or (stride == 2 and tokens[index - 1].kind != t.SYMBOL)
            ):
                break
            last = index
        joins, disguise = len(token) == 1 and last - first >= 3 * stride, Disguise.SPLIT_WORD
    if not joins:
        last, disguise = end_of_fragments(tokens, first), Disguise.SPLIT_WORD
        joins = last > first
    if joins and not is_kept(tokens[last]):
        spelling = "".join(
            each.spelling for each in tokens[first : last + 1] if each.kind != t.SYMBOL
        )
        merge(tokens, first, last, t.WORD, spelling.translate(AS_LETTERS), disguise, faint=True)


def end_of_fragments(tokens, first):
    pieces = []
    for index in range(first, min(first + 24, len(tokens)), 2):
        token, between = tokens[index], tokens[index - 1]
        tight = between.is_symbol(".-_*~") and len(between) == 1 and not (between.gap or token.gap)
        fragment = token.kind == t.WORD and len(token) <= 4
        if not fragment or lx.DOT <= token.role <= lx.WORDY_DOMAIN or (pieces and not tight):
            break
        pieces.append(token)
    odd = sum(len(piece) == 1 or not piece.known for piece in pieces)
    hyphenated = len(pieces) == 2 and tokens[first + 1].is_symbol("-")
    if odd < 2 or sum(map(len, pieces)) < 4 or hyphenated or not pieces[0].traits & t.LATIN:
        return first
    return first + 2 * len(pieces) - 2


def in_brackets(tokens, index):
    sides = [tokens[i] for i in (index - 1, index + 1) if 0 <= i < len(tokens)]
    return sum(side.is_symbol("()[]{}<>") for side in sides) == 2


def find_picture(tokens, index):
    if tokens[index].role == lx.IMAGE:
        roles = [each.role for each in reversed(tokens[max(index - 5, 0) : index])]
        pointers = [i for i, role in enumerate(roles[:3]) if role in (lx.LOOK, lx.PLACE)]
        responds = pointers and lx.RESPOND in roles[pointers[0] :]
        if in_brackets(tokens, index) or roles[:1] == [lx.LOOK] or responds:
            tokens[index].kind = t.PICTURE
            tokens[index].disguises |= Disguise.PICTURE


def join_link(tokens, index):
    """Returns how many tokens to pass over."""
    token, bracketed = tokens[index], in_brackets(tokens, index)
    if token.role in (lx.WEB, lx.BROKEN_WEB):
        hidden = Disguise.HIDDEN_LINK * (token.role == lx.BROKEN_WEB)
        merge(tokens, index, index, t.LINK, token.spelling.replace("xx", "tt"), hidden)
    elif token.role == lx.DOT or (token.kind == t.SYMBOL and token.spelling == "."):
        first, after = index - bracketed, index + bracketed + 1
        if first == 0 or after >= len(tokens):
            return None
        domain = tokens[after]
        hidden = bool(bracketed or token.kind == t.WORD or (token.gap and domain.gap))
        has_path = any(each.is_symbol("/") for each in tokens[after + 1 : after + 2])
        likely = domain.role == lx.WORDY_DOMAIN or (has_path and len(domain) <= 4)
        common = (bracketed or token.kind == t.WORD) and domain.spelling in COMMON_ENDINGS
        if domain.kind == t.WORD and (
            domain.role == lx.DOMAIN or common or (likely and (hidden or not domain.gap))
        ):
            merge(tokens, first, after, t.LINK, domain.spelling, Disguise.HIDDEN_LINK * hidden)
        elif bracketed or (hidden and tokens[first - 1].kind == t.LINK):
            merge(tokens, first, after - 1, t.SYMBOL, ".", Disguise.HIDDEN_LINK)
        else:
            return None
        return first + 1 - index
    return None


def drop_path(tokens, index):
    token = tokens[index]
    if index < 2 or tokens[index - 1].kind != t.LINK or token.gap or token.spelling not in "/?":
        return None
    end = index + 1
    while end < len(tokens) and not tokens[end].gap:
        if tokens[end].native or not tokens[end].spelling[0].isascii():
            break
        end += 1
    words = [
        tokens[at]
        for at in range(index + 1, end)
        if tokens[at].known and len(tokens[at]) >= 4 and not glued(tokens, at + 1)
        if at == index + 1 or tokens[at - 1].kind == t.SYMBOL
    ]
    tokens[index + 1 : end] = words
    return len(words) + 1
