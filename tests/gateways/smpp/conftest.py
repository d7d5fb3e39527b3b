import asyncio
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from spamloop import Filter
from spamloop.gateways.smpp.proxy import Proxy
from spamloop.gateways.smpp.store import PATIENCE
from tests.servers import wait_until
from tests.smpp_peers import SECONDS, TRANSCEIVER, Client, Smsc

PASSWORDS = {"acme": "pw-acme", "other": "pw-other"}


class Rig:
    """A proxy in a thread. Rules block "prize" and hold "gift card", and nothing else is held."""

    def __init__(self, address):
        self.address, self.smsc, self.ahead = address, Smsc(), 0.0
        self._clients, self._running, self.filter = [], None, None

    def now(self):
        return time.time() + self.ahead

    def settings(self, smpp):
        login = {"system_id": "proxy", "password": "upstream", "accounts": PASSWORDS}
        ends = {"listen": "127.0.0.1:0", "upstream": f"127.0.0.1:{self.smsc.port}"}
        return {"smpp": ends | login | smpp, "review": {"max_held": 0, "allowance": 0}}

    def start(self, others=None, lock_timeout=PATIENCE, **smpp):
        settings = self.settings(smpp) | (others or {})
        # The reviewer's, with connections of its own as in another process.
        self.filter = Filter.open(self.address, settings, clock=self)
        self.filter.add_rule("block", contains="prize")
        self.filter.add_rule("hold", contains="gift card")
        self._stop, listening = threading.Event(), threading.Event()

        async def run():
            with Filter.open(self.address, settings, clock=self, lock_timeout=lock_timeout) as own:
                proxy = Proxy(own, self)
                async with proxy.running():
                    self.port = proxy.address.port
                    listening.set()
                    await asyncio.to_thread(self._stop.wait)

        running = ThreadPoolExecutor(1).submit(asyncio.run, run())
        wait_until(lambda: listening.is_set() or running.done(), 300, pause=0.01)
        if running.done():
            running.result()
        self._running = running
        return self

    def stop(self):
        if running := self._running:
            self._running = None
            self._stop.set()
            running.result(SECONDS)
        if self.filter:
            self.filter.close()

    def connect(self, tls=None):
        self._clients.append(Client(self.port, tls))
        return self._clients[-1]

    def client(self, name="acme", kind=TRANSCEIVER, tls=None):
        client = self.connect(tls)
        assert client.bind(name, PASSWORDS[name], kind).status == 0
        return client

    def latest(self):
        return self.filter.messages(limit=1)[0]

    def spool(self):
        return {stage: count for stage, count in self.filter.status().smpp.spool.items() if count}

    def sent(self, count):
        """What the SMSC has, once that is so many and the spool has nothing more for it."""
        wait_until(lambda: len(self.smsc.got) >= count and "ready" not in self.spool())
        return self.smsc.got

    def close(self):
        for client in self._clients:
            client.close()
        self.stop()
        self.smsc.stop()


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr("spamloop.gateways.smpp.proxy._POLL_SECONDS", 0.05)


@pytest.fixture
def rig(tmp_path, trained_file):
    made = Rig(str(shutil.copy(trained_file, tmp_path / "spamloop.db")))
    yield made
    made.close()


@pytest.fixture
def any_rig(address):
    """On both kinds of database."""
    made = Rig(address)
    yield made
    made.close()
