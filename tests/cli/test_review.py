import csv
import json
import os
import signal
import sys
from pathlib import Path

import openpyxl
import pytest

from spamloop import Filter, Message


def labels(spam_filter):
    return {message.id: message.label for message in spam_filter.messages("labelled")}


@pytest.mark.parametrize(
    "keys", ["snhuuhsq", "spam\nskip\nham\nundo\nundo\nham\nspam\n", "s\x1b[Hh s"]
)
def test_keys_label_skip_and_undo(command, queued, keys):
    first, second, third, _ = (item.id for item in queued.queue())
    result = command("review", "--reviewer", "night", stdin=keys)
    assert labels(queued) == {first: "spam", second: "ham", third: "spam"}
    assert queued.history(first)[0].reviewer == "night"
    assert result.out.endswith("Labelled 3 messages; 1 still waiting.\n")
    assert queued.claim("another") is not None


def test_the_last_label_can_be_undone(command, queued):
    assert "Labelled 3 messages" in command("review", stdin="hhhhu").out


def test_an_audited_message_hides_its_score_until_labelled(command, queued):
    queued.label_many({item.id: "ham" for item in queued.queue(reason="uncertain")})
    assert "hidden" in command("review", "list").out
    assert "delivered" not in command("review", "show", "audited").out
    before, after = command("review", stdin="h").out.split("Labelled ham.")
    assert "audit" in before
    assert "P(spam)" not in before
    assert "P(spam)" in after
    assert "delivered" in command("review", "show", "audited").out


