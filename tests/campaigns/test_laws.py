"""The laws of labels, over random histories in which two processes share one database."""

from collections import Counter
from contextlib import suppress
from random import Random

import pytest

from spamloop import Message
from spamloop.clock import HOUR
from spamloop.errors import InputError, NotFoundError
from spamloop.storage.labels import standing
from tests.campaigns.test_reach import FRIEND, PARCEL, REMINDER, SCAMMER
from tests.storage.helpers import HAM, SPAM, contents

HOSTS = ["post.example", "redo.example", "again.example"]
TEXTS = [HAM, SPAM, "Your verification code is 482913", *map(PARCEL.format, HOSTS * 2)]
ACTIONS = (
    ["arrive"] * 5 + ["label"] * 6 + ["try", "try", "undo", "retract", "wait", "wait", "model"]
)
REVIEW = {"budget": 0.3, "allowance": 4, "audit_share": 0.5, "max_held": 0.5}


def source_of(message):
    """As the manual defines it. Each text here is its own campaign and contacts."""
    counts = message.sender == "POST" or message.text in (HAM, TEXTS[2])
    return message.text, message.account, message.sender if counts else None


class History:
    def __init__(self, filters, clock, seed):
        self.filters, self.clock, self.rng = filters, clock, Random(seed)
        self.told, self.cursor, self.seen = {}, 0, Counter()

    def step(self, action):
        self.f = self.rng.choice(self.filters)
        self.reviewer = self.rng.choice(["ann", "bob"])
        self.before = self.stored()
        with suppress(NotFoundError):
            getattr(self, f"do_{action}")()
        for outcome in self.f.outcomes(self.cursor):
            self.told[outcome.id], self.cursor = outcome.folder, outcome.cursor
            self.seen["held again" if outcome.held else outcome.cause] += 1
        assert self.told == self.folders()

    def stored(self):
        return {message.id: message for message in self.f.messages(limit=None)}

    def folders(self):
        return {id: message.folder for id, message in self.stored().items()}

    def send(self, message):
        """Law 6."""
        explained = self.f.explain(message.text, message.sender, message.account)
        (decision,) = self.f.process([message])
        route = decision.shadow_route or decision.route
        if explained.route != "review" or route == "review":
            assert (route, decision.other_cause) == (explained.route, explained.cause)
        self.told[decision.id] = None if decision.route == "review" else decision.route
        self.seen[decision.cause.kind] += 1
        return decision

    def do_arrive(self):
        for _ in range(4):
            sender = self.rng.choice(["POST", FRIEND, SCAMMER])
            account = self.rng.choice([None, "a", "a", "b"])
            self.send(Message(self.rng.choice(TEXTS), sender=sender, account=account))

    def label(self):
        """Laws 1 and 3."""
        id = self.rng.choice([item.id for item in self.f.queue()] * 3 + list(self.told))
        own, name = self.before[id], self.rng.choice(["ham", "spam"])
        scope = self.rng.choice([None, None, None, "message", "source", "campaign"])
        others = {source_of(m): m for m in self.before.values() if m.account != own.account}
        spared = [m for m in others.values() if m.folder != "spam" and not self.blocks(m)]
        preview = self.f.preview_label(id, name, self.reviewer, scope=scope)
        self.f.label(id, name, self.reviewer, scope=scope)
        moved = [m for m in self.stored().values() if m.folder != self.before[m.id].folder]
        assert preview.accounts == Counter(m.account or "" for m in moved)
        assert preview.moves == len(moved)
        assert self.f.message(id).folder == ("spam" if name == "spam" else "inbox")
        self.seen["many moved"] += len(moved) > 1
        if scope is None:
            assert not [m for m in moved if m.account != own.account and m.folder == "spam"]
            assert not [m for m in spared if self.blocks(m)]
            self.seen["spared"] += len(spared)
        return id, preview.scope, moved

    def blocks(self, message):
        return self.f.explain(message.text, message.sender, message.account).route == "spam"

    def do_label(self):
        """Law 2."""
        id, scope, moved = self.label()
        own = self.f.message(id)
        for message in moved if scope != "message" else ():
            if scope == "campaign" or source_of(message) == source_of(own):
                copy = self.send(
                    Message(message.text, sender=message.sender, account=message.account)
                )
                assert (copy.shadow_route or copy.route) == message.folder
                self.seen["copy followed"] += 1
                break

    def do_try(self):
        """Law 5, for undo."""
        waiting = {item.id for item in self.f.queue()}
        id, _, _ = self.label()
        self.f.undo(self.rng.choice([None, id]), self.reviewer)
        assert self.folders() == {id: message.folder for id, message in self.before.items()}
        assert waiting <= {item.id for item in self.f.queue()}

    def do_undo(self):
        theirs = self.colleagues_labels()
        self.f.undo(self.rng.choice([None, *self.told]), self.reviewer)
        assert self.colleagues_labels() == theirs

    def colleagues_labels(self):
        with self.f.database.read() as connection:
            return standing(connection, reviewer="bob" if self.reviewer == "ann" else "ann")

    def do_retract(self):
        self.f.retract(self.reviewer, since=self.clock.now())

    def do_wait(self):
        self.clock.advance(self.rng.choice([0.2, 3, 13]) * HOUR)
        self.send(Message(HAM, sender=FRIEND))

    def do_model(self):
        """Law 5, for rollback."""
        self.f.retrain(force=True)
        stored, queue, feed = self.stored(), self.f.queue(), self.f.outcomes(limit=10**6)
        with suppress(InputError):
            self.f.rollback(self.rng.choice(self.f.models()).version)
            self.seen["rollback"] += bool(self.f.labels_set_aside())
        assert (self.stored(), self.f.queue(), self.f.outcomes(limit=10**6)) == (
            stored,
            queue,
            feed,
        )


