"""Seeded divisions of labelled texts into a part to train on and a part to test on."""

import zlib
from collections.abc import Sequence

import numpy as np

from spamloop.arrays import Bools, Integers

_FOLDS = 5
_FEW_GROUPS = 100


def random_split(count: int, train_size: int, seed: int) -> tuple[Integers, Integers]:
    """Training rows and test rows, each in shuffled order. Repeats may fall on both sides."""
    order = np.random.default_rng(seed).permutation(count)
    return order[:train_size], order[train_size:]


def duplicate_free_split(groups: Integers, train_size: int, seed: int) -> tuple[Integers, Integers]:
    """Like `random_split`, but no group spans both sides, so `train_size` is met only nearly.

    >>> [sorted(side.tolist()) for side in duplicate_free_split(np.array([7, 7, 3, 3]), 2, seed=0)]
    [[2, 3], [0, 1]]
    """
    generator = np.random.default_rng(seed)
    _, group_of_row, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    in_training = np.zeros(len(sizes), np.bool_)
    room = train_size
    for group in generator.permutation(len(sizes)):
        if sizes[group] <= room:
            in_training[group] = True
            room -= sizes[group]
    order = generator.permutation(len(groups))
    chosen = in_training[group_of_row[order]]
    return order[chosen], order[~chosen]


def assign_folds(texts: Sequence[str], groups: Integers, is_spam: Bools, seed: int) -> Integers:
    """A fold for each row. A group stays whole, and keeps its fold as other texts come and go.

    A class with few groups is dealt out evenly instead, since chance could leave it in one fold.
    """
    fingerprints = np.array([zlib.crc32(text.encode(errors="replace")) for text in texts], np.int64)
    if any(len(np.unique(groups[side])) == 1 for side in (is_spam, ~is_spam)):
        groups = fingerprints  # One campaign cannot be held out from itself.
    _, group_of_row = np.unique(groups, return_inverse=True)
    names = np.full(group_of_row.max(initial=-1) + 1, np.iinfo(np.int64).max)
    np.minimum.at(names, group_of_row, fingerprints)
    multiplier = np.random.default_rng(seed).integers(2**62) * 2 + 1
    lots = (names * multiplier) >> 32
    folds = lots % _FOLDS
    has_spam = np.bincount(group_of_row, is_spam) > 0
    for members in map(np.flatnonzero, (has_spam, ~has_spam)):
        if len(members) < _FEW_GROUPS:
            in_turn = members[np.argsort(lots[members], kind="stable")]
            folds[in_turn] = np.arange(len(members)) % _FOLDS
    return np.asarray(folds[group_of_row], np.int64)
