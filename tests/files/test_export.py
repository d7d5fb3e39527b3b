import csv

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamloop.files import read_labelled
from spamloop.files.export import protect, restore, write_export

NAMES = ["id", "label", "text", "p_spam"]
RISKY = ["007", "1e5", "=1+1", "+44 7700", "@a", "-x", "\t=1", "1/2", "Jan 5", "TRUE", "£5", "9 pm"]
AWKWARD = ["'007", "'=1", "'tis", 'a,"b"', "a\r\nham,b", "\x1b[2J", "_x0041_", " é😀 ", "a;=1"]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl", ".json"])
def test_an_export_comes_back_intact_without_its_unlabelled_rows(files, suffix):
    values = RISKY + AWKWARD
    path = files.folder / f"queue{suffix}"
    write_export(path, NAMES, [("x", None, "left", 0.5), *((v, "spam", v, 0.5) for v in values)])
    found = read_labelled(path, notify=files.notes.append)
    assert (found.ids, found.texts) == (values, values)
    assert (found.unlabelled, found.rejected) == (1, 0)


def test_no_cell_is_one_that_a_spreadsheet_would_run_or_convert(files):
    rows = [(value, None, value, 0.5) for value in RISKY]
    write_export(files.folder / "a.csv", NAMES, rows)
    with (files.folder / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["id"] for row in csv.DictReader(file)] == ["'" + value for value in RISKY]
    write_export(files.folder / "a.xlsx", NAMES, rows)
    sheet = openpyxl.load_workbook(files.folder / "a.xlsx").active
    assert {cell.data_type for cell in sheet["A"] + sheet["C"]} == {"s"}


def test_apostrophes_in_other_files_are_left_alone(files):
    assert files.texts("a.csv", "id,text\n1,'007\n2,'=1\n") == ["'007", "'=1"]


def test_a_text_too_long_for_a_cell_goes_on_in_the_next_and_comes_back_whole(files):
    texts = ["short", "x" * 32_767, "word " * 20_000, "😀" * 20_000, "'=" + "\x1b_x0041_" * 4_000]
    names = ["Id", "Label", " Text ", "P_spam"]
    write_export(path := files.folder / "a.xlsx", names, [("1", "ham", t, 0.5) for t in texts])
    assert read_labelled(path, notify=files.notes.append).texts == texts
    cells = [str(cell) for row in openpyxl.load_workbook(path).active.values for cell in row]
    assert max(len(cell.encode("utf-16-le")) for cell in cells) == 2 * 32_767


@given(st.text("'=+-@ \t\r1e.atrue#"))
def test_a_protected_cell_is_no_formula_and_can_always_be_restored(value):
    assert not protect(value).lstrip().startswith(("=", "+", "-", "@"))
    assert restore(protect(value)) == value
