"""What a text is known by when it comes again: a fingerprint, and a sketch of its words."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spamloop.compiled import kernel, signed, step
from spamloop.text.reader import tokens as t
from spamloop.text.reader.pipeline import TokenBatch
from spamloop.text.reader.tokens import Array, extend

# A sketch is BANDS MinHash keys to find candidates by, all zero if the text is too short to have
# variants; a Bloom filter of the words, to check a candidate; and its ways to respond.
BANDS, _BAND_HASHES = 8, 3
WORD_SET, _WORD_SET_BITS = BANDS, 9
CONTACTS = WORD_SET + 2**_WORD_SET_BITS // 32
_FEWEST_WORDS, _FEWEST_WORDS_BESIDE_A_LINK = 6, 3
# Beyond this the Bloom filter is too full to tell texts apart.
_MOST_WORDS = 200
_MULTIPLIERS = np.array(
    [pow(0x9E3779B1, power + 1, 2**32) for power in range(BANDS * _BAND_HASHES)], np.uint32
)


@dataclass(frozen=True, slots=True)
class Signatures:
    fingerprints: NDArray[np.int64]
    """Equal for texts that read the same but for case, spacing, punctuation and numbers."""
    sketches: NDArray[np.uint32]

    def __len__(self) -> int:
        return len(self.fingerprints)

    def __getitem__(self, rows: Array | slice) -> "Signatures":
        return Signatures(self.fingerprints[rows], self.sketches[rows])


def sign(batch: TokenBatch) -> Signatures:
    count = len(batch.disguises)
    fingerprints, sketches = np.empty(count, np.int64), np.zeros((count, CONTACTS + 1), np.uint32)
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
        fingerprints[text] = _fingerprint(own, letters)
        _sketch(own, multipliers, least, sketches[text])


@step
def _fingerprint(tokens: Array, letters: Array) -> int:
    """Of the letters and of where numbers stand; of every token if there are no letters."""
    wording = everything = t.EMPTY_KEY
    after_number = has_letters = False
    for index in range(len(tokens)):
        token = tokens[index]
        everything = extend(everything ^ (everything >> 32), token["key"])
        if token["kind"] == t.NUMBER:
            wording = wording if after_number else extend(wording, ord("0"))
            after_number = True
        elif token["kind"] != t.SYMBOL:
            for position in range(token["start"], token["start"] + token["size"]):
                wording = extend(wording, letters[np.uint64(position)])
            after_number, has_letters = False, True
    return wording if has_letters else everything


@step
def _sketch(tokens: Array, multipliers: Array, least: Array, sketch: Array) -> None:
    for place in range(len(least)):
        least[place] = 0xFFFF_FFFF
    words, fewest, in_code, before = 0, _FEWEST_WORDS, False, signed(0)
    for index in range(len(tokens)):
        token = tokens[index]
        kind = token["kind"]
        # What follows a number or a link without a space is a code, and changes freely.
        in_code = (in_code and token["gap"] == 0) or kind in (t.NUMBER, t.LINK)
        if kind >= t.LINK or (kind == t.NUMBER and token["size"] >= t.SHORT_CODE_DIGITS):
            sketch[CONTACTS] = 1
        if kind == t.LINK:
            fewest = _FEWEST_WORDS_BESIDE_A_LINK
        # Any two Thai texts share most of their letters, so unspaced scripts count by pairs.
        own = extend(before, token["key"]) if kind == t.IDEOGRAPH else token["key"]
        before = token["key"] if kind == t.IDEOGRAPH else signed(0)
        if kind == t.IDEOGRAPH or (kind == t.WORD and not in_code):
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
