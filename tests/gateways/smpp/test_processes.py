"""The command as a process: killed, and between Kannel or smpplib and npm's smpp."""

import json
import queue
import random
import socket
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

import pytest
import smpplib.client
import smpplib.gsm

from benchmarks.serving import proxying, running, serving
from spamloop import Filter
from tests.servers import free_port, wait_until
from tests.smpp_peers import SECONDS, SUBMIT, Client, Smsc, parts, sm

pytestmark = pytest.mark.cluster

VENV = Path(__file__).parents[3] / ".venv"
browser = build_opener(ProxyHandler({}))

KANNEL = """
group = core
admin-port = {admin}
admin-interface = 127.0.0.1
admin-password = unused
smsbox-port = {box}
smsbox-interface = 127.0.0.1

group = smsc
smsc = smpp
smsc-id = spamloop
host = 127.0.0.1
port = {proxy}
transceiver-mode = true
smsc-username = acme
smsc-password = pw-acme
system-type = ""

group = smsbox
bearerbox-host = 127.0.0.1
sendsms-port = {sendsms}
sendsms-interface = 127.0.0.1

group = sendsms-user
username = app
password = app
max-messages = 5
concatenation = true
"""


def settings(folder, address, upstream):
    """Rules block "prize" and hold "gift card", and nothing else is held."""
    with Filter.open(address) as f:
        f.add_rule("block", contains="prize")
        f.add_rule("hold", contains="gift card")
    (file := folder / "config.toml").write_text(
        f"[review]\nmax_held = 0\nallowance = 0\n[smpp]\nupstream = '127.0.0.1:{upstream}'\n"
        "system_id = 'proxy'\npassword = 'upstream'\n[smpp.accounts]\nacme = 'pw-acme'\n"
    )
    return file


@pytest.fixture
def npm_smsc():
    script = Path(__file__).with_name("smsc.js")
    command = ["node", str(script), str(VENV / "smsc/node_modules/smpp")]
    with running(command, ready=r"Port (\d+)") as smsc:
        smsc.got = lambda times: [json.loads(one) for one in smsc.wait_for(r"\{.*\}", times)]
        yield smsc


@contextmanager
def tapped(port):
    """A port that leads to `port`, and all that was sent through it."""
    sent = bytearray()

    def pump(source, sink, record):
        with suppress(OSError), source:
            while data := source.recv(65_536):
                record += data
                sink.sendall(data)

    def accept():
        near, far = tap.accept()[0], socket.create_connection(("127.0.0.1", port))
        threading.Thread(target=pump, args=[far, near, bytearray()], daemon=True).start()
        pump(near, far, sent)

    with socket.create_server(("127.0.0.1", 0)) as tap:
        threading.Thread(target=accept, daemon=True).start()
        yield tap.getsockname()[1], sent


@contextmanager
def kannel(folder, proxy):
    """Yields `send(text, name)`, and a queue of the (name, kind) of each delivery report."""
    reports = queue.Queue()

    class Application(BaseHTTPRequestHandler):
        def do_GET(self):
            reports.put(tuple(self.path.split("/")[1:]))
            self.send_response(200)
            self.end_headers()

    ports = {name: free_port() for name in ("admin", "box", "sendsms")}
    (file := folder / "kannel.conf").write_text(KANNEL.format(proxy=proxy, **ports))

    def send(text, name):
        fields = {"username": "app", "password": "app", "from": "Shop", "to": "447700900123"}
        report_to = f"http://127.0.0.1:{application.server_port}/{name}/%d"
        query = urlencode(fields | {"text": text, "dlr-mask": 19, "dlr-url": report_to})
        browser.open(f"http://127.0.0.1:{ports['sendsms']}/cgi-bin/sendsms?{query}").close()

    with ExitStack() as stack:
        application = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Application))
        threading.Thread(target=application.serve_forever, daemon=True).start()
        stack.callback(application.shutdown)
        for box, ready in (("bearerbox", "Start-up done"), ("smsbox", "Connected to bearerbox")):
            command = [str(VENV / "kannel/usr/sbin" / box), str(file)]
            stack.callback(stack.enter_context(running(command, ready=ready)).process.kill)
        yield send, reports


def test_kannel_sends_three_parts_and_a_reviewer_releases_them(tmp_path, address, npm_smsc):
    config = settings(tmp_path, address, npm_smsc.url)
    # Neither part has the whole of "gift card".
    doubtful = "Hello £ @ home. ".ljust(148, ".") + "gift card" + " and so on" * 20
    with (
        serving(address, "--config", config) as service,
        proxying(address, config) as proxy,
        tapped(int(proxy.url)) as (port, sent),
        kannel(tmp_path, port) as (send, reports),
    ):
        proxy.wait_for("acme has bound")
        send(doubtful, "doubtful")
        status_url = f"{service.url}/v1/status"
        wait_until(lambda: json.load(browser.open(status_url))["smpp"]["spool"]["held"] == 3)
        assert "body" not in npm_smsc.log
        with Filter.open(address) as f:
            (item,) = f.queue()
        assert (item.text, item.account) == (doubtful, "acme")
        label = json.dumps({"id": item.id, "label": "ham"}).encode()
        browser.open(
            Request(f"{service.url}/v1/labels", label, {"Content-Type": "application/json"})
        )
        got = npm_smsc.got(3)
        assert "".join(part["text"] for part in got) == doubtful
        for part in got:
            body = bytes.fromhex(part["body"])
            at = sent.index(body)
            assert int.from_bytes(sent[at - 16 : at - 12]) == 16 + len(body)
        assert reports.get(timeout=SECONDS) == ("doubtful", "1")

        send("You won a prize", "spam")
        assert reports.get(timeout=SECONDS) == ("spam", "16")
        for name in ("labelled", "erased"):
            send(f"A gift card, {name} " + "later " * len(name), name)
            with Filter.open(address) as f:
                (held,) = wait_until(lambda name=name, f=f: f.messages(search=name))
                wait_until(lambda f=f: f.status().smpp.spool["held"])
                f.erase(held.id) if name == "erased" else f.label(held.id, "spam", scope="message")
            assert reports.get(timeout=SECONDS) == (name, "2")
        assert len(npm_smsc.got(3)) == 3
        assert b"spamloop_smpp_up 1" in browser.open(f"{service.url}/metrics").read()
        assert "gift" not in proxy.log


