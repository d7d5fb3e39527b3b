"""The layouts of SMPP 3.4 that the proxy reads. What is parsed encodes to the same bytes."""

import re
import struct
from enum import IntEnum
from typing import NamedTuple, Self

# Length, command, status and sequence.
HEADER = struct.Struct(">IIII")
# Room for a message_payload of 64 kB.
LONGEST = 70_000
RESPONSE = 0x8000_0000
VERSION = 0x34


class Command(IntEnum):
    BIND_RECEIVER = 0x01
    BIND_TRANSMITTER = 0x02
    QUERY_SM = 0x03
    SUBMIT_SM = 0x04
    DELIVER_SM = 0x05
    UNBIND = 0x06
    CANCEL_SM = 0x08
    BIND_TRANSCEIVER = 0x09
    OUTBIND = 0x0B
    ENQUIRE_LINK = 0x15
    ALERT_NOTIFICATION = 0x102
    DATA_SM = 0x103
    GENERIC_NACK = RESPONSE


class CommandStatus(IntEnum):
    OK = 0x00
    BAD_MESSAGE_LENGTH = 0x01
    BAD_COMMAND_LENGTH = 0x02
    BAD_COMMAND = 0x03
    WRONG_BIND = 0x04
    ALREADY_BOUND = 0x05
    SYSTEM_ERROR = 0x08
    BIND_FAILED = 0x0D
    BAD_PASSWORD = 0x0E
    CANCEL_FAILED = 0x11
    QUEUE_FULL = 0x14
    BAD_ESM_CLASS = 0x43
    SUBMIT_FAILED = 0x45
    THROTTLED = 0x58
    RECEIVER_BUSY = 0x64
    RECEIVER_REFUSES = 0x65
    QUERY_FAILED = 0x67
    BAD_TLVS = 0xC0
    UNKNOWN_ERROR = 0xFF


class Tag(IntEnum):
    RECEIPTED_ID = 0x001E
    SAR_REFERENCE = 0x020C
    SAR_TOTAL = 0x020E
    SAR_NUMBER = 0x020F
    INTERFACE_VERSION = 0x0210
    PAYLOAD = 0x0424
    STATE = 0x0427


BINDS = (Command.BIND_RECEIVER, Command.BIND_TRANSMITTER, Command.BIND_TRANSCEIVER)
# The sender should try again later.
PASSING = (
    CommandStatus.SYSTEM_ERROR,
    CommandStatus.QUEUE_FULL,
    CommandStatus.THROTTLED,
    CommandStatus.RECEIVER_BUSY,
)

_TLV = struct.Struct(">HH")
_KNOWN_TAGS = frozenset(Tag)
_STRING, _ADDRESS = rb"([^\0]{0,64})\0", rb"(..[^\0]{0,64})\0"
_BIND = re.compile(_STRING * 3 + rb"(.)" + _ADDRESS, re.DOTALL)
_START = _STRING + _ADDRESS * 2
_SUBMIT_SM = re.compile(_START + rb"(...)" + _STRING * 2 + rb"(.....)", re.DOTALL)
_DATA_SM = re.compile(_START + rb"(...)", re.DOTALL)
_CANCEL_SM, _QUERY_SM = re.compile(_STRING * 2), re.compile(rb"()" + _STRING)


class RefusedError(Exception):
    """A request is to be answered with this status."""

    def __init__(self, status: int) -> None:
        self.status = status


class Pdu(NamedTuple):
    command: int
    body: bytes = b""
    status: int = CommandStatus.OK
    sequence: int = 0

    def encode(self) -> bytes:
        length = HEADER.size + len(self.body)
        return HEADER.pack(length, self.command, self.status, self.sequence) + self.body

    @classmethod
    def decode(cls, whole: bytes) -> Self:
        _, command, status, sequence = HEADER.unpack_from(whole)
        return cls(command, whole[HEADER.size :], status, sequence)

    def response(self, body: bytes = b"", status: int = CommandStatus.OK) -> "Pdu":
        return Pdu(self.command | RESPONSE, body, status, self.sequence)

    def nack(self, status: int) -> "Pdu":
        return Pdu(Command.GENERIC_NACK, b"", status, self.sequence)

    @property
    def message_id(self) -> str:
        """Of a response."""
        return self.body.partition(b"\0")[0][:64].decode("latin-1")


