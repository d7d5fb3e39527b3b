import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from spamloop import Message
from spamloop.cli import main
from spamloop.clock import DAY, SystemClock
from spamloop.web.prometheus import Metrics
from tests.databases import copy
from tests.servers import Postgres, wait_until
from tests.smpp_peers import (
    CANCEL,
    DATA,
    DELIVER,
    MULTI,
    QUERY,
    RECEIVER,
    REPLACE,
    SUBMIT,
    TRANSMITTER,
    parts,
    receipt,
    sm,
    tlv,
)

HAM, SPAM, DOUBTFUL = "See you at six", "You won a prize", "Could you buy me a gift card today?"
ADDRESSES = b"\5\0Shop\0"


def test_ham_passes_unchanged_and_its_receipt_finds_its_account(any_rig):
    rig = any_rig.start()
    other, client = rig.client("other"), rig.client()
    body = sm("Lunch is £5 😀".encode("utf-16-be"), coding=8, tlvs=tlv(0x1401, b"\0\xff") * 2)
    id = client.ask(SUBMIT, body).id
    assert rig.smsc.got == [body]
    stored = rig.latest()
    assert (stored.text, stored.account) == ("Lunch is £5 😀", "acme")
    assert (stored.sender, stored.recipient) == ("Shop", "447700900123")
    assert rig.smsc.deliver(receipt("unknown")).status == 0
    assert rig.smsc.deliver(receipt("0a00")).status == 0
    assert client.receipt() == (id, "DELIVRD")
    rig.smsc.reports = True
    assert (client.submit(HAM).id, "DELIVRD") == client.receipt()
    wait_until(lambda: not rig.spool())
    assert other.delivered.empty() and client.delivered.empty()
    rig.smsc.status = 0x0B
    assert client.submit(HAM).status == 0x0B


def test_spam_is_refused_in_every_form(rig):
    client = rig.start().client()
    assert client.submit(SPAM).status == 0x45
    assert client.submit("", tlvs=tlv(0x424, b"Hello " * 999 + b"prize")).status == 0x45
    assert client.submit(HAM, tlvs=tlv(0x424, SPAM.encode())).status == 0x45
    assert client.submit("Today you have won a prize", coding=4).status == 0x45
    data_sm = b"\0" + ADDRESSES + b"\1\x01447700900123\0\0\0\0"
    assert client.ask(DATA, data_sm + tlv(0x424, SPAM.encode())).status == 0x45
    for command in (MULTI, REPLACE, DELIVER, 0x999):
        assert client.ask(command, sm(SPAM)).status == 0x03
    first, last = parts("You won a pr", "ize")
    id = client.ask(SUBMIT, last).id
    assert client.ask(SUBMIT, first).status == 0x45
    assert client.receipt() == (id, "REJECTD")
    assert client.ask(DATA, ham := data_sm + tlv(0x424, HAM.encode())).status == 0
    assert (rig.smsc.got, rig.smsc.others) == ([ham], [])


def test_spam_can_be_accepted_and_reported(rig):
    client = rig.start(spam="accept", binary="refuse").client()
    assert client.submit(SPAM, receipt=0).status == 0
    assert (client.submit(SPAM, receipt=2).id, "REJECTD") == client.receipt()
    assert client.submit(b"\x01\x06\x04", coding=4).status == 0x45
    assert rig.smsc.got == []


def test_shadow_mode_passes_everything(rig):
    client = rig.start({"routing": {"shadow": True}}, binary="refuse").client()
    bodies = [sm(SPAM), sm(DOUBTFUL), sm(b"\1\2", coding=4), *parts("a pr", "ize")]
    assert [client.ask(SUBMIT, body).status for body in bodies] == [0] * 5
    assert rig.sent(5) == bodies
    assert rig.filter.status().shadow_blocked == 2


def test_parts_are_joined_across_connections_but_not_accounts(rig):
    one, two, other = rig.start().client(), rig.client(), rig.client("other")
    numbers = (tlv(0x20C, b"\0\1") + tlv(0x20E, b"\2") + tlv(0x20F, bytes([n])) for n in (1, 2))
    first, second = sm("See you ", tlvs=next(numbers)), sm("at six", tlvs=next(numbers))
    for client, body in ((one, second), (other, first), (one, second), (two, first)):
        assert client.ask(SUBMIT, body).status == 0
    assert rig.sent(3) == [second, second, first]
    assert [each.text for each in rig.filter.messages()] == [HAM]


def test_parts_outlive_a_restart_and_then_their_time(rig):
    client, bodies = rig.start().client(), parts("See you ", "at six")
    lone = parts("On my way", "never sent", reference=8)[0]
    assert [client.ask(SUBMIT, body).status for body in (bodies[0], lone)] == [0, 0]
    rig.stop()
    assert rig.start().client().ask(SUBMIT, bodies[1]).status == 0
    assert rig.sent(2) == bodies
    rig.stop()
    assert rig.start(parts_seconds=0.01).sent(3) == [*bodies, lone]
    assert [each.text for each in rig.filter.messages()] == ["On my way", HAM]