@pytest.mark.parametrize(("seed", "shadow"), [(0, False), (1, False), (2, True)])
def test_the_laws_hold_and_the_feed_gives_each_messages_folder(opened, clock, seed, shadow):
    config = {"routing": {"band": [0.0, 0.999], "shadow": shadow}, "review": REVIEW}
    history = History([opened(config), opened(config)], clock, seed)
    for action in ["arrive", *history.rng.choices(ACTIONS, k=45), "label", "model", "wait"]:
        history.step(action)
    wanted = {"label", "undo", "many moved", "spared", "copy followed", "rollback"}
    assert wanted | (set() if shadow else {"expiry"}) <= set(+history.seen)


@pytest.mark.parametrize("seed", range(2))
def test_no_ham_label_helps_an_imitation(opened, clock, seed):
    """Law 4, with the owner's messages labelled in every scope that leaves other accounts out."""
    f, rng = opened(), Random(seed)
    notices = [Message(REMINDER.format("elm.example"), sender="ELM", account="elm")] * 30
    ids = [decision.id for decision in f.process(notices)]
    clock.advance(3 * HOUR)
    for step in range(6):
        sender = rng.choice(["ELM", SCAMMER])
        copy = Message(
            REMINDER.format(f"elm-{step % 3}.example"), sender=sender, account=f"t{step % 2}"
        )
        (decision,) = f.process([copy])
        f.label(rng.choice(ids), "ham", scope=rng.choice([None, "message"]))
        if step % 3 == 1:
            f.retrain(force=True)
        clock.advance(24 * HOUR)
        f.tick()
        assert decision.route != "inbox" and f.message(decision.id).folder == "spam"


@pytest.mark.parametrize("seed", range(4))
def test_after_an_erasure_no_file_has_the_messages_bytes(opened, address, clock, seed):
    text, sender, recipient = (
        PARCEL.format("zebra-quartz.example"),
        "+447700900321",
        "+447700900654",
    )
    review = {"budget": 1.0, "audit_share": 1.0 if seed % 2 else 0.0, "allowance": 50}
    f, rng = opened({"routing": {"band": [0.0, 1.0]}, "review": review}), Random(seed)
    if seed == 3:
        f.report_spam(text, "early", sender)
    f.process([Message(text, "m", sender, account="a", recipient=recipient), Message(HAM)])
    deeds = [
        lambda: [f.report_spam(f"Fwd: {text}", who, sender) for who in (recipient, "b", "c")],
        lambda: f.label(
            rng.choice(["m", *(item.id for item in f.queue())]), rng.choice(["ham", "spam"])
        ),
        lambda: f.set_category("m", "promotion"),
        lambda: (clock.advance(30 * HOUR), f.tick()),
        lambda: f.claim("someone"),
    ]
    for deed in rng.sample(deeds * 2, k=10):
        deed()
    assert b"zebra-quartz" in contents(address)
    f.erase("m")
    for secret in ("zebra-quartz", "out for delivery", sender[3:], recipient[3:]):
        assert secret.encode() not in contents(address)
