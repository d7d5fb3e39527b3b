from random import Random

import numpy as np
import pytest

from spamloop.text.duplicates import NearDuplicateIndex, leaders, near_duplicate_groups, signatures
from spamloop.text.reader.lexicon import spellings

PARCEL = "Hi Anna, your parcel is held at our depot. Pay the £2 fee today at post-fee.com/a8Xk2"
CHAT = "Sorry I missed you earlier, the meeting ran over and then my train was cancelled again"


def index_of(*texts):
    index = NearDuplicateIndex()
    index.add(signatures(texts), np.arange(len(texts)) + 100)
    return index


def match(index, text):
    """The key, and whether the match is exact."""
    (row,) = index.match(found := signatures([text]))
    if row < 0:
        return -1, False
    return index.keys[row], index.signatures.fingerprints[row] == found.fingerprints[0]


def random_texts(count):
    rng = Random(0)
    return [" ".join(rng.choices(spellings()[:3000], k=15)) for _ in range(count)]


def test_a_fingerprint_ignores_disguise_case_spacing_punctuation_and_digits():
    same = ["Free prize, call 0800 111", "FR33 PRIZE call 12345!", "freeprize  c a l l 9"]
    assert len(set(signatures(same).fingerprints)) == 1


def test_a_fingerprint_ignores_the_random_path_of_a_link():
    assert match(index_of(CHAT, PARCEL), PARCEL.replace("a8Xk2", "q1r7ZZ")) == (101, True)


def test_texts_without_letters_keep_their_own_fingerprints():
    assert len(set(signatures(["", "👍", "🎉", "123", "456", "?"]).fingerprints)) == 6


@pytest.mark.parametrize(("old", "new"), [("Anna", "Mohammed"), ("today", "right now")])
def test_a_variant_matches_but_not_exactly(old, new):
    assert match(index_of(CHAT, PARCEL), PARCEL.replace(old, new)) == (101, False)


def test_spam_padded_with_a_known_ham_does_not_match_it():
    assert match(index_of(CHAT), f"{CHAT} Claim your free cash prize today") == (-1, False)


@pytest.mark.parametrize(
    "contact",
    [
        "post.example",
        "https://a-b.c.top/x?y=Zq",
        "+44 7700 900123",
        "jo@junk.example",
        "AB12CD",
        "",
    ],
)
def test_contacts_and_references_are_no_part_of_a_wording(contact):
    assert match(index_of(CHAT, PARCEL), PARCEL.replace("post-fee.com/a8Xk2", contact)) == (
        101,
        True,
    )


def test_a_wording_does_not_drift_step_by_step_into_another():
    old, new = CHAT.split(), random_texts(1)[0].split()
    steps = [" ".join(new[:n] + old[n:]) for n in range(16)]
    assert len(set(near_duplicate_groups(steps))) == 1
    found = leaders(signatures(steps))
    assert found[1] == 0 and found[-1] > 8


def test_short_texts_match_only_exactly():
    index = index_of("see you at home")
    assert match(index, "See you at home!") == (100, True)
    assert match(index, "see you at work") == (-1, False)


def test_a_short_text_matches_with_another_link():
    index = index_of("Verify your account now www.qzrt.net")
    assert match(index, "Verify your account now www.plmk.net") == (100, True)
    assert match(index, "Check your email now www.qzrt.net") == (-1, False)


def test_an_exact_match_wins_and_then_the_latest():
    assert match(index_of(PARCEL, PARCEL, PARCEL.replace("Anna", "Bo")), PARCEL) == (101, True)


def test_the_index_keeps_everything_as_it_grows_and_matches_nothing_unrelated():
    signed = signatures(random_texts(4000))
    index = NearDuplicateIndex()
    assert (index.match(signed) == -1).all()
    for rows in np.array_split(np.arange(2000), 37):
        index.add(signed[rows], rows)
    assert len(index) == 2000
    assert index.match(signed).tolist() == [*range(2000), *[-1] * 2000]


def test_a_flood_is_one_group():
    flood = [PARCEL.replace("Anna", name) for name in spellings()[500:1500]]
    assert near_duplicate_groups([CHAT, *flood, "ok", CHAT]).tolist() == [0, *[1] * 1000, 1001, 0]
    assert len(near_duplicate_groups([])) == 0


def test_thai_texts_do_not_match_by_sharing_their_letters_alone():
    parcel = "พัสดุของท่านจัดส่งถึงปลายทางเรียบร้อยแล้ว ขอบคุณที่ใช้บริการ เลขที่ 1234"
    scrambled = "".join(Random(0).sample(parcel[:-5], len(parcel) - 5)) + " 1234"
    variant = parcel.replace("แล้ว", "")
    assert near_duplicate_groups([parcel, scrambled, variant]).tolist() == [0, 1, 0]
