import random
import signal
from contextlib import closing
from itertools import count

import pytest

from spamloop import Filter
from spamloop.datasets.corpus import builtin_corpus
from spamloop.storage import ledger
from spamloop.storage.database import Database
from tests.servers import PASSWORD, wait_until
from tests.storage.helpers import run_sql

pytestmark = pytest.mark.cluster

WAVES = 4


def test_no_message_is_lost_or_decided_twice_whatever_fails(
    gateway, start_worker, broker, postgres, postgres_address, long_run
):
    wave = 12_500 if long_run else 2_000
    total = WAVES * wave
    texts, starts = random.Random(0).choices(builtin_corpus().texts, k=total), count(0, wave)
    gateway.prepare(ack_wait=5)
    settings = "routing = { band = [0.001, 0.999] }\ncosts = { delayed_ham = 1e-12 }"
    victim, *survivors = [start_worker(settings, "--batch-size", "50") for _ in range(3)]

    def under_way():
        """Send a wave, and return while the workers are in the midst of it.

        They wait while we hold the write lock, so they cannot run ahead of us.
        """
        numbers = range(start := next(starts), start + wave)
        with closing(Database(postgres_address)) as database:

            def stored():
                with database.write() as connection:
                    return ledger.read(connection).messages

            with database.write() as connection:
                before = ledger.read(connection).messages
                # A tenth have no id, and are known by their sender.
                gateway.send(
                    {"text": texts[n], "sender": str(n), "id": f"m{n}" if n % 10 else None}
                    for n in numbers
                )
            wait_until(lambda: stored() >= before + wave // 8, pause=0)
            assert stored() < numbers.stop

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
        assert f.status().messages == total
    for worker in survivors:
        worker.terminate()
        assert worker.wait(120) == 0
        assert "Traceback" not in worker.output()
        assert PASSWORD not in worker.output()

    rows = run_sql(postgres_address, "SELECT sender, id, route, p_spam FROM messages WHERE seq > 0")
    assert sorted(int(row.sender) for row in rows) == list(range(total))
    decisions = {(row.id, ("inbox", "spam", "review")[row.route], row.p_spam) for row in rows}
    published = gateway.published()
    arrivals = [each for each in published if each["cause"] == "arrival"]
    assert {(each["id"], each["subject"], each["p_spam"]) for each in arrivals} == decisions
    held = {id for id, route, _ in decisions if route == "review"}
    assert held
    assert held <= {each["id"] for each in published if each["cause"] == "label"}
    assert gateway.size("dead") == 0
