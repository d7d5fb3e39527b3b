import signal
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from spamloop import Message
from spamloop.errors import NotFoundError
from tests.storage.helpers import HAM, SPAM, run_sql, together, unlike


def test_an_id_that_another_text_or_account_has_used_is_a_new_message(f, address):
    (first,) = f.process([Message(HAM, "1", account="a")])
    sent = [Message(text, "1", account=to) for text, to in ((SPAM, "b"), (HAM, "b"), (SPAM, "a"))]
    *others, twice, own = f.process([*sent, sent[0], Message(HAM, "1", account="a")])
    assert [(d.route, d.conflict) for d in others] == [
        ("spam", True),
        ("inbox", True),
        ("spam", True),
    ]
    assert (twice, own, f.process(sent)) == (others[0], first, others)
    stored = [f.message(decision.id) for decision in others]
    assert [(m.text, m.account) for m in stored] == [(m.text, m.account) for m in sent]
    f.erase("1")
    assert f.process([*sent, Message(HAM, "1", account="a")]) == [*others, first]
    assert (f.status().messages, f.status().conflicts) == (4, 3)


def test_messages_that_differ_in_any_field_are_unequal():
    assert Message("x", account="a") != Message("x", account="b")
    assert len({Message("x"), Message("x", recipient="1"), Message("x", recipient="1")}) == 2


def test_writers_racing_with_the_same_ids_agree_on_each_decision(opened):
    messages, filters = unlike(240), [opened() for _ in range(3)]

    def send(spam_filter, size):
        batches = (messages[at : at + size] for at in range(0, 240, size))
        return lambda: [decision for batch in batches for decision in spam_filter.process(batch)]

    one, two, three = together(*map(send, filters, (20, 30, 48)))
    assert one == two == three
    assert filters[0].status().messages == len(filters[0].messages(limit=None)) == 240


def test_a_made_up_id_is_not_one_that_a_caller_has_used_or_may_count_up_to(f):
    (first,) = f.process([Message(HAM)])
    taken = first.id.replace("sl-1-", "sl-4-")
    callers = f.process([Message(SPAM, "sl-1"), Message(SPAM, taken)])
    (fourth,) = f.process([Message(HAM)])
    assert [(d.route, d.conflict) for d in callers] == [("spam", False)] * 2
    assert (fourth.id[:5], fourth.route) == ("sl-4-", "inbox")
    assert [f.message(id).text for id in (taken, fourth.id)] == [SPAM, HAM]


def test_a_message_with_a_training_examples_id_is_judged_like_any(f, address):
    ((example,),) = run_sql(address, "SELECT id FROM messages WHERE seq = -1")
    (decision,) = f.process([Message(SPAM, example)])
    assert (decision.route, f.message(decision.id).text) == ("spam", SPAM)


def test_what_was_returned_survives_a_kill(address, opened):
    script = (
        "import os, sys; from spamloop import Filter, Message\n"
        "f = Filter.open(sys.argv[1]); f.process([Message('hello', 'a')]); f.label('a', 'spam')\n"
        "os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script, address]).returncode == -signal.SIGKILL
    stored = opened().message("a")
    assert (stored.text, stored.label) == ("hello", "spam")


@pytest.mark.parametrize("count", [1, 100, 257])
def test_every_field_of_a_batch_comes_back(f, address, clock, count):
    sent = [m._replace(sender=f"0770{n}", sent_at=n + 0.25) for n, m in enumerate(unlike(count))]
    sent[0] = sent[0]._replace(sender=None, sent_at=None)
    decisions = f.process(sent)
    query = f"SELECT {', '.join(Message._fields)} FROM messages WHERE seq > 0 ORDER BY seq"
    assert run_sql(address, query) == sent
    stored = f.messages(limit=None)[::-1]
    assert [(m.id, m.route, m.p_spam, m.model_version) for m in stored] == [
        d[:4] for d in decisions
    ]
    assert {m.received_at for m in stored} == {clock.now()}


AWKWARD = {
    "nul\x00inside": "nulinside",
    "lone \ud83d half": "lone \ufffd half",
    "pair \ud83d\ude00": "pair 😀",
    **{text: text for text in ("'); DROP TABLE messages; --", "%s %(a)s :name ? $1", "007")},
    **{text: text for text in ("\\N", "tab\tline\r\n\\.\n", " ", "😀" * 256)},
}


def test_awkward_strings_stay_text_wherever_they_are_given(holding):
    for sent, kept in AWKWARD.items():
        (decision,) = holding.process([Message(sent, sent, sent)])
        stored = holding.message(sent)
        assert (decision.id, stored.text, stored.sender) == (kept, kept, kept)
        assert kept in [m.id for m in holding.messages(search=sent)]
        assert holding.claim(sent, skip=[sent]) is None
        holding.label(sent, "ham", reviewer=sent)
        assert holding.history(sent)[0].reviewer == kept
        assert holding.retract(sent) == 1
        holding.label(sent, "spam")


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text(st.characters(codec="utf-8", min_codepoint=1)), min_size=1, max_size=4))
def test_any_text_comes_back_unchanged(f, texts):
    decisions = f.process([Message(text) for text in texts])
    assert [f.message(decision.id).text for decision in decisions] == texts


@pytest.mark.parametrize(
    ("search", "found"), [("%", "a"), ("_", "b"), ("FREE", "a"), ("привет", "c"), ("МИР", "c")]
)
def test_search_ignores_case_and_knows_no_wildcards(holding, search, found):
    texts = {"a": "100% free", "b": "snake_case", "c": "Привет, мир"}
    holding.process([Message(text, id) for id, text in texts.items()])
    assert [m.id for m in holding.messages(search=search)] == [found]
    assert [item.id for item in holding.queue(search=search)] == [found]


def test_pages_go_back_from_the_newest(f):
    f.process(unlike(5))
    assert [m.id for m in f.messages(limit=2)] == ["m4", "m3"]
    assert [m.id for m in f.messages(before="m3")] == ["m2", "m1", "m0"]
    with pytest.raises(NotFoundError):
        f.message("m5")
