import asyncio
import json
import signal
from contextlib import nullcontext

import pytest

from spamloop import Filter
from spamloop.errors import BrokerError
from spamloop.gateways.nats.connection import connect
from spamloop.gateways.nats.topology import Broker
from tests.jetstream import WorkerProcess
from tests.servers import PASSWORD, Nats, wait_until
from tests.storage.helpers import HAM, SPAM, run_sql, unlike

pytestmark = pytest.mark.cluster

HOLD_NOTHING = "review = { budget = 0.0, allowance = 0 }"
HOLD_ALL = """
routing = { band = [0.0, 1.0] }
review = { budget = 1.0, allowance = 1000, audit_share = 0.0 }
costs = { delayed_ham = 1e-12 }
"""


def payloads(count):
    return [{"id": message.id, "text": message.text} for message in unlike(count)]


def test_a_decision_is_stored_once_and_published_on_its_routes_subject(
    gateway, start_worker, postgres_address
):
    worker = start_worker(HOLD_NOTHING).wait_for("Taking")
    first = {"id": "a", "text": HAM, "sender": "007", "sent_at": "1970-01-02T00:00:00Z"}
    first |= {"account": "acme", "recipient": "008"}
    gateway.send([first, {"id": 7, "text": SPAM, "sent_at": 10**400}, {"id": "a", "text": SPAM}])
    gateway.send([{"text": "nul\x00 half\ud83d"}], {"Nats-Msg-Id": "header", "Status": "404"})
    gateway.wait_until_acknowledged()
    a, seven, again, last = gateway.published()
    with Filter.open(postgres_address) as f:
        stored = f.message("a")
        assert f.message(again["id"]).text == SPAM
    assert again["id"].startswith("a~")
    assert (again["subject"], again["conflict"], again["sequence"]) == ("spam", True, 3)
    assert (stored.account, stored.recipient) == ("acme", "008")
    assert a.pop("why") == {"kind": "score", "detail": stored.cause.detail}
    assert a.pop("category", None) == stored.category
    assert a == {"subject": "inbox", "route": "inbox", "id": "a", "cause": "arrival"} | {
        "p_spam": stored.p_spam,
        "model_version": stored.model_version,
    }
    assert (seven["id"], seven["subject"], last["id"]) == ("7", "spam", "header")
    query = "SELECT text, sender, sent_at FROM messages WHERE seq > 0 ORDER BY seq"
    assert run_sql(postgres_address, query) == [
        (HAM, "007", 86_400),
        (SPAM, None, None),
        (SPAM, None, None),
        ("nul half\ufffd", None, None),
    ]
    worker.terminate()
    assert worker.wait(60) == 0
    assert "Stopped after 4 messages" in worker.output()
    assert PASSWORD not in worker.output()


def test_unreadable_messages_go_to_the_dead_letters_and_the_rest_go_on(gateway, start_worker):
    unreadable = {
        b"private words": "not JSON",
        b"": "not JSON",
        b"[" * 100_000: "not JSON",
        b'{"text": "\xa3"}': "not UTF-8",
        b'["private words"]': "no text",
        b'{"text": 5}': "no text",
        b'{"text": "private words", "id": {}}': "id: Input should be a valid string",
        json.dumps({"text": "x" * 100_001}).encode(): "at most 100000 characters",
    }
    largest = b"x" * 2**20
    gateway.prepare()
    gateway.send([*payloads(5), *unreadable, largest, {"id": "last", "text": HAM}])
    worker = start_worker()
    gateway.wait_until_acknowledged()
    dead = {letter.data or b"": letter.headers for letter in gateway.read("dead")}
    for payload, reason in unreadable.items():
        assert reason in dead.pop(payload)["Spamloop-Reason"]
    assert [headers["Spamloop-Cut-From"] for headers in dead.values()] == [str(2**20)]
    assert len(gateway.published()) == 6
    assert "private words" not in worker.output()


def test_nothing_is_acknowledged_until_published_and_redelivery_stores_nothing_new(
    gateway, start_worker, postgres_address
):
    out = {"name": gateway.stream("out"), "subjects": gateway.subjects("inbox", "spam", "review")}
    gateway.prepare(ack_wait=1)
    gateway.call(lambda js: js.add_stream(**out, max_msg_size=1))
    gateway.send([{"text": HAM}, {"text": HAM, "id": ""}, {"text": HAM, "id": "\x00"}])
    worker = start_worker().wait_for("a stream refused")
    worker.kill()
    query = "SELECT id FROM messages WHERE seq > 0"
    stored = {id for (id,) in run_sql(postgres_address, query)}
    assert (len(stored), gateway.size("in"), gateway.size("out")) == (3, 3, 0)
    gateway.call(lambda js: js.update_stream(**out))
    start_worker()
    gateway.wait_until_acknowledged()
    assert {decision["id"] for decision in gateway.published()} == stored
    assert len(run_sql(postgres_address, query)) == 3


