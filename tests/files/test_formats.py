import csv
import gzip
import json
from collections import Counter

import polars as pl
import pytest

from spamloop.errors import InputError
from spamloop.files import ReadOptions, read_labelled
from spamloop.records import Message
from tests.files.saving import as_csv, as_parquet, as_xlsx, as_zip

PAIRS = [
    ("ham", "Lunch at one, or later?"),
    ("spam", 'Win £500 now; reply "YES"'),
    ("ham", "007"),
    ("ham", '"Soon" he said'),
    ("spam", "Café vouchers | claim yours"),
    ("ham", "ok"),
]
RECORDS = [{"label": label, "text": text} for label, text in PAIRS]
TABLE = [("label", "text"), *PAIRS]


def coded(ham, spam):
    return [(text, ham if label == "ham" else spam) for label, text in PAIRS]


CSV = as_csv(TABLE)
TSV = "".join(f"{label}\t{text}\n" for label, text in PAIRS)
SAVINGS = {
    "bare": TSV,
    "no-last-newline.tsv": TSV.rstrip(),
    "crlf.tsv": TSV.replace("\n", "\r\n"),
    "mac.tsv": TSV.replace("\n", "\r"),
    "blank-lines.tsv": "\n" + TSV.replace("\n", "\n \n"),
    "upper.tsv": TSV.replace("ham\t", "HAM \t").replace("spam\t", "Spam\t"),
    "excel.txt": as_csv(PAIRS, delimiter="\t").encode("utf-16"),
    "plain.csv": CSV,
    "[odd] name*.CSV": CSV,
    "bom.csv": CSV.encode("utf-8-sig"),
    "windows.csv": CSV.encode("cp1252"),
    "unmarked-16.csv": CSV.encode("utf-16-le"),
    "big-endian.csv": CSV.encode("utf-16-be"),
    "semicolons.csv": "sep=;\r\n" + as_csv(TABLE, delimiter=";"),
    "bars.txt": as_csv(TABLE, delimiter="|"),
    "quoted.csv": as_csv(TABLE, quoting=csv.QUOTE_ALL),
    "quoted.tsv": as_csv(TABLE, quoting=csv.QUOTE_ALL, delimiter="\t"),
    "headerless.csv": as_csv(PAIRS),
    "titles.csv": "Messages,\r\nSender,our gateway\r\n,\r\n" + CSV + ",\r\n",
    "title-named-like-a-column.csv": "Messages\r\n\r\n" + CSV,
    "padded.csv": as_csv([(*row, "", "") for row in TABLE]),
    "indexed.csv": as_csv([("", *TABLE[0]), *((n, *row) for n, row in enumerate(PAIRS))]),
    "foreign.csv": as_csv([("Klasse", "Nachricht"), *PAIRS], delimiter=";"),
    "codes.csv": as_csv([("Message", "Spam"), *coded(0, 1)]),
    "floats.csv": as_csv([("SMS", "is_spam"), *coded(0.0, 1.0)]),
    "booleans.tsv": as_csv(coded("FALSE", "True"), delimiter="\t"),
    "records.jsonl": "".join(json.dumps(record) + "\n" for record in RECORDS),
    "lines.json": "".join(json.dumps(record) + "\n" for record in RECORDS),
    "array.json": json.dumps(RECORDS),
    "indented": json.dumps({"count": 6, "messages": RECORDS}, indent=2),
    "wrapped.json": json.dumps({"messages": RECORDS}),
    "columns.json": json.dumps(pl.DataFrame(RECORDS).to_dict(as_series=False)),
    "nested.json": json.dumps([{"sms": {"body": t}, "spam": s} for t, s in coded(False, True)]),
    "table.parquet": as_parquet(pl.DataFrame(coded(False, True), ["text", "label"], orient="row")),
    "book.xlsx": as_xlsx(notes=[["Read me first"]], data=[["Export"], [], *TABLE]),
    "codes.xlsx": as_xlsx(data=coded(0, 1)),
    "packed.tsv.gz": gzip.compress(TSV.encode()),
    "book.xlsx.gz": gzip.compress(as_xlsx(data=TABLE)),
    "packed.zip": as_zip({"readme": "About, this", "__MACOSX/._sms": "\0\5", "sms": TSV}),
}


@pytest.mark.parametrize("name", SAVINGS)
def test_every_saving_gives_the_same_messages(files, name):
    assert files.pairs(name, SAVINGS[name]) == PAIRS
    assert files.messages(name, SAVINGS[name]) == [Message(text) for _, text in PAIRS]
    assert "reject" not in files.said


def test_it_says_what_it_chose(files):
    files.pairs("a.csv", ("Export\n" + as_csv(TABLE, delimiter=";")).encode("cp1252"))
    assert files.said.endswith(
        "a.csv: Windows-1252, semicolon-separated, header on line 2 below 1 title row; "
        "text from column 'text', label from column 'label'."
    )


