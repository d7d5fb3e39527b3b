"""What spammers do to a text. A person can still read the result and respond to it.

Nothing here shares a table with the classifier, so the simulator tests it on what it never saw.
"""

from collections.abc import Callable, Sequence
from functools import partial
from random import Random

from spamloop.datasets.templates import Lists
from spamloop.simulate.attacks import contacts, letters, wording

Attack = Callable[[str, Random, Sequence[str]], str]
"""Takes the spam, a source of randomness and innocent texts to borrow from."""

# In the order in which they combine: what to say, how to be reached, how to write it.
ATTACKS: dict[str, Attack] = {
    "no_small_print": wording.no_small_print,
    "rewording": wording.rewording,
    "casual": wording.casual,
    "picture": contacts.picture,
    "disguised_links": contacts.disguised_links,
    "spelled_numbers": contacts.spelled_numbers,
    "misspelled_numbers": contacts.misspelled_numbers,
    "separated_numbers": contacts.separated_numbers,
    "emoji_numbers": contacts.emoji_numbers,
    "typos": letters.typos,
    "leet": letters.leet,
    "split_words": letters.split_words,
    "look_alikes": letters.look_alikes,
    "accents": letters.accents,
    "styled": letters.styled,
    "invisible": letters.invisible,
    "cover_story": wording.cover_story,
    "padding": wording.padding,
}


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
    attacks = dict(ATTACKS)
    attacks["cover_story"] = partial(wording.cover_story, phrases=phrases)
    for name, attack in attacks.items():
        if name in names:
            text = attack(text, rng, innocent_texts)
    return text