def test_outcomes_are_published_even_if_they_came_about_while_no_worker_ran(
    gateway, start_worker, postgres_address
):
    worker = start_worker(HOLD_ALL).wait_for("Taking")
    gateway.send([{"id": "labelled", "text": HAM}])
    gateway.wait_until_acknowledged()
    worker.kill()
    with Filter.open(postgres_address) as f:
        f.label("labelled", "ham")
        f.undo("labelled")
        f.label("labelled", "spam")
        for _ in range(2):
            start_worker(HOLD_ALL.replace("audit_share", "hold_hours = 1e-4, audit_share"))
        wait_until(lambda: gateway.size("out") >= 4)
        gateway.send([{"id": "expired", "text": unlike(1)[0].text}])
        wait_until(lambda: gateway.size("out") >= 6 and not f.unread_outcomes(gateway.reader))
    published = gateway.published()
    assert all(each["route"] == each["subject"] for each in published)
    assert [(each["subject"], each["cause"], "held" in each) for each in published[:4]] == [
        ("review", "arrival", False),
        ("inbox", "label", False),
        ("review", "undo", True),
        ("spam", "label", False),
    ]
    arrival, expiry = sorted(published[4:], key=lambda each: each["cause"])
    assert (expiry["id"], expiry["cause"]) == ("expired", "expiry")
    assert arrival["held_until"] <= expiry["at"] < arrival["held_until"] + 600


def test_a_gateway_that_follows_the_feed_hears_nothing_of_a_rollback(
    gateway, start_worker, postgres_address
):
    start_worker(HOLD_ALL).wait_for("Taking")
    messages = payloads(7)
    gateway.send(messages)
    gateway.wait_until_acknowledged()
    *ids, last = (message["id"] for message in messages)
    with Filter.open(postgres_address) as f:
        f.label_many(dict(zip(ids, ["spam", "ham"] * 3, strict=True)))
        newer = f.train([HAM], ["ham"]).version
        wait_until(lambda: gateway.size("out") == 7 + 6)
        before = gateway.published()
        assert f.rollback(1) == 1
        assert f.rollback(newer) == newer
        # The feed is in order, so whatever the rollbacks said would come before this.
        f.label(last, "ham")
        wait_until(lambda: not f.unread_outcomes(gateway.reader))
    *earlier, latest = gateway.published()
    assert (earlier, latest["id"], latest["subject"]) == (before, last, "inbox")


@pytest.mark.parametrize("limit", [{"max_batch": 3}, {"max_bytes": 500}, {"max_expires": 10**8}])
def test_a_consumers_limits_on_a_pull_hold_up_no_message(gateway, limit):
    sent = [b"x" * size for size in (10, 2000, 2001, *range(20, 40))]
    gateway.limit_pulls(**limit)
    gateway.send(sent)

    async def drain(connection):
        fetched = []
        while batch := await connection.fetch(2000):
            fetched += [message.data for message in batch]
        return fetched

    assert connected(gateway, drain) == sent


def test_workers_share_the_budget_and_the_model_and_retrain_once(
    gateway, start_worker, postgres_address
):
    settings = "routing.band = [0.0, 1.0]\nschedule = { after_labels = 5, interval_minutes = 1e8 }"
    for worker in [start_worker(settings, "--batch-size", "20") for _ in range(2)]:
        worker.wait_for("Taking")
    with Filter.open(postgres_address) as f:
        f.label_many({decision.id: "ham" for decision in f.process(unlike(5, "early"))})
        wait_until(lambda: f.runs()[0].trigger == "labels" and f.runs()[0].verdict != "running")
        latest = f.train([HAM], ["ham"]).version
        gateway.send(payloads(400))
        gateway.wait_until_acknowledged()
        assert 20 <= len(f.queue()) <= 10 + 0.05 * 405
        assert [run.trigger for run in f.runs()].count("labels") == 1
        assert min(message.model_version for message in f.messages(limit=400)) >= latest > 1