@pytest.mark.cluster
def test_an_outage_does_not_split_a_long_message(rig):
    client, (first, last) = rig.start(parts_seconds=3).client(), parts("You won a pr", "ize")
    assert client.ask(SUBMIT, first).status == 0
    rig.smsc.stop()
    time.sleep(3.5)
    rig.smsc.start()
    wait_until(lambda: client.ask(SUBMIT, last).status != 0x58)
    assert [each.text for each in rig.filter.messages()] == [SPAM]
    assert rig.smsc.got == []


def test_a_label_releases_a_message_once_though_its_client_has_gone(any_rig):
    rig = any_rig.start()
    rig.smsc.reports, client = True, rig.client(kind=TRANSMITTER)
    ids = [client.ask(SUBMIT, body).id for body in parts("Buy a gift ", "card for Sam")]
    client.close()
    assert (rig.spool(), rig.smsc.got) == ({"held": 2}, [])
    rig.filter.label(held := rig.latest().id, "ham")
    assert rig.sent(2) == parts("Buy a gift ", "card for Sam")
    rig.filter.undo(held)
    for label in ("ham", "spam", "ham"):
        rig.filter.label(held, label)
    receiver = rig.client(kind=RECEIVER)
    assert [receiver.receipt() for _ in ids] == [(id, "DELIVRD") for id in ids]
    rig.stop()
    assert rig.start().client().submit(HAM).status == 0
    assert len(rig.sent(3)) == 3


def test_until_it_has_left_the_latest_label_counts(rig):
    client = rig.start().client()
    id, held = client.submit(DOUBTFUL).id, rig.latest().id
    rig.smsc.stop()
    wait_until(lambda: client.submit(HAM).status == 0x58)
    rig.filter.label(held, "ham")
    wait_until(lambda: rig.spool() == {"ready": 1})
    rig.filter.undo(held)
    wait_until(lambda: rig.spool() == {"held": 1})
    rig.filter.label(held, "spam")
    assert client.receipt() == (id, "REJECTD")
    rig.filter.label(held, "ham")
    rig.smsc.start()
    wait_until(lambda: client.submit(HAM).status == 0)
    assert rig.sent(1) == [sm(HAM)]


def test_a_rollback_releases_nothing_and_repeats_nothing(rig):
    client, f = rig.start().client(), rig.filter
    texts = (
        DOUBTFUL,
        "The gift card is on the kitchen table, love",
        "Send the gift card PIN at once",
    )
    ids, stored = zip(*((client.submit(text).id, rig.latest().id) for text in texts), strict=True)
    f.label_many({stored[1]: "ham", stored[2]: "spam"})
    assert client.receipt() == (ids[2], "REJECTD")
    assert rig.sent(1) == [sm(texts[1])]
    assert f.retrain(force=True).promoted
    for version in (None, 0):
        f.rollback(version)
    # By this one's receipt, the proxy has read every outcome before it.
    last = client.submit("Which gift card did the neighbours want for the raffle?").id
    f.label(rig.latest().id, "spam", scope="message")
    assert client.receipt() == (last, "REJECTD")
    wait_until(lambda: rig.spool() == {"held": 1})
    assert rig.smsc.got == [sm(texts[1])]
    f.label(stored[0], "ham")
    assert rig.sent(2) == [sm(texts[1]), sm(texts[0])]


def test_deadlines_are_kept_with_no_scheduler(any_rig):
    holding = {"routing": {"band": [0.0, 1.0]}, "review": {"budget": 1.0}}
    rig = any_rig.start(holding | {"costs": {"delayed_ham": 1e-9}})
    client = rig.client()
    client.submit(HAM, validity="000002000000000R")
    lapsing = client.submit(DOUBTFUL, validity="000000010000000R").id
    blocked = client.submit("The gift card is on the kitchen table, love").id
    rig.ahead = 7_200
    assert client.receipt() == (lapsing, "EXPIRED")
    assert rig.smsc.got == []
    rig.ahead = DAY + 60
    assert client.receipt() == (blocked, "REJECTD")
    assert rig.sent(1) == [sm(HAM, validity="000000235900000R")]


@pytest.mark.cluster
def test_a_released_message_is_tried_until_the_smsc_decides(rig):
    client = rig.start().client()
    id, rig.smsc.status = client.submit(DOUBTFUL).id, None
    rig.filter.label(rig.latest().id, "ham")
    wait_until(lambda: rig.smsc.unanswered)
    rig.smsc.status = 0x0B
    rig.smsc.links[-1].respond(rig.smsc.unanswered[0], 0x58, b"")
    assert client.receipt() == (id, "UNDELIV")


