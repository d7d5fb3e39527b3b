import random
import signal

import pytest

from spamloop import Filter
from spamloop.datasets.corpus import builtin_corpus
from tests.servers import PASSWORD, wait_until
from tests.storage.helpers import run_sql

pytestmark = pytest.mark.cluster

MESSAGES = 50_000


def test_no_message_is_lost_or_decided_twice_whatever_fails(
    gateway, start_worker, broker, postgres, postgres_address
):
    texts = random.Random(0).choices(builtin_corpus().texts, k=MESSAGES)
    gateway.prepare(ack_wait=5)
    # A tenth have no id, and are known by their sender.
    gateway.send(
        {"text": texts[n], "sender": str(n), "id": f"m{n}" if n % 10 else None}
        for n in range(MESSAGES)
    )
    settings = "routing = { band = [0.001, 0.999] }"
    victim, *survivors = [start_worker(settings, "--batch-size", "100") for _ in range(3)]

    def stored():
        return run_sql(postgres_address, "SELECT messages FROM ledger")[0][0]

    def under_way():
        before = stored()
        wait_until(lambda: stored() >= before + 2000)
        assert stored() < MESSAGES

    for worker in (victim, *survivors):
        worker.wait_for("Taking")
    under_way()
    victim.kill()
    under_way()
    broker.stop(signal.SIGKILL)
    for worker in survivors:
        worker.wait_for("Waiting: Cannot use nats://")
    broker.start()
    under_way()
    postgres.stop()
    for worker in survivors:
        worker.wait_for("is unavailable")
    postgres.start()
    under_way()
    gateway.wait_until_acknowledged(300)

    with Filter.open(postgres_address) as f:
        f.label_many({item.id: "ham" for item in f.queue()})
        wait_until(lambda: not f.unread_outcomes(gateway.reader))
        assert f.status().messages == MESSAGES
    for worker in survivors:
        worker.terminate()
        assert worker.wait(120) == 0
        assert "Traceback" not in worker.output()
        assert PASSWORD not in worker.output()

    rows = run_sql(postgres_address, "SELECT sender, id, route, p_spam FROM messages WHERE seq > 0")
    assert sorted(int(row.sender) for row in rows) == list(range(MESSAGES))
    decisions = {(row.id, ("inbox", "spam", "review")[row.route], row.p_spam) for row in rows}
    published = gateway.published()
    arrivals = [each for each in published if each["cause"] == "arrival"]
    assert {(each["id"], each["subject"], each["p_spam"]) for each in arrivals} == decisions
    held = {id for id, route, _ in decisions if route == "review"}
    assert held
    assert held <= {each["id"] for each in published if each["cause"] == "label"}
    assert gateway.size("dead") == 0
