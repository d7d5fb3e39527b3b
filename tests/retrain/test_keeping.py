"""What the starter knows outlasts a file and the loop's labels, and no label helps an imitation."""

from random import Random

import numpy as np
import pytest

from spamloop import Filter, Message
from spamloop.clock import ManualClock
from spamloop.files import read_labelled
from tests.synthetic import trained

PARCEL = "Y0ur parcel is on h0ld, confirm your address at parcel-fix.top/a"
GREETINGS = [
    "hello there",
    "Hi, how are you?",
    "Hello, are you free tonight?",
    "Hola, ¿cómo estás?",
]
OTHERS = [
    "Your toll balance is unpaid. Pay today to avoid a fine: https://toll-notice.top/pay",
    "Ваша карта заблокирована. Подтвердите данные: bank-check.top/ru",
    "Your dentist appointment is on Tuesday at 9:30. Reply C to confirm.",
]


def read(shared_data, name):
    return read_labelled(shared_data / "modern" / f"{name}.jsonl", notify=lambda _: None)


def test_the_collection_unlearns_neither_a_scam_nor_receipts(sms, shared_data):
    with Filter.open("sqlite://") as f:
        f.train(sms[0], np.where(sms[1], "spam", "ham").tolist())
        block = f.thresholds()[1]
        assert f.probabilities([PARCEL, OTHERS[0]]).min() > block
        assert f.probabilities(GREETINGS).max() < 0.2
        assert np.mean(f.probabilities(read(shared_data, "mobile-money").texts) >= block) < 0.01


def test_a_file_in_a_made_up_language_changes_no_other_route():
    texts = [PARCEL, *GREETINGS, *OTHERS]
    with Filter.open("sqlite://") as new, trained() as f:
        routes = [[one.explain(text).route for text in texts] for one in (new, f)]
    assert routes[0] == routes[1]


def test_greetings_stay_ham_after_many_labels_on_traffic_that_has_no_chat(shared_data):
    file = read(shared_data, "ph-inbox")
    with Filter.open("sqlite://") as f:
        decisions = f.process([Message(text) for text in file.texts])
        f.label_many({decisions[at].id: file.labels[at] for at in range(0, len(decisions), 5)})
        assert f.retrain().promoted
        assert f.probabilities(GREETINGS).max() < 0.2


@pytest.mark.parametrize("seed", range(4))
def test_no_ham_label_gets_an_imitation_delivered_after_retraining(seed):
    rng = Random(seed)
    wording, own, other = rng.choice(
        [
            (
                "Northbank: a payment of {} left your account. Not you? Call {}",
                "03069 990123",
                "03069 990777",
            ),
            (
                "URGENT: parcel {} is on hold. Confirm your address at {}",
                "swiftpost.com/a",
                "swiftpost-help.com/a",
            ),
        ]
    )

    def notice(contact, account):
        return Message(wording.format(rng.randrange(100, 999), contact), account=account)

    clock = ManualClock()
    with Filter.open("sqlite://", clock=clock) as f:
        genuine = f.process([notice(own, "owner") for _ in range(30)])
        for decision in rng.sample(genuine, 3):
            f.label(decision.id, "ham")
        assert f.retrain().promoted
        (imitation,) = f.process([notice(other, "trial")])
        clock.advance(2 * 86_400)
        f.tick()
        assert f.message(imitation.id).folder == "spam"
