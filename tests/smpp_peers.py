"""An SMPP client and an SMSC for tests, on loopback. They share no code with the proxy."""

import itertools
import queue
import re
import selectors
import socket
import ssl
import struct
import threading
from contextlib import suppress
from typing import NamedTuple

RESPONSE = 0x80000000
RECEIVER, TRANSMITTER, QUERY, SUBMIT, DELIVER, UNBIND, REPLACE, CANCEL, TRANSCEIVER = range(1, 10)
ENQUIRE, MULTI, DATA = 0x15, 0x21, 0x103
SECONDS = 60


class Pdu(NamedTuple):
    command: int
    status: int
    sequence: int
    body: bytes

    @property
    def id(self):
        assert self.status == 0
        return self.body.split(b"\0")[0].decode()


def tlv(tag, value):
    return struct.pack(">HH", tag, len(value)) + value


def sm(text, *, esm=0, coding=0, receipt=1, tlvs=b"", to="447700900123", validity="", by="Shop"):
    text = text.encode() if isinstance(text, str) else text
    start = f"\0\5\0{by}\0\1\1{to}\0".encode() + bytes([esm, 0, 0, 0]) + validity.encode()
    return start + bytes([0, receipt, 0, coding, 0, len(text)]) + text + tlvs


def parts(*texts, reference=7, **options):
    texts = [text.encode() if isinstance(text, str) else text for text in texts]
    headers = (bytes([5, 0, 3, reference, len(texts), n + 1]) for n in range(len(texts)))
    return [sm(h + text, esm=0x40, **options) for h, text in zip(headers, texts, strict=True)]


def receipt(id, stat="DELIVRD", text=""):
    dates = "submit date:2601010000 done date:2601010001"
    return sm(f"id:{id} sub:001 dlvrd:001 {dates} stat:{stat} err:000 text:{text}", esm=4)


def framed(command, body=b"", sequence=1, status=0):
    return struct.pack(">IIII", 16 + len(body), command, status, sequence) + body


class SharedTls(ssl.SSLSocket):
    """OpenSSL lets one thread at a time use a connection, so the reader waits outside it."""

    _turn = threading.Lock()

    def sendall(self, data):
        with self._turn:
            super().sendall(data)

    def recv_into(self, buffer):
        while True:
            with self._turn, suppress(ssl.SSLWantReadError, BlockingIOError):
                self.setblocking(False)
                try:
                    return super().recv_into(buffer)
                finally:
                    self.setblocking(True)
            with selectors.DefaultSelector() as waiting:
                waiting.register(self, selectors.EVENT_READ)
                waiting.select()


def secured(connection, tls, **options):
    tls.sslsocket_class = SharedTls
    return tls.wrap_socket(connection, **options)


class Peer:
    """A connection that a thread reads. `answer` gives (status, body) for a request, or None."""

    def __init__(self, connection, answer):
        self.socket, self._answer, self._numbers = connection, answer, itertools.count(1)
        self.responses, self.closed = queue.Queue(), threading.Event()
        self._sending = threading.Lock()
        connection.settimeout(None)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with suppress(OSError, ValueError), self.socket.makefile("rb") as stream:
            while len(header := stream.read(16)) == 16:
                length, *fields = struct.unpack(">IIII", header)
                pdu = Pdu(*fields, stream.read(length - 16))
                if pdu.command & RESPONSE:
                    self.responses.put(pdu)
                elif answer := self._answer(self, pdu):
                    self.respond(pdu, *answer)
        self.closed.set()
        self.responses.put(None)

    def write(self, data):
        with self._sending:
            self.socket.sendall(data)

    def respond(self, request, status, body):
        self.write(framed(request.command | RESPONSE, body, request.sequence, status))

    def send(self, command, body=b""):
        self.write(framed(command, body, sequence := next(self._numbers)))
        return sequence

    def response(self):
        if not (response := self.responses.get(timeout=SECONDS)):
            raise ConnectionError("closed")
        return response

    def ask(self, command, body=b""):
        self.send(command, body)
        return self.response()

    def close(self):
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close()


class Client(Peer):
    def __init__(self, port, tls=None):
        self.delivered, self.status = queue.Queue(), 0
        connection = socket.create_connection(("127.0.0.1", port), SECONDS)
        if tls:
            connection = secured(connection, tls, server_hostname="127.0.0.1")
        super().__init__(connection, self._take)

    def _take(self, _, pdu):
        if pdu.command == DELIVER:
            self.delivered.put(pdu.body)
        return None if self.status is None else (self.status, b"\0" * (pdu.command == DELIVER))

    def bind(self, name, password, kind=TRANSCEIVER):
        return self.ask(kind, f"{name}\0{password}\0\0\x34\0\0\0".encode())

    def submit(self, text, **options):
        return self.ask(SUBMIT, sm(text, **options))

    def next_delivered(self):
        return self.delivered.get(timeout=SECONDS)

    def receipt(self):
        """The next one's id and state."""
        body = self.next_delivered()
        id, stat = re.search(rb"id:(\w+) .* stat:(\w+)", body).groups()
        assert b"\0\x1e" not in body or tlv(0x1E, id + b"\0") in body
        return id.decode(), stat.decode()


class Smsc:
    """It calls the nth message hex(0xA00 + n), and with `reports` sends its receipt at once."""

    def __init__(self, port=0, tls=None):
        self.got, self.others, self.logins, self.links = [], [], [], []
        self.status, self.reports, self._tls, self.unanswered = 0, False, tls, []
        self.start(port)

    def start(self, port=None):
        self._server = socket.create_server(("127.0.0.1", self.port if port is None else port))
        self.port = self._server.getsockname()[1]
        threading.Thread(target=self._accept, args=[self._server], daemon=True).start()

    def stop(self):
        with suppress(OSError):
            self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()
        for link in self.links:
            link.close()

    def _accept(self, server):
        with suppress(OSError):
            while True:
                connection = server.accept()[0]
                with suppress(OSError):
                    if self._tls:
                        connection = secured(connection, self._tls, server_side=True)
                    self.links.append(Peer(connection, self._take))

    def _take(self, link, pdu):
        if pdu.command == TRANSCEIVER:
            self.logins.append(pdu.body.split(b"\0")[:2])
            return (0, b"smsc\0") if self.logins[-1] == [b"proxy", b"upstream"] else (0x0E, b"")
        if pdu.command not in (SUBMIT, DATA):
            self.others.append(pdu)
            return 0, pdu.body.split(b"\0")[0] + b"\0\0\2\0" if pdu.command == QUERY else b""
        if self.status is None:
            self.unanswered.append(pdu)
            return None
        if self.status:
            return self.status, b""
        id = f"{0xA00 + len(self.got):X}"
        self.got.append(pdu.body)
        if self.reports:  # Ahead of the response, as some do.
            link.send(DELIVER, receipt(id))
        return 0, id.encode() + b"\0"

    def deliver(self, body):
        return self.links[-1].ask(DELIVER, body)
