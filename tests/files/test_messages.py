import gzip
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from spamloop import Message
from spamloop.errors import InputError
from spamloop.files import read_labelled, read_log, read_messages


@pytest.fixture
def as_stdin(monkeypatch):
    def attach(pipe):
        monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=pipe))
        return "-"

    return attach


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("", "{}"),
        ("", '{{"text": "{}"}}'),
        ("", "ham\t{}"),
        ("", 'spam,"{}"'),
        ("id,text\n", '1,"{}"'),
    ],
)
def test_each_line_of_a_slow_pipe_is_yielded_before_the_next_arrives(files, as_stdin, header, line):
    reading, writing = os.pipe()
    with (
        ThreadPoolExecutor() as pool,
        os.fdopen(reading, "rb") as pipe,
        os.fdopen(writing, "wb", 0) as feed,
    ):
        batches = read_messages(as_stdin(pipe), notify=files.notes.append)
        feed.write(header.encode())
        for text in ("Hi, you", "£5, or more", "ok"):
            feed.write(line.format(text).encode() + b"\n")
            batch = pool.submit(next, batches).result(timeout=30)
            assert [message.text for message in batch] == [text]


def test_a_stopped_pipe_gives_its_whole_lines_and_no_half_one(files, as_stdin):
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as pipe, os.fdopen(writing, "wb", 0) as feed:
        feed.write(b"one\ntwo\nthr")
        batches = read_messages(as_stdin(pipe), notify=files.notes.append, stopped=lambda: True)
        assert [message.text for batch in batches for message in batch] == ["one", "two"]


def test_a_pipe_may_carry_an_archive(files, as_stdin):
    reading, writing = os.pipe()
    os.write(writing, gzip.compress(b"one\ntwo\n"))
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        batches = read_messages(as_stdin(pipe), notify=files.notes.append)
        assert [len(batch) for batch in batches] == [2]


@pytest.mark.parametrize("read", [read_log, read_labelled])
def test_an_empty_standard_input_is_named(files, as_stdin, read):
    with files.write("a", "").open("rb") as empty, pytest.raises(InputError, match="stdin holds"):
        read(as_stdin(empty))


def test_a_file_comes_in_full_batches_in_order(files):
    texts = [f"{n} {'x' * 500}" for n in range(5000)]
    batches = list(read_messages(files.write("a", "\n".join(texts)), notify=files.notes.append))
    assert [len(batch) for batch in batches] == [2000, 2000, 1000]
    assert [message.text for batch in batches for message in batch] == texts


def test_long_texts_come_in_smaller_batches(files):
    path = files.write("a", ("x" * 100_000 + "\n") * 45)
    assert [len(batch) for batch in read_messages(path, notify=files.notes.append)] == [20, 20, 5]


def test_messages_before_a_fatal_fault_are_delivered(files):
    batches = read_messages(files.write("a", "one\n" + "x" * 3_000_000), notify=files.notes.append)
    assert next(batches)[0].text == "one"
    with pytest.raises(InputError, match="line 2 is longer"):
        next(batches)


@pytest.mark.parametrize(
    "written",
    [
        "2024-01-31T18:00:00",
        "2024-01-31 19:00:00+01:00",
        "1706724000",
        "1706724000000",
        "45322.75",
        "31/01/2024 18:00",
        "1/31/24 6:00 PM",
        "31.01.2024 18:00:00",
        "2024/01/31 18:00",
        "31 Jan 2024 18:00",
        "Jan 31, 2024 6:00:00 PM",
        "Wed, 31 Jan 2024 18:00:00 +0000",
        "Wed Jan 31 2024 19:00:00 GMT+0100",
        "2024-01-31 10:00:00 PST",
    ],
)
def test_times_are_read_in_their_usual_forms(files, written):
    [message] = files.messages("a.tsv", f"text\tdate\nhi\t{written}\n")
    assert message.sent_at == 1_706_724_000


@pytest.mark.parametrize("written", ["18:00", "soon", "31 Jan 2024 18:00 IST", "9" * 200 + " Jan"])
def test_a_time_that_names_no_moment_is_left_out_with_a_note(files, written):
    assert files.messages("a.tsv", f"text\tdate\nhi\t{written}\n") == [Message("hi")]
    assert "first on line 2, are left out" in files.said


def test_an_ambiguous_date_is_not_guessed(files):
    table = "text,date\nhi,02/01/1970\n"
    assert files.messages("a.csv", table)[0].sent_at is None
    assert "--day-first" in files.said
    assert files.messages("a.csv", table, day_first=True)[0].sent_at == 86_400
    assert files.messages("a.csv", table + "yo,01/13/1970\n")[0].sent_at == 31 * 86_400


def test_minutes_and_seconds_are_kept(files):
    forms = ("2024-01-31T18:05:07.25Z", "2024-01-31 23:35:07.250+05:30", "1/31/24 6:05:07,25 PM")
    found = files.messages("a.tsv", "text\tdate\n" + "".join(f"hi\t{form}\n" for form in forms))
    assert [message.sent_at for message in found] == [1_706_724_307.25] * 3


def test_polars_is_loaded_only_when_a_file_is_read():
    check = "import sys, spamloop.filter, spamloop.cli.reading; assert 'polars' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
