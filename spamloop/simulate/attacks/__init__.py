"""What spammers do to a text. A person can still read the result and respond to it.

Nothing here shares a table with the classifier, so the simulator tests it on what it never saw.
"""

from collections.abc import Callable, Sequence
from functools import partial
from random import Random

from spamloop.datasets.writing import Lists
from spamloop.simulate.attacks import contacts, letters, wording

Attack = Callable[[str, Random, Sequence[str]], str]
"""Takes the spam, a source of randomness and innocent texts to borrow from."""

# In the order in which they combine: what to say, how to be reached, how to write it.
_IN_ORDER: tuple[Attack, ...] = (
    *(wording.no_small_print, wording.rewording, wording.casual),
    *(contacts.picture, contacts.disguised_links, contacts.spelled_numbers),
    *(contacts.misspelled_numbers, contacts.separated_numbers, contacts.emoji_numbers),
    *(letters.typos, letters.leet, letters.split_words),
    *(letters.look_alikes, letters.accents, letters.styled, letters.invisible),
    *(wording.cover_story, wording.padding),
)
ATTACKS = {attack.__name__: attack for attack in _IN_ORDER}


def apply_attacks(
    names: Sequence[str],
    text: str,
    rng: Random,
    innocent_texts: Sequence[str],
    phrases: Lists | None = None,
) -> str:
    """Stack the named attacks, in the order that keeps each of them effective.

    `phrases` are those of the cover story, from `wording.phrases_in_use`.
    """
    attacks = ATTACKS | {"cover_story": partial(wording.cover_story, phrases=phrases)}
    for name, attack in attacks.items():
        if name in names:
            text = attack(text, rng, innocent_texts)
    return text