def test_an_id_that_is_taken_does_not_confuse_it(rig):
    client = rig.start().client()
    following = int(client.submit(HAM).id) + 1
    rig.filter.process([Message("Lunch?", f"smpp-{following}")])
    assert client.submit(DOUBTFUL).id == str(following)
    assert rig.spool() == {"held": 1}
    rig.filter.label(rig.latest().id, "ham")
    assert rig.sent(2)[1] == sm(DOUBTFUL)


def on_disk(rig):
    return b"".join(file.read_bytes() for file in Path(rig.address).parent.glob("spamloop.db*"))


def test_erasure_reaches_held_texts_and_waiting_receipts(rig):
    client, secret = rig.start().client(kind=TRANSMITTER), "Zebulon"
    held = client.submit(f"{secret} wants a gift card".encode("utf-16-be"), coding=8).id
    sent = client.submit(f"{secret} is home").id
    rig.smsc.deliver(receipt("A00", text=f"{secret} is home"))
    wait_until(lambda: rig.spool() == {"held": 1, "receipt": 1})
    traces = secret.encode(), secret.encode("utf-16-be"), b"447700900123"
    assert all(trace in on_disk(rig) for trace in traces)
    for stored in rig.filter.messages():
        rig.filter.erase(stored.id)
    assert not any(trace in on_disk(rig) for trace in traces)
    receiver = rig.client(kind=RECEIVER)
    wait_until(lambda: not rig.spool())
    assert {receiver.receipt(), receiver.receipt()} == {(held, "DELETED"), (sent, "DELIVRD")}
    assert len(rig.smsc.got) == 1


def test_retention_reaches_the_spool_of_a_stopped_proxy(rig):
    client = rig.start(settings := {"privacy": {"retention_days": 2}}).client()
    ids = {client.ask(SUBMIT, body).id for body in (parts("Zebulon", "")[0], sm(DOUBTFUL))}
    rig.stop()
    rig.ahead = 2 * DAY + 60
    rig.filter.tick()
    assert b"Zebulon" not in on_disk(rig) and DOUBTFUL.encode() not in on_disk(rig)
    client = rig.start(settings).client()
    assert {client.receipt(), client.receipt()} == {(id, "DELETED") for id in ids}


def test_a_copy_of_the_database_has_the_spool(rig, empty_address, tmp_path):
    client = rig.start().client()
    sent, _ = client.submit(HAM).id, client.submit(DOUBTFUL)
    rig.stop()
    target = empty_address if "://" in empty_address else str(tmp_path / "copy.db")
    copy(rig.address, target)
    rig.address = target
    client = rig.start().client()
    rig.filter.label(rig.latest().id, "ham")
    assert rig.sent(2) == [sm(HAM), sm(DOUBTFUL)]
    rig.smsc.deliver(receipt("A00"))
    assert client.receipt() == (sent, "DELIVRD")


def test_query_and_cancel_reach_only_the_accounts_own(any_rig):
    rig = any_rig.start()
    client, other = rig.client(), rig.client("other")
    sent, held = (client.submit(text).id.encode() + b"\0" for text in (HAM, DOUBTFUL))
    for id in (sent, held, b"\0", b"A00\0"):
        assert other.ask(QUERY, id + ADDRESSES).status == 0x67
        assert other.ask(CANCEL, b"\0" + id + ADDRESSES * 2).status == 0x11
    assert client.ask(QUERY, sent + ADDRESSES).body == sent + b"\0\2\0"
    assert client.ask(QUERY, held + ADDRESSES).body == held + b"\0\1\0"
    for id in (sent, held):
        assert client.ask(CANCEL, b"\0" + id + ADDRESSES * 2).status == 0
    assert client.ask(QUERY, held + ADDRESSES).body == held + b"\0\4\0"
    asked = [b"A00\0" + ADDRESSES, b"\0A00\0" + ADDRESSES * 2]
    assert [pdu.body for pdu in rig.smsc.others] == asked
    assert client.receipt()[1] == "DELETED"


def test_incoming_messages_are_relayed_to_their_account(rig):
    rig.start(incoming={"+4477": "acme", "447711": "other"})
    assert rig.smsc.deliver(sm(SPAM)).status == 0x64
    client, other = rig.client(), rig.client("other")
    for receiver, to in ((client, "447700"), (other, "+4477119"), (client, "80000")):
        assert rig.smsc.deliver(sm(SPAM, to=to)).status == 0
        assert receiver.next_delivered() == sm(SPAM, to=to)
    client.status = 0x65
    assert rig.smsc.deliver(sm(HAM)).status == 0x65
    assert rig.filter.messages() == []


