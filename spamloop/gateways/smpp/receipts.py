"""Delivery receipts: reading the SMSC's, putting our id in them, and making our own."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from enum import IntEnum

from spamloop.gateways.smpp.pdu import Command, Sm, Tag

_KIND, _FINAL, _INTERMEDIATE = 0x3C, 0x04, 0x20
_ID = re.compile(r"(?<![^\s\0])id: ?([^\s\0]{1,64})", re.IGNORECASE)
_STAT = re.compile(r"\bstat: ?(\w+)", re.IGNORECASE)


class State(IntEnum):
    """Named as in a receipt's text."""

    ENROUTE = 1
    DELIVRD = 2
    EXPIRED = 3
    DELETED = 4
    UNDELIV = 5
    ACCEPTD = 6
    UNKNOWN = 7
    REJECTD = 8


def is_receipt(sm: Sm) -> bool:
    return sm.esm_class & _KIND in (_FINAL, _INTERMEDIATE)


def id_key(upstream_id: str) -> str:
    """SMSCs write one id with and without leading zeros, and in either case."""
    return upstream_id.lower().lstrip("0")


def receipted_key(receipt: Sm, written_as: str) -> str:
    """The `id_key` of the message that it reports on. `written_as` is `smpp.receipt_ids`."""
    found = _ID.search(_text(receipt)[0])
    in_text = found[1].encode("latin-1", "replace").decode("latin-1") if found else ""
    in_tlv = receipt.value(Tag.RECEIPTED_ID).partition(b"\0")[0][:64].decode("latin-1")
    with suppress(ValueError):
        if written_as == "decimal":
            return id_key(f"{int(in_text or in_tlv):x}")
        if written_as == "hex":
            return id_key(str(int(in_text or in_tlv, 16)))
    return id_key(in_tlv or in_text)


def state_of(receipt: Sm) -> State:
    with suppress(ValueError):
        return State(int.from_bytes(receipt.value(Tag.STATE)))
    found = _STAT.search(_text(receipt)[0])
    return State.__members__.get(found[1].upper() if found else "", State.UNKNOWN)


def with_id(receipt: Sm, id: int) -> Sm:
    text, codec = _text(receipt)
    if _ID.search(text):
        data = _ID.sub(f"id:{id}", text, count=1).encode(codec)
        if receipt.short_message:
            receipt = receipt._replace(short_message=data[:254])
        else:
            receipt = receipt.with_value(Tag.PAYLOAD, data[:65_534])
    return receipt.with_value(Tag.RECEIPTED_ID, b"%d\0" % id)


def wants_failures(sm: Sm) -> bool:
    return sm.registered_delivery & 3 in (1, 2)


def made(id: int, state: State, submitted: float, done: float, about: Sm | None = None) -> Sm:
    """It quotes no text, and has addresses only if it is `about` a message."""
    dates = [datetime.fromtimestamp(at, UTC).strftime("%y%m%d%H%M") for at in (submitted, done)]
    text = (
        f"id:{id} sub:001 dlvrd:{state == State.DELIVRD:03d} submit date:{dates[0]} "
        f"done date:{dates[1]} stat:{state.name} err:000 text:"
    )
    tlvs = (Tag.RECEIPTED_ID, b"%d\0" % id), (Tag.STATE, bytes([state]))
    receipt = Sm(Command.DELIVER_SM, esm_class=_FINAL, short_message=text.encode(), tlvs=tlvs)
    if about:
        return receipt._replace(source=about.destination, destination=about.source)
    return receipt


def _text(receipt: Sm) -> tuple[str, str]:
    """With its codec. Most SMSCs write ASCII, whatever coding they name."""
    data = receipt.short_message or receipt.value(Tag.PAYLOAD)
    codec = "utf-16-be" if data.startswith(b"\0") else "latin-1"
    return data.decode(codec, "replace"), codec
