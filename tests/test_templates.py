import pytest

from spamloop import Filter, Message

NOTICE = "Hello {}, your order {} has left our store and arrives today. Track it at {}/t"
CODE = "Your sign-in code for the garden centre is {}"
NAMES = ("Ann", "Bob", "Cy", "Di")
UNQUEUED = {"routing": {"band": [1.0, 1.0]}, "review": {"budget": 0.0, "allowance": 0}}


@pytest.fixture
def streamed(address):
    """60 notices and one imitation of them, 9 codes, and one other message."""
    with Filter.open(address, UNQUEUED) as spam_filter:
        notices = (NOTICE.format(NAMES[n % 4], n, "shop.example") for n in range(60))
        spam_filter.process(Message(text, sender="Shop") for text in notices)
        spam_filter.process(Message(CODE.format(100_000 + n)) for n in range(9))
        imitation = Message(NOTICE.format("Ann", 7, "sh0p.example"), "imitation", "+447700900123")
        spam_filter.process([imitation, Message("see you at six", "chat")])
        yield spam_filter


def sizes(spam_filter):
    found = spam_filter.templates()
    assert (found.messages, found.share) == (71, found.covered / 71)
    return found.covered, [template.count for template in found.templates]


def test_labels_cover_their_templates(streamed):
    assert sizes(streamed) == (0, [61, 9, 1])
    notice, code = streamed.templates(2).templates
    assert (notice.sender, notice.share) == ("Shop", 61 / 71)
    assert streamed.message(notice.id).text == notice.text
    streamed.label(code.id, "ham")
    assert sizes(streamed) == (9, [61, 1])
    streamed.label(notice.id, "ham")
    assert sizes(streamed) == (69, [1, 1])
    assert {template.id for template in streamed.templates().templates} == {"imitation", "chat"}
    streamed.label_many({"imitation": "spam", "chat": "ham"})
    assert sizes(streamed) == (71, [])
    streamed.undo("chat")
    assert sizes(streamed) == (70, [1])


def test_of_two_templates_of_one_size_the_doubtful_comes_first(address):
    texts = ["see you at six", "WIN a free prize now, call 09061701234", "free lunch? call me"]
    with Filter.open(address, UNQUEUED) as spam_filter:
        assert spam_filter.templates().templates == ()
        decisions = spam_filter.process(Message(text, text) for text in texts)
        by_doubt = sorted(decisions, key=lambda decision: abs(decision.p_spam - 0.5))
        assert [t.id for t in spam_filter.templates().templates] == [d.id for d in by_doubt]


def test_labelling_a_held_template_releases_it(address):
    holding = {"routing": {"band": [0.0, 1.0]}, "review": {"audit_share": 0.0}}
    with Filter.open(address, holding) as spam_filter:
        spam_filter.process([Message(NOTICE.format("Ann", 1, "shop.example"))] * 3)
        assert len(spam_filter.queue()) == 1
        spam_filter.label(spam_filter.templates().templates[0].id, "ham")
        assert [message.folder for message in spam_filter.messages()] == ["inbox"] * 3