def test_smpplib_sends_and_receives(tmp_path, address, npm_smsc):
    lenient = {"allow_unknown_opt_params": True}
    ids, delivered, text = [], [], "Увидимся в шесть у вокзала. " * 4 + "Да?"
    with (
        proxying(address, settings(tmp_path, address, npm_smsc.url)) as proxy,
        smpplib.client.Client("127.0.0.1", int(proxy.url), SECONDS, **lenient) as client,
    ):
        client.set_message_sent_handler(lambda pdu: ids.append(pdu.message_id))
        client.set_message_received_handler(lambda pdu: delivered.append(pdu))
        client.connect()
        client.bind_transceiver(system_id="acme", password="pw-acme")
        pieces, coding, esm_class = smpplib.gsm.make_parts(text)
        options = {"data_coding": coding, "esm_class": esm_class, "registered_delivery": True}
        for piece in pieces:
            client.send_message(destination_addr="447700900123", short_message=piece, **options)
        while len(delivered) < 3:
            client.read_once()
        assert [pdu.receipted_message_id for pdu in delivered if pdu.esm_class] == ids
        (reply,) = (pdu.short_message for pdu in delivered if not pdu.esm_class)
        assert reply.decode("utf-16-be") == "Yes 😀"
        assert "".join(part["text"] for part in npm_smsc.got(2)) == text
        with pytest.raises(smpplib.exceptions.PDUError, match="69"):
            client.send_message(destination_addr="447700900123", short_message=b"A prize")
            client.read_once()
        client.unbind()
        proxy.process.terminate()
        assert proxy.process.wait(SECONDS) == 0


def test_kills_lose_nothing_that_was_acknowledged(tmp_path, address, long_run):
    smsc, draw, port, kills = Smsc(), random.Random(22), free_port(), 25 if long_run else 4
    smsc.reports, config = True, settings(tmp_path, address, smsc.port)
    acknowledged, unsent, receipts, done = {}, [], set(), threading.Event()

    def review():
        with Filter.open(address) as f:
            while not done.wait(0.05):
                if held := f.messages("review", limit=20):
                    f.label_many({one.id: "ham" for one in held}, scope="message")

    def bodies():
        for n in range(10**6):
            to = {"to": f"4477{n:08}"}
            yield sm("See you at six", **to)
            yield sm("Buy a gift card", **to)
            yield from parts("Buy a gift ", "card for Sam", **to)
            yield from parts("See you ", "at six", **to)

    def talk(client, more):
        """With a window of six. What gets no status 0 is sent again, as a gateway would."""
        with suppress(OSError):
            while unsent or more:
                unsent.extend(islice(more or (), 6 - len(unsent)))
                asked = {client.send(SUBMIT, body): body for body in unsent}
                for _ in range(len(asked)):
                    if not (response := client.response()).status:
                        unsent.remove(body := asked[response.sequence])
                        acknowledged[body] = response.id

    def collect(client):
        while not client.delivered.empty():
            receipts.add(client.receipt())
        return {(id, "DELIVRD") for id in acknowledged.values()} <= receipts

    (reviewer := threading.Thread(target=review)).start()
    try:
        more = bodies()
        for _ in range(kills):
            with proxying(address, config, port) as proxy:
                (client := Client(port)).bind("acme", "pw-acme")
                (talking := threading.Thread(target=talk, args=[client, more])).start()
                enough = len(acknowledged) + 40
                wait_until(lambda enough=enough: len(acknowledged) > enough, pause=0.001)
                time.sleep(draw.uniform(0, 0.05))
                proxy.process.kill()
                talking.join()
                collect(client)
        config.write_text(config.read_text().replace("[smpp]", "[smpp]\nparts_seconds = 2"))
        with proxying(address, config, port):
            (client := Client(port)).bind("acme", "pw-acme")
            talk(client, None)
            wait_until(lambda: acknowledged.keys() <= set(smsc.got))
            wait_until(lambda: collect(client))
    finally:
        done.set()
        reviewer.join()
        smsc.stop()
    assert len(set(acknowledged.values())) == len(acknowledged)
    # The client's window and the proxy's.
    assert (Counter(smsc.got) - Counter(set(smsc.got))).total() <= kills * (6 + 10)
