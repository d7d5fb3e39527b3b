"""The reader's work grows linearly with a repeat. It runs as plain Python, counting its reads."""

from random import Random

import numpy as np
import pytest

from spamloop.text.reader import batch, characters, digits, lexicon, spacing
from spamloop.text.reader import tokens as t
from tests.model import reference

SEPARATORS = [*" .-_*/:,@$!|+€£#&?([\u200b", "  ", ". ", " . ", "[.]", "//"]
OTHER_TOKENS = ["0", "1", "77", "123", "2024", "07700900123", "K", "x", "zq", "ж", "о", "中", "కి"]
# Quadratic work would grow ninefold. A bounded look ahead makes a short text cheaper.
SHORT, LONG, MOST_GROWTH = 40, 120, 4.5


class Counted(list):
    """Stands in for an array. A token is a dict, which a slice shares and an assignment copies."""

    reads = 0

    def __getitem__(self, index):
        Counted.reads += 1
        found = super().__getitem__(index)
        return Counted(found) if isinstance(index, slice) else found

    def __setitem__(self, index, value):
        if isinstance(value, dict):
            self[index].update(value)
        else:
            super().__setitem__(index, value)


def work(text):
    expected, size = batch.read_batch([text]), len(text)
    tokens, spare = (Counted(dict.fromkeys(t.TOKEN.names, 0) for _ in text) for _ in range(2))
    rows, bounds = np.zeros((size + 1, spacing.COLUMNS), np.int64), [0, 0]
    tables, Counted.reads = (characters.TABLE, lexicon.table()), 0
    codes, letters = Counted(map(ord, text)), Counted([0] * size)
    with np.errstate(over="ignore"):
        batch._read.__wrapped__(codes, [size], *tables, spare, rows, tokens, letters, bounds, [0])
    assert [token["key"] for token in tokens[: bounds[1]]] == expected.tokens["key"].tolist()
    return Counted.reads


def growth(unit):
    return work(unit * LONG) / work(unit * SHORT)


def kinds_of_word():
    """One of each set of lexicon words that the stages cannot tell apart when repeated."""
    words = sorted(reference.WORDS)
    Random(0).shuffle(words)

    def kind(word):
        goes_on = word + word[0] in reference.BEGINNINGS, word * 2 in reference.BEGINNINGS
        return reference.ROLES.get(word), min(len(word), 5), word.strip("oisb") == "", goes_on

    return list({kind(word): word for word in words}.values())


def units(group):
    rng, pieces = Random(0), kinds_of_word() + OTHER_TOKENS
    return {
        "words": [f"{piece} " for piece in pieces],
        "separators": [rng.choice(["", "a", "1", "double"]) + each for each in SEPARATORS],
        "mixed": [rng.choice(pieces) + each for each in SEPARATORS],
    }[group]


@pytest.mark.parametrize("group", ["words", "separators", "mixed"])
def test_three_times_the_repeats_take_about_three_times_the_work(group):
    assert [unit for unit in units(group) if growth(unit) > MOST_GROWTH] == []


def test_the_check_notices_an_unbounded_search(monkeypatch):
    monkeypatch.setattr(digits, "_LONGEST_PAUSE", 10**6)
    assert growth("double ") > MOST_GROWTH
