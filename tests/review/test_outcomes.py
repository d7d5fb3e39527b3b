from collections import Counter
from contextlib import suppress
from random import Random

import pytest

from spamloop import Message
from spamloop.errors import InputError, NotFoundError
from tests.review.test_reach import FRIEND, PARCEL, SCAMMER
from tests.storage.helpers import HAM, SPAM

TEXTS = [HAM, SPAM, "hi", *(PARCEL.format(f"{host}.example") for host in ("post", "redo", "again"))]
ACTIONS = ["process"] * 3 + ["label"] * 4 + ["rest", "undo", "undo", "retract", "expire", "erase"]


@pytest.mark.parametrize(("seed", "shadow"), [(0, False), (1, False), (2, True)])
def test_the_first_route_and_the_feed_give_each_messages_folder(opened, clock, seed, shadow):
    review = {"budget": 0.3, "allowance": 4, "audit_share": 0.5, "max_held": 0.5}
    config = {"routing": {"band": [0.0, 0.999], "shadow": shadow}, "review": review}
    rng, filters = Random(seed), [opened(config), opened(config)]
    told, cursor, seen = {}, 0, Counter()
    for action in ["process", *rng.choices(ACTIONS, k=70)]:
        f, name = rng.choice(filters), rng.choice(["ham", "spam"])
        reviewer = rng.choice(["ann", "bob"])
        id = rng.choice([item.id for item in f.queue()] * 9 + list(told) or [""])
        with suppress(NotFoundError):
            match action:
                case "process":
                    senders = rng.choices([None, "POST", FRIEND, SCAMMER], k=8)
                    batch = [Message(rng.choice(TEXTS), sender=sender) for sender in senders]
                    told |= {d.id: d.route for d in f.process(batch)}
                case "label":
                    f.label(id, name, reviewer)
                case "rest":
                    f.label_campaign(id, name, reviewer)
                case "undo":
                    f.undo(rng.choice([None, None, id]), reviewer)
                case "retract":
                    f.retract(reviewer)
                case "expire":
                    clock.advance(13 * 3600)
                    told |= {d.id: d.route for d in f.process([Message(HAM)])}
                case "erase":
                    f.erase(id)
        for outcome in f.outcomes(cursor):
            assert outcome.folder in ("inbox", "spam")
            # A reader that knows nothing of `held` must not be told to move it.
            assert not outcome.held or outcome.folder == told[outcome.id]
            told[outcome.id], cursor = "review" if outcome.held else outcome.folder, outcome.cursor
            seen["held" if outcome.held else outcome.cause] += 1
        stored = f.messages(limit=None)
        assert told == {message.id: message.folder or "review" for message in stored}
        assert all(message.waiting for message in stored if message.folder is None)
    assert set(seen) >= ({"label", "undo"} if shadow else {"label", "undo", "expiry", "held"})


def test_a_cursor_beyond_the_end_is_reported(holding):
    holding.label(holding.process([Message(HAM)])[0].id, "ham")
    assert holding.outcomes(1) == []
    with pytest.raises(InputError, match="cursor 2 is beyond the end of the outcomes, which is 1"):
        holding.outcomes(2)
    with pytest.raises(InputError, match="beyond the end"):
        holding.mark_outcomes_read("reader", 2)