def test_sorting_by_score_does_not_give_an_audited_score_away(command, queued):
    audit_all = {"budget": 1.0, "audit_share": 1.0, "even_audit": True}
    with Filter.open("spamloop.db", {"routing": {"band": [0.5, 0.5]}, "review": audit_all}) as f:
        f.process([Message("WINNER! Claim your free £900 prize, txt WIN to 87121", "scam")])
        f.process([Message("ok see you at home later then", "chat")])
    flags = "--json", "--reason", "audit", "--sort", "p_spam"
    assert command("review", "list", *flags).json()[0]["id"] == "scam"
    exported = command("review", "export", *flags).json()
    assert [row["id"] for row in exported] == ["chat", "scam", "audited"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_needs_no_enter_and_is_restored_after_ctrl_c(spawn, queued):
    import termios

    first = queued.queue()[0].id
    keyboard, terminal = os.openpty()
    mode = termios.tcgetattr(terminal)
    process = spawn("review", stdin=terminal, stdout=terminal)
    screen = b""
    for prompts, key in ((1, b"s"), (2, b"")):
        while screen.count(b"[q]uit") < prompts:
            screen += os.read(keyboard, 4096)
        os.write(keyboard, key)
    process.send_signal(signal.SIGINT)
    assert (process.communicate()[1], process.returncode) == (b"Interrupted.\n", 130)
    assert termios.tcgetattr(terminal) == mode
    assert labels(queued) == {first: "spam"}
    os.close(keyboard)
    os.close(terminal)


def test_list_filters_searches_and_sorts(command, queued):
    def ids(*flags):
        return [item["id"] for item in command("review", "list", "--json", *flags).json()]

    assert len(ids()) == 4
    assert ids("--reason", "audit") == ids("--in", "inbox") == ["audited"]
    assert ids("--search", "LUNCH") == ["1e5"]
    assert ids("--sort", "p_spam", "--limit", "1") == ["007"]
    assert ids("--search", "%") == []


def test_label_releases_and_undo_takes_back(command, queued):
    command("review", "label", "007", "1e5", "SPAM")
    command("review", "label", "1e5", "ham")
    shown = command("review", "show", "1e5", "--json").json()
    assert (shown["folder"], [event["label"] for event in shown["history"]]) == (
        "inbox",
        ["spam", "ham"],
    )
    assert command("review", "undo", "--json").json() == {"id": "1e5", "label": "spam"}
    assert "absent" in command("review", "label", "audited", "absent", "ham").refusal()
    assert labels(queued) == {"007": "spam", "1e5": "spam"}


def test_retract_takes_one_reviewer_or_period(command, queued):
    queued.label("007", "ham", "careless")
    queued.label("1e5", "ham", "careful")
    assert "reviewer or a period" in command("review", "retract").refusal()
    assert "--since takes" in command("review", "retract", "--since", "May").refusal()
    assert command("review", "retract", "--until", "2001-01-01", "--json").json()["retracted"] == 0
    command("review", "retract", "--reviewer", "careless")
    assert labels(queued) == {"1e5": "ham"}


def test_a_csv_export_labelled_in_part_comes_back(command, queued, tmp_path):
    command("review", "export", "queue.csv")
    assert "--force" in command("review", "export", "queue.csv").refusal()
    with (tmp_path / "queue.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with (tmp_path / "filled.csv").open("w", encoding="utf-16", newline="") as file:
        writer = csv.writer(file, delimiter="\t")
        writer.writerow(["id", "text", "label"])
        writer.writerows((r["id"], r["text"], "Spam" * ("URGENT" in r["text"])) for r in rows)
    assert command("review", "import", "filled.csv", "--dry-run", "--json").json()["moves"] == 1
    counts = command("review", "import", "filled.csv", "--json").json()
    assert counts == {"labelled": 1, "unchanged": 0, "skipped": 3, "rejected": 0}
    assert labels(queued) == {"007": "spam"}
    assert command("review", "import", "filled.csv", "--json").json()["unchanged"] == 1


def test_an_xlsx_export_comes_back_with_every_id(command, queued, tmp_path):
    waiting = [item.id for item in queued.queue()]
    command("review", "export", "queue.xlsx")
    book = openpyxl.load_workbook(tmp_path / "queue.xlsx")
    for cell in book.active["B"][1:]:
        cell.value = "ham"
    book.save(tmp_path / "queue.xlsx")
    command("review", "import", "queue.xlsx")
    assert labels(queued) == dict.fromkeys(waiting, "ham")


@pytest.mark.parametrize(
    ("rows", "cause"), [("007,ham,a\n007,spam,a", "both"), ("007,ham,a\n8,ham,b", "'8'")]
)
def test_a_faulty_import_stores_nothing(command, queued, rows, cause):
    assert cause in command("review", "import", "-", stdin=f"id,label,text\n{rows}").refusal()
    assert labels(queued) == {}


def blocked_campaign(command):
    """Five copies that follow a wrong label, streamed with nothing held or audited."""
    Path("config.toml").write_text("review = { budget = 0.0, allowance = 0 }")
    text = "Your appointment is tomorrow at ten. To cancel go to elm.example"
    lines = [json.dumps({"id": f"r{n}", "text": text, "sender": "ELM"}) + "\n" for n in range(6)]
    command("stream", "-", stdin=lines[0])
    command("review", "label", "r0", "spam", "--reviewer", "ann")
    return command("stream", "-", stdin="".join(lines[1:]))


def test_show_gives_the_cause_and_a_correction_offers_the_rest(command, queued):
    line = json.loads(blocked_campaign(command).out.splitlines()[0])
    shown = command("review", "show", "r3").out
    assert line["cause"]["detail"] == "It follows message r0, which ann labelled spam."
    assert "was blocked, because it follows message r0, which ann labelled spam." in shown
    assert "6 messages, 1 sender, 1 host (elm.example)" in shown
    dry = command("review", "label", "r3", "ham", "--dry-run", "--json").json()
    assert dry == {"scope": "source", "moves": 6, "accounts": {"": 6}}
    assert "moves 1 message" in command("review", "label", "r3", "ham", "--scope", "message").out
    assert "moves 5 messages" in command("review", "label", "r3", "ham", "--campaign").out
    assert [m.folder for m in queued.messages(search="ELM")] == ["inbox"] * 6
    assert "by 'ann'" in command("review", "undo", "r3", "--reviewer", "ann").refusal()
    assert command("review", "undo", "r0").status == 0


@pytest.fixture
def two_accounts(queued):
    """In an otherwise empty queue, one held text with a code: twice from acme, once from zed."""
    queued.label_many({item.id: "ham" for item in queued.queue()})
    text = "Ring me about the quarterly figures, the door code is 482913 if you come round"
    with Filter.open("spamloop.db") as scorer:
        for account in ("acme", "zed"):
            scorer.add_rule("hold", account=account)
        scorer.process(
            Message(text, id, account=account, recipient="+447700900555")
            for id, account in (("a1", "acme"), ("a2", "acme"), ("z1", "zed"))
        )


@pytest.mark.parametrize("start", [["review"], ["templates", "--label"]])
def test_keys_choose_a_scope_after_its_preview_or_label_the_rest(
    command, queued, two_accounts, start
):
    out = command(*start, stdin="wwwhusru").out
    assert "Spam for the message moves 1 message" in out
    assert "Spam for the campaign moves 3 messages: 2 of acme, 1 of zed" in out
    assert "[r] labels its whole campaign spam" in out and "482913" not in out
    for id in ("a2", "z1"):
        assert [o.folder for o in queued.outcomes() if o.id == id][:3] == ["inbox", None, "spam"]
    assert len({one.folder for one in queued.messages(campaign="a1")}) == 2


def test_lists_go_by_the_exact_account_and_mask_codes_for_people(command, two_accounts):
    listed = command("review", "list", "--account", "acme").out
    assert "2 held until" in listed and "+447700900555" in listed and "zed" not in listed
    assert command("review", "list", "--in", "all", "--account", "acm", "--json").json() == []
    for words in (["list"], ["show", "a1"], ["export", "--account", "zed"]):
        assert "code is ••••••" in command("review", *words).out
    assert "code is ••••••" in command("templates", "--list", "--account", "zed").out
    (row,) = command("review", "export", "--account", "zed", "--json").json()
    assert "code is 482913" in row["text"]


def test_shadow_routes_are_printed_and_counted(command, queued):
    Path("config.toml").write_text("routing = { shadow = true, band = [0.0, 0.0] }")
    result = command("stream", "-", stdin='{"id": "s", "text": "anything"}\n')
    assert (result.json()["route"], result.json()["shadow_route"]) == ("inbox", "spam")
    assert "1 that would have been blocked" in result.err
    assert command("status", "--json").json()["shadow_blocked"] == 1
    assert "1 blocked, 0 held" in command("status").out


def test_a_category_is_corrected_and_listed(command, queued):
    assert command("review", "category", "007", "1e5", "transaction").status == 0
    listed = command("review", "list", "--in", "all", "--category", "transaction", "--json").json()
    assert {"007", "1e5"} <= {message["id"] for message in listed}
    assert "audited" not in {message["id"] for message in listed}
    assert "junk" in command("review", "category", "007", "junk").refusal()
    command("review", "category", "007", "code")
    waiting = command("review", "list", "--category", "code", "--json").json()
    assert [item["id"] for item in waiting] == ["007"]


def test_an_old_spreadsheet_leaves_a_colleagues_label_unless_forced(command, queued):
    rows = "id,label,text\n007,ham,a\n1e5,ham,b\n"
    queued.label("007", "spam", "ann")
    result = command("review", "import", "-", "--json", stdin=rows)
    assert result.json() == {"labelled": 1, "unchanged": 0, "skipped": 1, "rejected": 0}
    assert "ann has labelled it spam" in result.err
    assert labels(queued) == {"007": "spam", "1e5": "ham"}
    command("review", "import", "-", stdin="id,label,text\n1e5,spam,b\n")
    assert labels(queued) == {"007": "spam", "1e5": "spam"}
    command("review", "import", "-", "--force", stdin=rows)
    assert labels(queued) == {"007": "ham", "1e5": "ham"}
