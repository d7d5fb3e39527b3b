"""Stage 8: find the other ways to respond: a link however written, or a pointer to a picture."""

from spamloop.arrays import Array
from spamloop.compiled import signed, step
from spamloop.records import Disguise
from spamloop.text.reader import lexicon as lx
from spamloop.text.reader import tokens as t
from spamloop.text.reader.joins import is_glued
from spamloop.text.reader.tokens import is_symbol

_HIDDEN_LINK, _IN_PICTURE = int(Disguise.HIDDEN_LINK), int(Disguise.PICTURE)
_BRACKETS = tuple(map(ord, t.BRACKETS))
_REACH = 5
_ASCII, _SHORTEST_PATH_WORD = 128, 4


@step
def find_pictures(tokens: Array, letters: Array) -> None:
    for index in range(len(tokens)):
        token = tokens[index]
        if token["entry"] & lx.ROLE_BITS == lx.IMAGE and _points_to_picture(tokens, index, letters):
            token["kind"] = t.PICTURE
            token["disguises"] |= _IN_PICTURE


@step
def join_links(tokens: Array, letters: Array, words: Array) -> bool:
    """Return whether any tokens were merged."""
    merged = False
    for index in range(len(tokens)):
        token = tokens[index]
        role = token["entry"] & lx.ROLE_BITS
        if token["kind"] == t.WORD and role in (lx.WEB, lx.BROKEN_WEB):
            letters[token["start"] + 1] = letters[token["start"] + 2] = (
                ord("w") if token["size"] == 3 else ord("t")
            )
            t.merge(tokens, index, index, t.LINK, token["size"], letters)
            token["disguises"] |= _HIDDEN_LINK * (role == lx.BROKEN_WEB)
        elif index > 0 and (role == lx.DOT or is_symbol(token, letters, ord("."))):
            merged |= token["kind"] != t.GONE and _read_dot(tokens, index, letters, words)
    return merged


@step
def drop_paths(tokens: Array, letters: Array) -> bool:
    """Leave of a link's path its first sign and its words, since the rest is mostly random.

    Return whether any tokens were dropped.
    """
    in_path = dropped = glued = False
    for index in range(2, len(tokens)):
        token = tokens[index]
        letter = t.first_letter(token, letters)
        in_path &= token["gap"] == 0 and letter < _ASCII
        if in_path:
            is_word = token["entry"] & lx.KNOWN != 0 and token["size"] >= _SHORTEST_PATH_WORD
            is_word = is_word and not glued and not is_glued(tokens, index + 1)
            glued = token["kind"] != t.SYMBOL
            if not is_word:
                token["kind"], dropped = t.GONE, True
        elif tokens[index - 1]["kind"] == t.LINK and token["gap"] == 0 and token["size"] == 1:
            in_path, glued = letter in (ord("/"), ord("?")), False
    return dropped


@step
def _is_bracket(tokens: Array, index: int, letters: Array) -> bool:
    if index < 0 or index >= len(tokens) or tokens[index]["kind"] != t.SYMBOL:
        return False
    return t.first_letter(tokens[index], letters) in _BRACKETS


@step
def _follows_link(tokens: Array, index: int) -> bool:
    while tokens[index - 1]["kind"] == t.GONE:
        index -= 1
    return bool(tokens[index - 1]["kind"] == t.LINK)


@step
def _read_dot(tokens: Array, dot: int, letters: Array, words: Array) -> bool:
    """Merge the dot of a link with the domain after it, or make a disguised one plain."""
    bracketed = _is_bracket(tokens, dot - 1, letters) and _is_bracket(tokens, dot + 1, letters)
    first, after = dot - bracketed, dot + bracketed + 1
    spelled = tokens[dot]["kind"] == t.WORD
    if after >= len(tokens) or first == 0 or (tokens[dot]["size"] > 1 and not spelled):
        return False
    domain = tokens[after]
    role = domain["entry"] & lx.ROLE_BITS
    hidden = bracketed or spelled or (tokens[dot]["gap"] > 0 and domain["gap"] > 0)
    has_path = after + 1 < len(tokens) and is_symbol(tokens[after + 1], letters, ord("/"))
    is_link = role == lx.DOMAIN
    if hidden or domain["gap"] == 0:
        is_link |= role == lx.WORDY_DOMAIN or (has_path and domain["size"] <= 4)
    if bracketed or spelled:
        is_link |= lx.look_up_ending(words, domain, letters) & lx.ROLE_BITS == lx.DOMAIN
    start = signed(tokens[first]["start"])
    if is_link and domain["kind"] == t.WORD:
        for offset in range(domain["size"]):
            letters[start + offset] = letters[domain["start"] + offset]
        t.merge(tokens, first, after, t.LINK, domain["size"], letters)
    elif bracketed or (hidden and _follows_link(tokens, first)):
        letters[start] = ord(".")
        t.merge(tokens, first, after - 1, t.SYMBOL, signed(1), letters)
    else:
        return False
    tokens[first]["disguises"] |= _HIDDEN_LINK * hidden
    return True


@step
def _points_to_picture(tokens: Array, image: int, letters: Array) -> bool:
    """Yes for "see picture", "[image]" and "number is in the photo"; no for "see my photo"."""
    if _is_bracket(tokens, image - 1, letters) and _is_bracket(tokens, image + 1, letters):
        return True
    pointed = False
    for index in range(image - 1, max(image - _REACH, 0) - 1, -1):
        role = tokens[index]["entry"] & lx.ROLE_BITS
        if (role == lx.LOOK and index == image - 1) or (role == lx.RESPOND and pointed):
            return True
        pointed |= role in (lx.LOOK, lx.PLACE) and index >= image - 3
    return False
