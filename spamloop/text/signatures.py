"""What a text is known by when it comes again: a fingerprint, and a sketch of its words."""

from dataclasses import dataclass

import numpy as np

from spamloop.arrays import Array, Bools, Integers
from spamloop.compiled import kernel, signed, step
from spamloop.text.reader import tokens as t
from spamloop.text.reader.batch import TokenBatch
from spamloop.text.reader.tokens import extend

# A sketch is BANDS MinHash keys to find candidates by, all zero if the text is too short to have
# variants, and a Bloom filter of the words, to check a candidate.
BANDS, _BAND_HASHES = 8, 3
WORD_SET, _WORD_SET_BITS = BANDS, 9
SKETCH = WORD_SET + 2**_WORD_SET_BITS // 32
_FEWEST_WORDS, _FEWEST_WORDS_BESIDE_A_LINK = 6, 3
# Beyond this the Bloom filter is too full to tell texts apart.
_MOST_WORDS = 200
_JOIN_AN_ADDRESS, _END_A_RUN = tuple(map(ord, "./@=_#")), tuple(map(ord, ",;!"))
_MULTIPLIERS = np.array(
    [pow(0x9E3779B1, power + 1, 2**32) for power in range(BANDS * _BAND_HASHES)], np.uint32
)


@dataclass(frozen=True, slots=True)
class Signatures:
    fingerprints: Integers
    """Equal for texts that read the same but for case, spacing, signs, digits and contacts."""
    sketches: Array

    def __len__(self) -> int:
        return len(self.fingerprints)

    @property
    def has_variants(self) -> Bools:
        """False for a text of a few words, which anyone might write, and for a huge one."""
        return np.asarray(self.sketches[:, 0] != 0)

    def __getitem__(self, rows: Array | slice) -> "Signatures":
        return Signatures(self.fingerprints[rows], self.sketches[rows])


def sign(batch: TokenBatch) -> Signatures:
    count = len(batch.disguises)
    fingerprints, sketches = np.empty(count, np.int64), np.zeros((count, SKETCH), np.uint32)
    _sign(*batch[:3], _MULTIPLIERS, np.empty_like(_MULTIPLIERS), fingerprints, sketches)
    return Signatures(fingerprints, sketches)


@kernel
def _sign(
    tokens: Array,
    letters: Array,
    bounds: Array,
    multipliers: Array,
    least: Array,
    fingerprints: Array,
    sketches: Array,
) -> None:
    for text in range(len(fingerprints)):
        own = tokens[bounds[text] : bounds[text + 1]]
        fingerprints[text] = _sign_one(own, letters, multipliers, least, sketches[text])


@step
def _sign_one(
    tokens: Array, letters: Array, multipliers: Array, least: Array, sketch: Array
) -> int:
    """Fill the sketch and return the fingerprint: of every token, if no word is left."""
    for place in range(len(least)):
        least[place] = 0xFFFF_FFFF
    wording = everything = signed(t.EMPTY_KEY)
    words = end = before = signed(0)
    fewest, varies = _FEWEST_WORDS, False
    for index in range(len(tokens)):
        token = tokens[index]
        kind = token["kind"]
        everything = extend(everything ^ (everything >> 32), token["key"])
        if index == end:
            end, varies = _run_from(tokens, index, letters)
        if kind == t.LINK:
            fewest = _FEWEST_WORDS_BESIDE_A_LINK
        # Any two Thai texts share most of their letters, so unspaced scripts count by pairs.
        own = extend(before, token["key"]) if kind == t.IDEOGRAPH else token["key"]
        before = token["key"] if kind == t.IDEOGRAPH else signed(0)
        if not varies and kind in (t.WORD, t.IDEOGRAPH):
            for position in range(token["start"], token["start"] + token["size"]):
                wording = extend(wording, letters[np.uint64(position)])
            key = extend(own, own >> 32)
            bit = t.slot_of(key, _WORD_SET_BITS)
            words += ~(sketch[WORD_SET + (bit >> 5)] >> (bit & 31)) & 1
            sketch[WORD_SET + (bit >> 5)] |= 1 << (bit & 31)
            hashed = np.uint32(key >> 20)
            for place in range(len(least)):
                least[place] = min(least[place], np.uint32(hashed * multipliers[place]))
    if fewest <= words <= _MOST_WORDS:
        for band in range(BANDS):
            key = t.EMPTY_KEY
            for place in range(band * _BAND_HASHES, (band + 1) * _BAND_HASHES):
                key = extend(key, least[place])
            sketch[band] = (key >> 32) | 1
    return wording if words else everything


@step
def _run_from(tokens: Array, start: int, letters: Array) -> tuple[int, bool]:
    """The end of a run of tokens without a space, and whether it is a number, code or address."""
    varies = after_word = joined = False
    for index in range(start, len(tokens)):
        token = tokens[index]
        kind, apart = token["kind"], token["traits"] & t.APART != 0
        if kind == t.IDEOGRAPH or apart or (token["gap"] and index > start):
            return max(index, start + 1), varies
        if kind == t.SYMBOL:
            sign = t.first_letter(token, letters)
            if sign in _END_A_RUN and not token["traits"] & t.LITERAL:
                return index + 1, varies
            joined |= sign == ord("@") or (
                after_word and token["size"] == 1 and sign in _JOIN_AN_ADDRESS
            )
        else:
            varies |= kind in (t.NUMBER, t.LINK) or joined or token["traits"] & t.LITERAL != 0
            after_word = True
    return len(tokens), varies
