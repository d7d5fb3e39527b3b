import csv
import gzip

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from spamloop.errors import InputError
from spamloop.files import read_labelled

GOOD = "".join(f"{'ham' if n % 3 else 'spam'},message number {n}\n" for n in range(9))
reusing_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def rejects(path):
    with path.open(newline="") as file:
        return [(int(row["line"]), row["row"]) for row in csv.DictReader(file)]


def test_bad_rows_are_reported_by_line_and_kept(files):
    table = f'label,text\nham,"two\nlines"\nhma,a slip\nspam,\n,no label\n{GOOD}'
    found = files.labelled("a.csv", table)
    assert (len(found.texts), found.texts[0], found.rejected) == (10, "two\nlines", 3)
    assert sorted(rejects(files.folder / "a.csv.rejects.csv")) == [
        (4, '["hma", "a slip"]'),
        (5, '["spam", ""]'),
        (6, '["", "no label"]'),
    ]
    assert "line 4 rejected" in files.said
    assert "a slip" not in files.said


def test_a_rejected_row_is_no_formula_and_its_cells_stay_json(files):
    files.texts("a.csv", "id,text\n1,\n2,hi\n")
    files.texts("a.jsonl", '{"text": "hi"}\n=1+1\n')
    assert rejects(files.folder / "a.csv.rejects.csv") == [(2, '["1", ""]')]
    assert rejects(files.folder / "a.jsonl.rejects.csv") == [(2, "'=1+1")]


@pytest.mark.parametrize("later", ["", 'ham,"a, b"\n', 'ham,ends with a mark"\n'])
def test_a_stray_quote_costs_one_row_and_merges_none(files, later):
    found = files.labelled("a.csv", f'label,text\nham,"never closed\n{GOOD}{later}')
    assert len(found.texts) == 9 + bool(later)
    assert rejects(files.folder / "a.csv.rejects.csv") == [(2, 'ham,"never closed')]


def test_quoted_cells_survive_the_edges_of_chunks(files):
    texts = [f"first {n}\n" + "é" * 500 + '\n"last"' for n in range(2500)]
    quoted = (text.replace('"', '""') for text in texts)
    table = "id,text\n" + "".join(f'{n},"{text}"\n' for n, text in enumerate(quoted))
    assert files.texts("a.csv", table) == texts


def test_separators_in_the_last_column_are_part_of_the_text(files):
    assert files.pairs("a.tsv", "ham\ta\tb\nspam\tc\nham\td\n")[0] == ("ham", "a\tb")
    assert files.pairs("a.csv", "label,text\nham,a, b,\nspam,c\n")[0] == ("ham", "a, b,")


def test_separators_before_a_closing_label_are_part_of_the_text(files):
    assert files.pairs("a.csv", "text,label\na, b,ham\nc,spam\n")[0] == ("ham", "a, b")


def test_a_slip_in_the_first_row_is_not_taken_for_a_header(files):
    assert files.labelled("a.csv", "hma,ok\n" + GOOD).rejected == 1


def test_utf16_needs_no_mark_in_any_script(files):
    text = "今天晚上一起吃饭吗我们在老地方见面好不好"
    assert files.pairs("a", f"ham\t{text}\n".encode("utf-16-le") * 2) == [("ham", text)] * 2


def test_spilled_texts_are_rejoined(files):
    table = 'v1,v2,,,n\nham,a," b",c,1\nspam,d,,,2\nham,e,,,3\n'
    assert files.pairs("a.csv", table) == [("ham", "a, b,c"), ("spam", "d"), ("ham", "e")]


def test_a_row_whose_cells_have_shifted_is_not_guessed_at(files):
    assert files.texts("a.csv", "text,id\nhi, you,1\nbye,2\n") == ["bye"]
    assert "line 2 rejected: it has 3 cells where 2 are expected" in files.said


def test_rejects_of_a_read_only_folder_are_kept_elsewhere(files):
    (files.folder / "fixed").mkdir()
    path = files.write("fixed/a.csv", GOOD + "broken\n")
    path.parent.chmod(0o555)
    read_labelled(path, notify=files.notes.append)
    assert list(path.parent.iterdir()) == [path]
    assert rejects(files.folder / "a.csv.rejects.csv") == [(10, '["broken"]')]


def test_smishing_is_spam_unless_all_classes_are_wanted(files):
    table = "ham\ta b\nSmishing\tc d\n"
    assert files.labelled("a", table).labels == ["ham", "spam"]
    assert files.labelled("a", table, two_way=False).labels == ["ham", "smishing"]


def test_other_labels_need_a_mapping(files):
    table = "ok\tsee you soon\npromo\tbuy it now\nok\ton my way\nPromo\tlast day today\n"
    with pytest.raises(InputError, match=r"line 1: 'ok' \(2\), 'promo' \(2\).*--label-map"):
        files.labelled("a", table)
    mapped = files.labelled("a", table, label_map={"OK": "ham", "promo": "spam"})
    assert mapped.labels == ["ham", "spam"] * 2


