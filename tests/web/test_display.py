import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamloop.web.display import pieces, preview


@pytest.mark.parametrize(
    "code", [0x1B, 0xAD, 0x34F, 0x200A, 0x200B, 0x200D, 0x202E, 0x2062, 0x3164, 0xFE0F, 0xE0041]
)
def test_what_hides_inside_a_word_is_spelled_out(code):
    for word in ("free", "приз"):
        shown = [piece.text for piece in pieces(word[:2] + chr(code) + word[2:])]
        assert shown == [word[:2], f"U+{code:04X}", word[2:]]


@pytest.mark.parametrize(
    "text", ["می\u200cخواهم", "👩🏽\u200d🔬 ❤\ufe0f\u200d🔥", "a\r\n\tb\u00a0c"]
)
def test_ordinary_joiners_and_spaces_are_left_alone(text):
    assert [piece.text for piece in pieces(text)] == [text]


def tags(letters):
    return "".join(chr(0xE0000 + ord(letter)) for letter in letters + "\x7f")


def test_the_scottish_flag_is_whole_but_no_other_text_hides_behind_a_flag():
    flag = "🏴" + tags("gbsct")
    assert pieces(flag, ["spam", *[""] * 6]) == [(flag, "spam", "")]
    assert [piece.text for piece in pieces("🏴" + tags("x"))] == ["🏴", "U+E0078", "U+E007F"]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a" + "\r\n " * 8 + "b", ["a", "8 line breaks", "b"]),
        ("a" + "\u00a0" * 900 + "b", ["a", "900 spaces", "b"]),
        ("a\n\nb", ["a\n\nb"]),
        (" ", ["1 space"]),
        ("\n\n", ["2 line breaks"]),
    ],
)
def test_white_space_cannot_push_a_text_out_of_sight(text, shown):
    found, left_out = preview(text)
    assert ([piece.text for piece in found], left_out) == (shown, 0)


@given(st.text().map(lambda text: f"a{' '.join(text.split())}"))
def test_no_character_is_lost(text):
    def restored(piece):
        code, _, times = piece.text.removeprefix("U+").partition(" ×")
        return chr(int(code, 16)) * int(times or 1) if piece.name else piece.text

    assert "".join(map(restored, pieces(text, ["ab"[ord(c) % 2] for c in text]))) == text
