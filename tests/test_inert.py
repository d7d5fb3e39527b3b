from hypothesis import given
from hypothesis import strategies as st

from spamloop.inert import clean, for_terminal

ANY_TEXT = st.text(st.characters(exclude_categories=()))


@given(ANY_TEXT)
def test_cleaned_text_can_be_stored_and_stays_as_it_is(text):
    cleaned = clean(text)
    assert b"\x00" not in cleaned.encode()
    assert clean(cleaned) == cleaned


@given(ANY_TEXT)
def test_no_control_code_reaches_a_terminal(text):
    assert not any(ord(c) < 32 or 127 <= ord(c) < 160 or c == "\u202e" for c in for_terminal(text))
