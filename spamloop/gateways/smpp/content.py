"""What a message says: its header, its place in a long message, and its text in any coding."""

import codecs
import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import gsm0338

from spamloop.gateways.smpp.pdu import CommandStatus, RefusedError, Sm, Tag

_HAS_HEADER = 0x40
_PORTS = (0x04, 0x05)
# The header elements that join parts, with their lengths.
_JOINS = {0x00: 3, 0x08: 4}
_BINARY, _DEFAULT, _UTF16 = "binary", "default", "utf-16-be"
_CODINGS = {1: "latin-1", 2: _BINARY, 3: "latin-1", 4: _BINARY, 5: "shift_jis", 6: "iso8859-5"}
_CODINGS |= {7: "iso8859-8", 8: _UTF16, 10: "iso2022_jp", 13: "euc_jp", 14: "euc_kr"}

_GSM = gsm0338.Codec()
# GSM has no byte over 127, so a client that sends one means Latin-1.
_GSM_TABLE = "".join(_GSM.decode(bytes([b]))[0] or "\x1b" for b in range(128))
_GSM_TABLE += bytes(range(128, 256)).decode("latin-1")
_SHIFTED = {_GSM_TABLE[b]: _GSM.decode(bytes([0x1B, b]), "ignore")[0] for b in range(128)}
_SHIFT = re.compile("\x1b(.?)", re.DOTALL)
_READABLE = re.compile(rb"[ -~]{16,}")


class Place(NamedTuple):
    """Part `number` of `total`, counted from 1."""

    reference: bytes
    total: int
    number: int


class Content(NamedTuple):
    """`data` follows the header. `second` is a payload that came beside a short message."""

    codec: str
    data: bytes
    second: bytes
    place: Place | None
    has_ports: bool

    @property
    def is_binary(self) -> bool:
        return self.codec == _BINARY


def content_of(sm: Sm, alphabet: str) -> Content:
    """`alphabet` is what the SMSC takes coding 0 to mean: gsm, packed or latin-1."""
    payload, elements, start = sm.value(Tag.PAYLOAD), {}, 0
    data, second = (sm.short_message, payload) if sm.short_message else (payload, b"")
    if sm.esm_class & _HAS_HEADER and data:
        start = data[0] + 1
        # With two texts, nothing tells whether the second has a header too.
        if start > len(data) or (second and start < len(data)):
            raise RefusedError(CommandStatus.BAD_ESM_CLASS)
        elements, data, second = _elements(data[1:start]), data[start:] + second, b""
    codec = _codec(sm.coding).replace(_DEFAULT, alphabet)
    if codec == "packed":
        codec, data, second = "gsm", _unpacked(data, -8 * start % 7), _unpacked(second, 0)
    return Content(codec, data, second, _place(sm, elements), any(p in elements for p in _PORTS))


def text_of(parts: Sequence[Content]) -> str:
    """Bytes are joined first, since a cut can fall inside a character."""
    runs = groupby(parts, lambda part: (part.codec, part.has_ports))
    whole = "".join(_decoded(b"".join(p.data for p in run), *kind) for kind, run in runs)
    seconds = [_decoded(part.second, part.codec, part.has_ports) for part in parts if part.second]
    return "\n".join([whole, *seconds])


def _codec(coding: int) -> str:
    """SMPP's own numbers, then the groups of 3GPP TS 23.038."""
    if coding < 0x10:
        return _CODINGS.get(coding, _DEFAULT)
    if coding < 0x80:
        return (_DEFAULT, _BINARY, _UTF16, _DEFAULT)[coding >> 2 & 3]
    if coding >= 0xF0:
        return _BINARY if coding & 4 else _DEFAULT
    return _UTF16 if coding >= 0xE0 else _DEFAULT


def _decoded(data: bytes, codec: str, has_ports: bool) -> str:
    if codec == _BINARY:
        # Some phones show binary data as text, unless a port names an application for it.
        return "" if has_ports else b" ".join(_READABLE.findall(data)).decode()
    if codec != "gsm":
        return data.decode(codec, "replace")
    text = codecs.charmap_decode(data, "strict", _GSM_TABLE)[0]
    return _SHIFT.sub(lambda found: _SHIFTED.get(found[1]) or found[1].strip("\x1b"), text)


def _unpacked(data: bytes, fill_bits: int) -> bytes:
    """
    >>> _unpacked(bytes.fromhex("e8329bfd06"), 0)
    b'hello'
    """
    starts = range(fill_bits, 8 * len(data) - 6, 7)
    septets = bytes(
        int.from_bytes(data[at // 8 : at // 8 + 2], "little") >> at % 8 & 0x7F for at in starts
    )
    # Seven spare bits at the end are padding.
    is_padded = septets[-1:] in (b"\0", b"\r") and (8 * len(data) - fill_bits) % 7 == 0
    return septets[:-1] if is_padded else septets


def _elements(header: bytes) -> dict[int, bytes]:
    """Of those that join parts, the last counts, as on a phone. It is given under 0."""
    elements, at = {}, 0
    while at + 2 <= len(header):
        kind, length = header[at], header[at + 1]
        at += 2 + length
        if _JOINS.get(kind, length) == length:
            elements[0 if kind in _JOINS else kind] = header[at - length : at]
    if at != len(header):
        raise RefusedError(CommandStatus.BAD_ESM_CLASS)
    return elements


def _place(sm: Sm, elements: dict[int, bytes]) -> Place | None:
    if join := elements.get(0):
        place = Place(join[:-2], join[-2], join[-1])
    elif sm.tlvs:
        total, number = (int.from_bytes(sm.value(t)) for t in (Tag.SAR_TOTAL, Tag.SAR_NUMBER))
        place = Place(sm.value(Tag.SAR_REFERENCE), total, number)
    else:
        return None
    return place if 1 <= place.number <= place.total and 1 < place.total < 256 else None