def test_incoming_messages_can_be_judged(rig):
    client = rig.start(judge=["incoming"], accounts={"acme": "pw-acme"}).client()
    assert [rig.smsc.deliver(sm(text)).status for text in (SPAM, DOUBTFUL)] == [0x65, 0]
    held = rig.latest().id
    for body in (sm(HAM), *parts("See you ", "at ten"), receipt("from-before")):
        assert rig.smsc.deliver(body).status == 0
    got = {client.next_delivered() for _ in range(4)}
    assert got == {sm(HAM), *parts("See you ", "at ten"), receipt("from-before")}
    rig.filter.label(held, "ham")
    assert client.next_delivered() == sm(DOUBTFUL)


def test_a_stalled_database_means_retry_and_no_duplicate(rig, monkeypatch):
    client = rig.start(lock_timeout=60).client()
    assert client.submit(HAM).status == 0
    monkeypatch.setattr("spamloop.gateways.smpp.relay.PATIENCE", 0.2)
    rig.smsc.status = None
    client.send(SUBMIT, sm("On my way"))
    wait_until(lambda: rig.smsc.unanswered or client.responses.qsize())
    with closing(sqlite3.connect(rig.address, isolation_level=None, timeout=60)) as stall:
        stall.execute("BEGIN IMMEDIATE")
        rig.smsc.links[-1].respond(rig.smsc.unanswered[0], 0, b"B1\0")
        gone = client.response().id
        for body in (sm(HAM), sm(DOUBTFUL), parts("a", "b")[0]):
            client.send(SUBMIT, body)
        client.send(0x15)
        assert [client.response()[:2] for _ in range(4)] == [
            (0x80000015, 0),
            *[(0x80000004, 0x58)] * 3,
        ]
        assert rig.smsc.deliver(receipt("B1")).status == 0x64
    monkeypatch.undo()
    assert rig.smsc.deliver(receipt("B1")).status == 0
    assert client.receipt() == (gone, "DELIVRD")
    wait_until(lambda: not rig.spool())
    assert (rig.smsc.got, len(rig.smsc.unanswered)) == ([sm(HAM)], 1)


@pytest.mark.cluster
def test_it_outlives_a_crash_of_postgres(rig, trained_file):
    with Postgres(fsync=False) as server:
        rig.address = server.new_database()
        copy(trained_file, rig.address)
        client = rig.start().client()
        assert client.submit(DOUBTFUL).status == 0
        held = rig.latest().id
        server.stop()
        assert (client.submit(HAM).status, client.ask(0x15).status) == (0x58, 0)
        server.start()
        wait_until(lambda: client.submit(HAM).status == 0)
        rig.filter.label(held, "ham")
        assert rig.sent(2) == [sm(HAM), sm(DOUBTFUL)]
        rig.stop()


def test_status_and_metrics(rig, capsys, monkeypatch):
    monkeypatch.setattr("spamloop.gateways.smpp.proxy._REPORT_SECONDS", 0.1)
    client = rig.start().client()
    assert [client.submit(text).status for text in (HAM, SPAM, DOUBTFUL)] == [0, 0x45, 0]
    wait_until(lambda: rig.filter.status().smpp.events == {"sent": 1, "spam": 1, "held": 1})
    metrics = Metrics(rig.filter, SystemClock()).exposition().decode()
    for line in ("up 1", "binds 1", 'spool{stage="held"} 1', 'events_total{event="spam"} 1'):
        assert f"spamloop_smpp_{line}" in metrics
    assert main(["status", "--db", rig.address]) == 0
    assert f"127.0.0.1:{rig.port} with 1 client; bound to" in capsys.readouterr().out
    rig.stop()
    assert any("proxy is not running" in problem for problem in rig.filter.status().problems)


@pytest.mark.parametrize(
    ("settings", "flags", "cause"),
    [
        ("", [], "--upstream HOST:PORT"),
        ("", ["--upstream", "smsc"], "must be HOST:PORT"),
        ("", ["--upstream", "127.0.0.1:1"], "[smpp.accounts]"),
        ("accounts.a = ''", ["--upstream", "127.0.0.1:1"], "smpp.accounts.a"),
        ("incoming.44 = 'nobody'", [], "nobody"),
        ("certificate = 'absent.pem'", [], "smpp.certificate"),
    ],
)
def test_bad_settings_are_named(settings, flags, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("config.toml").write_text(f"[smpp]\nsystem_id = 'a'\npassword = 'b'\n{settings}")
    assert main(["smpp", *flags]) == 1
    assert cause in capsys.readouterr().err
    assert not Path("spamloop.db").exists()


def test_the_demo(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["smpp", "--demo"]) == 0
    shown = capsys.readouterr().out
    assert (shown.count("SMSC      gets"), shown.count("DELIVRD")) == (4, 2)
    assert list(tmp_path.iterdir()) == []
