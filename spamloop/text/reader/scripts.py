"""Stage 2: tell words of other scripts from Latin words that borrow look-alike letters."""

from spamloop.arrays import Array
from spamloop.compiled import step
from spamloop.records import Disguise
from spamloop.text.reader import tokens as t
from spamloop.text.reader.lexicon import KNOWN
from spamloop.text.reader.tokens import Token

_LOOK_ALIKE = int(Disguise.LOOK_ALIKE)
_SCRIPTS = t.LATIN | t.MIMIC | t.FOREIGN
_MIXED = t.LATIN | t.MIMIC


@step
def settle_scripts(tokens: Array, codes: Array, table: Array, letters: Array) -> None:
    borrowing, all_latin = _judge_company(tokens)
    for index in range(len(tokens)):
        token = tokens[index]
        scripts = token["traits"] & _SCRIPTS
        if scripts in (0, t.LATIN):
            continue
        plainly_latin = scripts == _MIXED and token["entry"] & KNOWN and token["size"] >= 3
        if plainly_latin or (borrowing and scripts != t.FOREIGN):
            token["disguises"] |= _LOOK_ALIKE
            token["traits"] = token["traits"] & ~_SCRIPTS | t.LATIN
        elif all_latin and scripts == t.MIMIC and token["size"] == 1:
            # It may be a piece of a split word, or only a symbol in a formula.
            token["traits"] = token["traits"] & ~_SCRIPTS | t.LATIN
        else:
            _spell_natively(token, codes, table, letters)
            t.merge(tokens, index, index, t.WORD, token["size"], letters)


@step
def _judge_company(tokens: Array) -> tuple[bool, bool]:
    """Whether the text is Latin in disguise, and whether it is Latin with no foreign word.

    "сор" is Russian or "cop" by its company.
    """
    latin = foreign = mixed = whole = lone = 0
    for index in range(len(tokens)):
        token = tokens[index]
        scripts, known = token["traits"] & _SCRIPTS, token["entry"] & KNOWN != 0
        if scripts == t.LATIN:
            latin += 1
        elif scripts & t.FOREIGN:
            foreign += scripts & t.LATIN == 0
        elif scripts == _MIXED:
            mixed += 2 if known and token["size"] >= 3 else 1
        elif scripts == t.MIMIC:
            whole += known and token["size"] >= 4
            lone += token["size"] == 1
    evidence = mixed + (2 * whole + lone // 2 if latin >= 2 else whole)
    return evidence >= 2 and evidence > 2 * foreign, latin >= 4 and foreign == 0


@step
def _spell_natively(token: Token, codes: Array, table: Array, letters: Array) -> None:
    written, switches, was_latin = token["start"], 0, False
    for position in range(token["start"], token["end"]):
        character = table[codes[position]]
        if character & t.KIND_BITS == t.WORD:
            is_latin = character & t.LATIN != 0
            switches += written > token["start"] and is_latin != was_latin
            letters[written] = (character >> t.NATIVE_SHIFT) & t.LETTER_BITS | t.NATIVE
            written, was_latin = written + 1, is_latin
    # One switch is a loan word with a native ending. Joiners are ordinary in many scripts.
    token["traits"] = token["traits"] & ~(_SCRIPTS | t.BROKEN | t.FANCY) | t.FOREIGN
    if switches >= 2:
        token["disguises"] |= _LOOK_ALIKE
        token["traits"] |= t.FAINT