class Bind(NamedTuple):
    system_id: bytes
    password: bytes
    system_type: bytes = b""
    version: int = VERSION

    @classmethod
    def parse(cls, body: bytes) -> Self:
        found = _match(_BIND, body)
        return cls(found[1], found[2], found[3], found[4][0])

    def encode(self) -> bytes:
        return b"%b\0%b\0%b\0%c\0\0\0" % self


class Sm(NamedTuple):
    """A submit_sm, deliver_sm or data_sm. An address starts with its type and plan."""

    command: int
    service_type: bytes = b""
    source: bytes = b"\0\0"
    destination: bytes = b"\0\0"
    esm_class: int = 0
    protocol: int = 0
    priority: int = 0
    schedule: bytes = b""
    validity: bytes = b""
    registered_delivery: int = 0
    replace: int = 0
    coding: int = 0
    canned: int = 0
    short_message: bytes = b""
    tlvs: tuple[tuple[int, bytes], ...] = ()

    @classmethod
    def parse(cls, pdu: Pdu) -> Self:
        body = pdu.body
        if pdu.command == Command.DATA_SM:
            found = _match(_DATA_SM, body)
            esm_class, registered, coding = found[4]
            start = cls(pdu.command, found[1], found[2], found[3], esm_class, coding=coding)
            return start._replace(registered_delivery=registered, tlvs=_tlvs(body, found.end()))
        found = _match(_SUBMIT_SM, body)
        service, source, destination, (esm_class, protocol, priority), *rest = found.groups()
        schedule, validity, (registered, replace, coding, canned, length) = rest
        if (end := found.end() + length) > len(body):
            raise RefusedError(CommandStatus.BAD_MESSAGE_LENGTH)
        return cls(
            *(pdu.command, service, source, destination, esm_class, protocol, priority),
            *(schedule, validity, registered, replace, coding, canned),
            *(body[found.end() : end], _tlvs(body, end)),
        )

    def pdu(self) -> Pdu:
        body = b"%b\0%b\0%b\0%c" % self[1:5]
        if self.command == Command.DATA_SM:
            body += bytes([self.registered_delivery, self.coding])
        else:
            body += b"%c%c%b\0%b\0%c%c%c%c" % self[5:13]
            body += bytes([len(self.short_message)]) + self.short_message
        return Pdu(self.command, body + b"".join(tlv(*each) for each in self.tlvs))

    def value(self, tag: Tag) -> bytes:
        for own, value in self.tlvs:
            if own == tag:
                return value
        return b""

    def with_value(self, tag: Tag, value: bytes) -> Self:
        if all(own != tag for own, _ in self.tlvs):
            return self._replace(tlvs=(*self.tlvs, (tag, value)))
        return self._replace(tlvs=tuple((t, value if t == tag else v) for t, v in self.tlvs))


def tlv(tag: int, value: bytes) -> bytes:
    return _TLV.pack(tag, len(value)) + value


def address_text(address: bytes) -> str:
    return address[2:].decode("latin-1")


def around_id(request: Pdu) -> tuple[bytes, bytes, bytes]:
    """The body of a query_sm or cancel_sm: before its message id, the id, and after it."""
    found = _match(_CANCEL_SM if request.command == Command.CANCEL_SM else _QUERY_SM, request.body)
    return request.body[: found.start(2)], found[2], request.body[found.end(2) :]


def _match(layout: re.Pattern[bytes], body: bytes) -> re.Match[bytes]:
    if not (found := layout.match(body)):
        raise RefusedError(CommandStatus.BAD_COMMAND_LENGTH)
    return found


def _tlvs(body: bytes, at: int) -> tuple[tuple[int, bytes], ...]:
    found, seen = [], set()
    while at + _TLV.size <= len(body):
        tag, length = _TLV.unpack_from(body, at)
        # Of two payloads, the SMSC might send the one that was not judged.
        if tag in seen and tag in _KNOWN_TAGS:
            raise RefusedError(CommandStatus.BAD_TLVS)
        seen.add(tag)
        at += _TLV.size + length
        found.append((tag, body[at - length : at]))
    if at != len(body):
        raise RefusedError(CommandStatus.BAD_TLVS)
    return tuple(found)