@pytest.mark.parametrize(
    ("content", "flag", "settled"),
    [
        ("text,body,label\nno no,hi you,ham\n", "--text-column", {"text_column": "body"}),
        ("ham\tno no no\thi you\n", "--text-column", {"text_column": "3"}),
        ("text,a,b\nhi you,ham,spam\n", "--label-column", {"label_column": "a"}),
        (
            "text,is_ham\nhi you,1\n",
            "--label-column",
            {"label_column": "is_ham", "label_map": {"1": "ham"}},
        ),
        (
            "text,not_spam\nhi you,1\n",
            "--label-column",
            {"label_column": "not_spam", "label_map": {"1": "ham"}},
        ),
        ("ham:hi you\n", "--separator", {"separator": ":"}),
    ],
)
def test_an_ambiguous_file_names_the_flag_that_settles_it(files, content, flag, settled):
    with pytest.raises(InputError, match=flag):
        files.pairs("a.csv", content)
    assert files.pairs("a.csv", content, **settled) == [("ham", "hi you")]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Привет, встречаемся завтра вечером", "cp1251"), ("今天晚上一起吃饭吗", "gb18030")],
)
def test_russian_and_chinese_code_pages_need_no_flag(files, text, encoding):
    assert files.pairs("a", f"ham\t{text}\n".encode(encoding)) == [("ham", text)]


def test_bytes_that_the_encoding_lacks_are_pointed_out(files):
    content = "é ü\n".encode() + b"\xa35\n"
    assert files.texts("a", content, encoding="utf-8") == ["é ü", "\ufffd5"]
    assert "first on line 2" in files.said


@pytest.mark.parametrize("start", ["BMW for sale", "\x1b[2J", "plain\n" * 200_000], ids=len)
def test_a_start_that_says_nothing_of_the_encoding_means_utf8(files, start):
    assert files.texts("a", f"{start}\n£5 é\n")[-1] == "£5 é"


def test_nul_and_lone_surrogates_are_cleaned(files):
    [message] = files.messages("a.jsonl", r'{"text": "a\u0000b\ud83d", "id": "\u00001"}')
    assert message[:2] == ("ab\ufffd", "1")
    assert files.texts("a.csv", "id,text\n1,a\0b\n") == ["ab"]


def test_a_message_over_the_limit_is_rejected_whole(files):
    longest = "a" * 100_000
    assert files.texts("a.txt", f"{longest}\n{longest}b\nc\n") == [longest, "c"]
    assert "line 2 rejected: its text is longer than the limit of 100,000" in files.said
    assert files.texts("a.csv", f'id,text\n1,"{longest * 2}"\n2,c\n') == ["c"]


def test_a_damaged_json_line_costs_only_itself(files):
    deep = '{"text": "a", "b": ' + "[" * 50 + "]" * 50 + "}"
    lines = ['{"text": "cut', '{"text": "kept"}', "[" * 100_000, deep, "null", '{"id": 1}']
    assert files.texts("a.jsonl", "\n".join(lines)) == ["kept"]
    kept = rejects(files.folder / "a.jsonl.rejects.csv")
    assert sorted(line for line, _ in kept) == [1, 3, 4, 5, 6]


REFUSED = {
    "long.txt": (b"a" * 2_000_001, "line 1 is longer than the limit"),
    "deep.json": (b"[" * 100_000, "nested deeper"),
    "cut.json": (b'[{"text": "a"},\n{"te', "line 2 is not valid JSON"),
    "deep.xml": (b"<smses>" + b"<a>" * 100, "nested deeper"),
    "entities.xml": (b'<!DOCTYPE smses [<!ENTITY a "b">]><smses/>', "DOCTYPE"),
    "other.xml": (b"<?xml version='1.0'?><feed/>", "not from SMS Backup"),
    "cut.gz": (gzip.compress(GOOD.encode())[:-9], "cut short"),
    "deep.gz": (gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"a")))), "nested"),
    "cut.zip": (b"PK\x03\x04 and no more", "damaged"),
    "cut.parquet": (b"PAR1\x15 and no more", "not a readable Parquet"),
    "old.xls": (b"\xd0\xcf\x11\xe0\xa1\xb1", "Save it as CSV"),
    "arrays.json": (b"[[], {}, []]", "neither objects nor strings"),
    "noise.bin": (bytes(range(256)) * 20, "not text"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_unreadable_files_are_refused_with_the_cause(files, name):
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=cause):
        files.texts(name, content)


PIECES = ["ham", "spam", "text", "label", "id", "date", "1", "a b", "é", "<smses>", '{"text":', "}"]


@settings(reusing_files, max_examples=250)
@given(
    st.lists(st.sampled_from([*PIECES, *',,;\t\t"\n\n\r\0 [']), max_size=30),
    st.sampled_from(["a", "a.csv", "a.json"]),
)
def test_any_file_is_read_or_refused_but_never_crashes(files, pieces, name):
    for read in (files.texts, lambda *file: files.labelled(*file).texts):
        try:
            texts = read(name, "".join(pieces))
        except InputError as error:
            assert "\n" not in str(error)
        else:
            assert all(text and "\0" not in text for text in texts)
