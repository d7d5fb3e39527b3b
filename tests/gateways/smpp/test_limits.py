import random
import socket
import ssl
import struct
import subprocess
from contextlib import suppress

import pytest

from spamloop.errors import ConfigError
from tests.servers import wait_until
from tests.smpp_peers import (
    ENQUIRE,
    RECEIVER,
    SECONDS,
    SUBMIT,
    TRANSCEIVER,
    UNBIND,
    Smsc,
    framed,
    parts,
    sm,
    tlv,
)

HAM = "See you at six"


@pytest.fixture
def limit(monkeypatch):
    return lambda name, value: monkeypatch.setattr(f"spamloop.gateways.smpp.{name}", value)


def test_nothing_passes_without_the_right_bind(rig, caplog):
    rig.start()
    assert rig.connect().submit(HAM).status == 0x04
    for name, password in (("acme", ""), ("acme", "pw-other"), ("", ""), ("proxy", "upstream")):
        stranger = rig.connect()
        assert stranger.bind(name, password).status == 0x0E
        assert stranger.closed.wait(SECONDS)
    receiver = rig.client(kind=RECEIVER)
    assert receiver.submit(HAM).status == 0x04
    assert receiver.bind("other", "pw-other").status == 0x05
    assert receiver.ask(UNBIND).status == 0 and receiver.closed.wait(SECONDS)
    assert rig.smsc.got == [] and "pw-" not in caplog.text


@pytest.mark.cluster
def test_guesses_are_slowed_and_lock_nobody_out(rig, limit):
    rig.start()
    limit("clients._FREE_TRIES", 1)
    guessers = [rig.connect() for _ in range(30)]
    for guesser in guessers:
        guesser.send(TRANSCEIVER, b"acme\0guess\0\0\x34\0\0\0")
    assert rig.client("other").submit(HAM).status == 0
    statuses = [guesser.response().status for guesser in guessers]
    assert set(statuses) == {0x0D, 0x0E} and statuses.count(0x0E) < 10
    assert rig.client().submit(HAM).status == 0


def test_connections_are_limited(rig, limit):
    limit("clients.MOST_UNBOUND", 3)
    limit("clients.MOST_BINDS", 1)
    rig.start()
    idle = [rig.connect() for _ in range(3)]
    client = rig.client()
    assert idle[0].closed.wait(5) and not idle[2].closed.is_set()
    assert rig.connect().bind("acme", "pw-acme").status == 0x0D
    limit("clients.BIND_SECONDS", 0.05)
    assert rig.connect().closed.wait(5)
    assert client.submit(HAM).status == 0


def test_malformed_pdus_harm_nobody_else(rig, caplog):
    client, draw = rig.start().client("other"), random.Random(22)
    for length in (0, 15, 70_001, 2**32 - 1):
        bad = rig.client()
        bad.write(struct.pack(">IIII", length, SUBMIT, 0, 9))
        assert bad.response()[:3] == (0x80000000, 0x02, 9)
        assert bad.closed.wait(SECONDS)
    bad = rig.client()
    for _ in range(300):
        body = bytearray(draw.choice([sm(HAM), parts("a", "b")[0], b"1\0\0\0\0"]))
        body[draw.randrange(len(body))] = draw.randrange(256)
        bad.send(draw.choice([3, 4, 4, 4, 8, 0x103, 0x77]), body[: draw.choice([9, 99, 99])])
    assert {0, 0x02, 0x03} <= {bad.response().status for _ in range(300)}
    assert client.submit(HAM).status == 0
    assert "request failed" not in caplog.text


@pytest.mark.cluster
def test_a_client_that_never_reads_is_dropped(rig, limit):
    limit("link.ANSWER_SECONDS", 0.5)
    client = rig.start().client("other")
    with socket.socket() as deaf, suppress(ConnectionError):
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        deaf.settimeout(SECONDS)
        deaf.connect(("127.0.0.1", rig.port))
        deaf.sendall(framed(TRANSCEIVER, b"acme\0pw-acme\0\0\x34\0\0\0"))
        while True:
            deaf.sendall(framed(ENQUIRE) * 1_000)
    assert client.ask(ENQUIRE).status == 0
    assert any(pdu.command == ENQUIRE for pdu in rig.smsc.others)


@pytest.mark.cluster
def test_a_silent_smsc_means_retry_and_a_new_bind(rig, limit):
    limit("link.ANSWER_SECONDS", 0.5)
    client, rig.smsc.status = rig.start().client(), None
    assert client.submit(HAM).status == 0x58
    rig.smsc.status = 0
    wait_until(lambda: client.submit(HAM).status == 0)
    assert len(rig.smsc.logins) >= 2


def test_unfinished_parts_and_the_spool_are_limited_for_each_account(rig, limit):
    limit("parts.MOST_UNFINISHED", 3)
    limit("relay.MOST_SPOOLED", 3)
    client, other = rig.start().client(), rig.client("other")
    pairs = [parts("Buy a gift ", "card", reference=n) for n in range(4)]
    assert [client.ask(SUBMIT, first).status for first, _ in pairs] == [0, 0, 0, 0x14]
    assert [client.ask(SUBMIT, pairs[0][0]).status for _ in range(4)] == [0, 0, 0, 0x14]
    assert other.ask(SUBMIT, pairs[3][0]).status == 0
    assert client.ask(SUBMIT, pairs[0][1]).status == 0
    assert [client.submit(text).status for text in ("A gift card", HAM)] == [0x14, 0]
    long = (tlv(0x424, bytes([5, 0, 3, 9, 3, n]) + b"a" * 60_000) for n in (1, 2))
    assert [other.submit("", esm=0x40, tlvs=each).status for each in long] == [0, 0x01]


@pytest.mark.cluster
def test_a_second_proxy_is_refused(rig, limit):
    limit("proxy._REPORT_SECONDS", 0.05)
    limit("proxy._SILENT_SECONDS", 1.0)
    first, second = rig.start(), type(rig)(rig.address)
    with pytest.raises(ConfigError, match="Another `spamloop smpp`"):
        second.start()
    with pytest.raises(ConfigError, match="Cannot listen"):
        second.start(listen=f"127.0.0.1:{first.port}")
    second.close()
    assert first.client().submit(HAM).status == 0


def test_tls_on_both_sides(rig, tmp_path):
    certificate, key = str(tmp_path / "certificate.pem"), str(tmp_path / "key.pem")
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*make.split(), *names], check=True, capture_output=True)
    serving = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    serving.load_cert_chain(certificate, key)
    rig.smsc.stop()
    rig.smsc, trusting = Smsc(tls=serving), ssl.create_default_context(cafile=certificate)
    rig.start(certificate=certificate, key=key, upstream_tls=True)
    assert rig.client(tls=trusting).submit(HAM).status == 0x58
    assert rig.smsc.logins == []
    rig.stop()
    rig.start(certificate=certificate, key=key, upstream_tls=certificate)
    assert rig.client(tls=trusting).submit(HAM).status == 0
    with pytest.raises(ConnectionError):
        rig.client()
