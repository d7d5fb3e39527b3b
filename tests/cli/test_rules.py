from pathlib import Path

import pytest

from spamloop import Message

LIST = """# Bücher and parcels
127.0.0.1 localhost
::1 localhost ip6-loopback
0.0.0.0 0.0.0.0
0.0.0.0 a.example  b.example # two at once

  hxxps://C[.]example/pay?x=1
||d.example^
*.bücher.example
A.EXAMPLE
"""


def test_add_list_and_remove(command, queued):
    tried = command("rules", "add", "block", "--contains", "LUNCH", "--dry-run", "--json").json()
    assert (tried["matched"], tried["examples"], queued.rules()) == (1, ["1e5"], [])
    added = command("rules", "add", "block", "--domain", "bad.example", "--note", "\x1b[2Jscam")
    assert added.out == "Rule 1: block domain bad.example.\n"
    assert queued.process([Message("see bad.example")])[0].route == "spam"
    assert "<U+001B>[2Jscam" in command("rules").out
    assert [rule["hits"] for rule in command("rules", "list", "--json").json()] == [1]
    assert "see bad.example" in command("review", "list", "--rule", 1).out
    assert "does not exist" in command("rules", "remove", 1, 2).refusal()
    assert command("rules", "remove", 1, "--author", "night").out == "Removed 1 rule.\n"
    assert command("rules", "list").out == "There are no rules.\n"
    assert "by night" in command("rules", "list", "--history").out
    assert "public suffix" in command("rules", "add", "block", "--domain", "co.uk").refusal()


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")],
)
def test_a_list_reads_the_same_however_it_was_saved(command, queued, encoding, newline):
    Path("list.txt").write_text(LIST, encoding=encoding, newline=newline)
    assert command("rules", "import", "list.txt", "--json").json()["added"] == 5
    assert command("rules", "import", "list.txt", "--json").json()["added"] == 0
    names = ["a", "b", "c", "d", "xn--bcher-kva"]
    assert command("rules", "export").out.split() == [f"{name}.example" for name in names]


def test_a_bad_line_is_named_and_nothing_is_imported(command, queued):
    listed = "domain\na.example\n\nco.uk\nb.example\n"
    assert "line 4: 'co.uk' is a public" in command("rules", "import", "-", stdin=listed).refusal()
    assert queued.rules() == []
    skipping = command("rules", "import", "-", "--skip-bad", "--json", stdin=listed)
    assert [skipping.json()[count] for count in ("added", "known", "skipped")] == [2, 0, 1]
    assert "line 4" in skipping.err


def test_a_list_is_tried_imported_and_taken_back(command, queued):
    Path("feed.csv").write_text("id,url\n1,https://bad.example/a\n2,https://bit.ly/\n")
    assert "Would add 1 rule" in command("rules", "import", "feed.csv", "--dry-run").out
    assert queued.rules() == []
    imported = command("rules", "import", "feed.csv")
    assert "1 passed over" in imported.out and "shared host: line 3" in imported.err
    assert "feed.csv" in command("rules", "lists").out
    assert command("rules", "remove", "--list", "feed.csv").out == "Removed 1 rule.\n"


def test_exports_come_back_the_same(command, queued):
    phrases = ["#1 prize", '"quoted"', "contains", "win; now # £5", "a, b"]
    queued.add_rules({"action": "hold", "contains": phrase} for phrase in phrases)
    queued.add_rule("hold", contains="x", account="acme", expires="2w", note="trial")
    plain = ("--action", "hold", "--by", "contains")
    assert "Exported 5 of 6" in command("rules", "export", "phrases.txt", *plain).err
    command("rules", "export", "all.json")

    def stored(db):
        found = command("rules", "list", "--json", "--db", db).json()[::-1]
        return [(r["action"], r["contains"], r["account"], r["expires"], r["note"]) for r in found]

    command("rules", "import", "phrases.txt", *plain, "--db", "plain.db")
    command("rules", "import", "all.json", "--db", "whole.db")
    assert stored("whole.db") == stored("spamloop.db")
    assert stored("plain.db") == stored("spamloop.db")[:5]