@pytest.mark.parametrize("name", ["lines.txt", "lines", "lines.csv"])
@pytest.mark.parametrize(
    "lines",
    [
        ["Hi, are you in?", "Yes, until six", "Good, see you", "No, wait", "Ok, fine"],
        ["Text, call or write", "Spam, eggs and chips", "1,000 points; claim now"],
        ["[Bank] Your code is 1234", "{name}, you have won"],
        ["{name} you have won", '"Soon", he said', "<b>hi</b>"],
        ['"Quoted" words', "a\ttab, and more", "plain"],
    ],
)
def test_plain_lines_stay_whole(files, name, lines):
    assert files.texts(name, "\n".join(lines) + "\n") == lines


def test_a_line_that_could_be_a_header_hides_none_above_it(files):
    lines = ["call me", "Message", "message, from", "bye"]
    assert files.texts("a.txt", "\n".join(lines)) == lines
    assert files.texts("a.csv", "\n".join(lines[:2])) == lines[:2]


def test_one_named_column_keeps_its_commas(files):
    assert files.texts("a.csv", 'text\nhi, you\n"a, b"\ntext\n') == ["hi, you", "a, b", "text"]


def test_ids_senders_and_times_are_kept_as_written(files):
    table = "From,Message ID,Date,Body\n+4470,007,1970-01-02T00:00:00,hi there\n,1e5,,bye\n"
    assert files.messages("a.csv", table) == [
        Message("hi there", "007", "+4470", 86_400.0),
        Message("bye", "1e5"),
    ]


def test_json_records_may_differ_in_their_fields(files):
    lines = '{"text": "a", "user": {"id": 1}}\n{"id": 1e5, "body": "b", "label": "spam"}\n"c"\n'
    assert files.messages("a.jsonl", lines) == [Message("a"), Message("b", "1e5"), Message("c")]


def test_phone_backup_gives_received_messages_with_their_emoji(files):
    backup = """<?xml version='1.0' encoding='UTF-8' standalone='yes' ?>
    <smses count="3">
      <sms address="+4470" date="1700000000500" type="1" body="hi&#10;&#55357;&#56832;&#27;&amp;"/>
      <sms address="+4470" date="1700000001000" type="2" body="my reply"/>
      <mms address="+4471" date="1700000002000" msg_box="1"><parts>
        <part ct="image/png" text="null" data="AAAA"/><part ct="text/plain" text="see picture"/>
      </parts></mms>
    </smses>"""
    assert files.messages("sms.xml", backup, id_column="none") == [
        Message("hi\n😀\x1b&", None, "+4470", 1_700_000_000.5),
        Message("see picture", None, "+4471", 1_700_000_002.0),
    ]
    assert "passed over 1 sent" in files.said


def test_folders_and_archives_are_read_whole(files):
    files.write("a.tsv", TSV + "broken\n")
    files.write("b.zip", as_zip({"one.csv": CSV, "two.json": json.dumps(RECORDS)}))
    for _ in range(2):
        assert len(read_labelled(files.folder, notify=files.notes.append).texts) == 18


def test_two_sheets_of_messages_need_a_choice(files):
    book = as_xlsx(june=TABLE, july=TABLE[:3])
    with pytest.raises(InputError, match="--sheet among 'june', 'july'"):
        files.pairs("a.xlsx", book)
    assert files.pairs("a.xlsx", book, sheet="july") == PAIRS[:2]


def test_a_first_row_that_starts_like_a_column_name_is_kept(files):
    assert (
        files.texts("a.tsv", "account\tyours is locked\nparcel\tit is late\n")[0]
        == "yours is locked"
    )


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("SMSSpamCollection", {"ham": 4827, "spam": 747}),
        ("kaggle-spam.csv", {"ham": 4825, "spam": 747}),
        ("sms-phishing-5971.csv", {"ham": 4844, "spam": 489, "smishing": 638}),
        ("youtube", {"ham": 951, "spam": 1005}),
    ],
)
def test_real_corpora_load_with_their_published_counts(shared_data, tmp_path, name, counts):
    options = ReadOptions(rejects=tmp_path / "rejects.csv")
    notes = []
    found = read_labelled(shared_data / name, options, two_way=False, notify=notes.append)
    assert (Counter(found.labels), found.rejected) == (counts, 0)
    assert any("rejoined 50 texts" in note for note in notes) == name.startswith("kaggle")


def test_the_collection_is_read_to_the_letter_however_it_is_saved(shared_data, files):
    content = (shared_data / "SMSSpamCollection").read_bytes()
    pairs = [tuple(line.split("\t")) for line in content.decode().split("\n")[:-1]]
    assert files.pairs("raw", content) == pairs
    assert files.pairs("a.txt", as_csv(pairs, delimiter="\t").encode("utf-16")) == pairs
    assert files.pairs("a.csv", as_csv(pairs, delimiter=";")) == pairs
    assert files.pairs("b.csv", content.replace(b"\t", b","), quotes=False) == pairs
    texts = [text for _, text in pairs]
    assert files.texts("lines.csv", "\n".join(texts)) == texts