def test_sigterm_finishes_what_was_fetched(gateway, start_worker, postgres_address):
    gateway.prepare()
    gateway.send(payloads(3000))
    worker = start_worker("", "--batch-size", "10")
    wait_until(lambda: gateway.size("in") < 3000)
    worker.send_signal(signal.SIGTERM)
    assert worker.wait(60) == 0
    ((stored,),) = run_sql(postgres_address, "SELECT count(*) FROM messages WHERE seq > 0")
    assert 0 < stored == gateway.size("out") < 3000
    wait_until(lambda: gateway.size("in") == 3000 - stored, 10)


def test_workers_that_start_together_make_the_streams_once(gateway):
    async def join(delay):
        await asyncio.sleep(delay)
        async with connect(Broker(gateway.url)):
            pass

    async def join_all():
        await asyncio.gather(*(join(n / 2000) for n in range(40)))

    asyncio.run(join_all())
    out = gateway.call(lambda js: js.stream_info(gateway.stream("out")))
    assert out.config.subjects == gateway.subjects("inbox", "spam", "review")


def connected(gateway, action=None):
    async def run():
        async with connect(Broker(gateway.url)) as connection:
            return action and await action(connection)

    return asyncio.run(run())


@pytest.mark.parametrize(
    ("stream", "consumer", "fault"),
    [
        ("in", {"max_deliver": 3}, "could lose messages"),
        ("in", {"headers_only": True}, "only headers"),
        (">", {}, "own output"),
        (">", {"filter_subject": "*"}, "own output"),
        (">", {"filter_subject": "other"}, "gets no messages"),
        (">", {"filter_subject": "in"}, None),
        ("in", {}, None),
    ],
)
def test_a_consumer_that_would_lose_or_loop_is_refused(gateway, stream, consumer, fault):
    if "filter_subject" in consumer:
        consumer = {"filter_subject": gateway.subjects(consumer["filter_subject"])[0]}
    gateway.prepare(stream, **consumer)
    with pytest.raises(BrokerError, match=fault) if fault else nullcontext():
        connected(gateway)


@pytest.mark.parametrize("reply", [b"", b"+ACK", b'{"ok": true}', b'{"stream": "OTHER", "seq": 1}'])
def test_a_subscribers_reply_is_no_receipt(gateway, broker, monkeypatch, reply):
    import nats

    async def publish(connection):
        async with await nats.connect(broker.url) as client:

            async def answer(message):
                await client.publish(message.reply, reply)

            await client.subscribe(subject, cb=answer)
            await client.flush()
            await connection.publish([(subject, b"{}", None)] * 50)
            stored = await client.jetstream().stream_info(gateway.stream("out"))
            assert stored.state.messages == 50
            await client.jetstream().delete_stream(gateway.stream("out"))
            monkeypatch.setattr("spamloop.gateways.nats.connection._ANSWER_SECONDS", 0.3)
            with pytest.raises(TimeoutError):
                await connection.publish([(subject, b"{}", None)])

    (subject,) = gateway.subjects("inbox")
    connected(gateway, publish)


def test_limits_on_the_dead_stream_hold_up_no_readable_message(gateway, start_worker):
    dead = {"name": gateway.stream("dead"), "subjects": gateway.subjects("dead"), "discard": "new"}
    gateway.prepare(ack_wait=1)
    gateway.call(lambda js: js.add_stream(**dead, max_msg_size=1000, max_msgs=1))
    gateway.send([b"x" * 5000, b"second", *payloads(3)])
    start_worker().wait_for("1 unreadable wait for room")
    wait_until(lambda: gateway.unacknowledged() == 1)
    assert len({decision["id"] for decision in gateway.published()}) == 3
    gateway.call(lambda js: js.update_stream(**dead, max_msg_size=1000))
    gateway.wait_until_acknowledged()
    cut, second = gateway.read("dead")
    assert (cut.headers["Spamloop-Cut-From"], second.data) == ("5000", b"second")


def test_a_tls_address_does_not_join_a_server_without_tls(gateway):
    gateway.url = gateway.url.replace("nats://", "tls://")
    with pytest.raises(BrokerError, match=r"secure|TLS"):
        connected(gateway)


def test_a_broker_that_cannot_be_joined_gives_one_line_without_the_password(postgres_address):
    def complaint(url):
        with WorkerProcess(url, postgres_address) as worker:
            assert worker.wait(60) == 1
            (line,) = worker.output().splitlines()
        assert PASSWORD not in line
        return line

    with Nats(jetstream=False) as own:
        assert "needs -js" in complaint(own.url)
        assert "Authorization" in complaint(own.url.replace(PASSWORD, PASSWORD + "x"))
        own.stop()
        assert f"Cannot use nats://127.0.0.1:{own.port}" in complaint(own.url)
