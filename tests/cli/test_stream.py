import json
import signal
import sys

from spamloop import Filter
from spamloop.files import read_messages


def test_one_json_line_for_each_message_and_no_label_is_taken(command, queued):
    table = 'id,label,text\n"a""1",ham,See you at home tonight\nb,spam,Another one\n009,ham,Again\n'
    result = command("stream", "-", stdin=table)
    lines = [json.loads(line) for line in result.out.splitlines()]
    assert [line["id"] for line in lines] == ['a"1', "b", "009"]
    for line in lines:
        stored = queued.message(line["id"])
        assert (stored.route, stored.p_spam, stored.label) == (line["route"], line["p_spam"], None)
    assert "Routed 3 messages" in result.err


def test_a_files_parties_and_time_are_shown_and_exported(command, queued, tmp_path):
    table = "id,to,account,date,text\nm1,+4471,acme,2026-03-01T09:30-08:00,See you at home\n"
    command("stream", "-", stdin=table)
    shown = command("review", "show", "m1").out
    for fact in ("+4471", "acme", "2026-03-01 17:30 UTC"):
        assert fact in shown
    command("review", "export", "all.csv", "--in", "all")
    [[newest, *_]] = read_messages(tmp_path / "all.csv")
    assert (newest.recipient, newest.account, newest.sent_at) == ("+4471", "acme", 1_772_386_200)


def test_a_terminal_gets_the_first_few_in_words(command, queued, tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text("".join(f"See you at {n}\x1b[2J\n" for n in range(25)))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    lines = command("stream", "a.txt").out.splitlines()
    assert lines[0].endswith("See you at 0<U+001B>[2J")
    assert lines[20:] == ["… and 5 more. Pipe the output to get them all."]


def test_a_first_stream_starts_the_database_and_says_what_to_do_next(command, tmp_path):
    scored = command("score", "--json", "See you at six")
    assert "starter" in scored.err
    assert not (tmp_path / "spamloop.db").exists()
    result = command("stream", "-", stdin="See you at six\n")
    assert (result.json()["model_version"], scored.json()[0]["route"]) == (0, "inbox")
    assert "Started a new database" in result.err
    assert "spamloop templates" in result.err
    command("review", "label", result.json()["id"], "ham")
    assert command("stream", "-", stdin="On my way\n").err.splitlines()[-1].startswith("Routed")


def test_without_the_starter_the_error_names_train(command, tmp_path):
    (tmp_path / "config.toml").write_text("[model]\nstarter = false\n")
    for words in (("stream", "-"), ("score",)):
        assert "spamloop train" in command(*words, stdin="hi\n").refusal()
    assert not (tmp_path / "spamloop.db").exists()
    Filter.open(tmp_path / "spamloop.db").close()
    assert "spamloop train" in command("stream", "-", stdin="hi\n").refusal()


def test_an_id_that_comes_with_another_text_is_marked(command, queued):
    result = command("stream", "-", stdin="id,text\na,See you\na,See you\na,You won\n007,Hi\n")
    lines = [json.loads(line) for line in result.out.splitlines()]
    assert [line.get("conflict") for line in lines] == [None, None, True, True]
    assert "another message has the id of the one that is now stored as 'a~" in result.err
    assert "2 id conflicts in all" in result.err


def test_a_slow_pipe_is_answered_after_the_commit_and_sigterm_drains(spawn, queued):
    process = spawn("stream", "-")
    process.stdin.write(b"Are you in, or out?\n")
    process.stdin.flush()
    first = json.loads(process.stdout.readline())
    assert queued.message(first["id"]).text == "Are you in, or out?"
    process.stdin.write(b"second\nthird\nhalf a li")
    process.stdin.flush()
    process.send_signal(signal.SIGTERM)
    answered = [queued.message(json.loads(line)["id"]).text for line in process.stdout]
    assert (answered, process.wait()) == (["second", "third"], 0)
    assert queued.status().messages == 4 + 3
