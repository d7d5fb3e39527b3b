from hypothesis import given
from hypothesis import strategies as st

from spamloop.inert import clean, for_spreadsheet, for_terminal, from_spreadsheet

ANY_TEXT = st.text(st.characters(exclude_categories=()))


@given(ANY_TEXT)
def test_cleaned_text_can_be_stored_and_stays_as_it_is(text):
    cleaned = clean(text)
    assert b"\x00" not in cleaned.encode()
    assert clean(cleaned) == cleaned


@given(ANY_TEXT)
def test_no_control_code_reaches_a_terminal(text):
    assert not any(ord(c) < 32 or 127 <= ord(c) < 160 or c == "\u202e" for c in for_terminal(text))


@given(st.text("'=+-@ \t\ra1"))
def test_a_cell_is_no_formula_and_reads_back(text):
    cell = for_spreadsheet(text)
    assert not cell.lstrip().startswith(("=", "+", "-", "@"))
    assert from_spreadsheet(cell) == text
