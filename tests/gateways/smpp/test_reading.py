import random
import struct
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from smpplib import gsm, smpp

from spamloop.gateways.smpp import receipts, validity
from spamloop.gateways.smpp.content import content_of, text_of
from spamloop.gateways.smpp.pdu import Bind, Pdu, RefusedError, Sm, around_id
from tests.smpp_peers import CANCEL, DATA, DELIVER, QUERY, SUBMIT, parts, receipt, sm, tlv

SAR = tlv(0x20C, b"\1\2") + tlv(0x20E, b"\3") + tlv(0x20F, b"\2")


def parsed(body, command=SUBMIT):
    return Sm.parse(Pdu(command, body))


def text(*bodies, alphabet="gsm"):
    return text_of([content_of(parsed(body), alphabet) for body in bodies])


@pytest.mark.parametrize(
    ("codings", "data", "expected"),
    [
        ([0, 0x10, 0xC8, 0xD0, 0xF1], b"\0\1\2\x11\x1b\x65\x1b\x28 a\xe9", "@£$_€{ aé"),
        ([1, 3], b"@_$\xa3", "@_$£"),
        ([6], b"\xb4\xd0", "Да"),
        ([8, 0x18, 0xE0], b"\x04\x14\xd8\x3d\xde\x00", "Д😀"),
        ([10], b"\x1b$B$3\x1b(B", "こ"),
        ([14], b"\xc7\xd1", "한"),
        ([2, 4, 0x14, 0xF5], b"\x01\x02win a big prize today\xff\x80abc", "win a big prize today"),
    ],
)
def test_codings(codings, data, expected):
    assert {text(sm(data, coding=coding)) for coding in codings} == {expected}


def test_coding_0_as_the_smsc_means_it():
    assert text(sm(b"a@b"), alphabet="latin-1") == "a@b"
    assert text(sm(bytes.fromhex("e8329bfd4697d9ec37")), alphabet="packed") == "hellohello"
    # One fill bit follows a header of six bytes.
    assert text(*parts(bytes.fromhex("d06536fb0d"), b"\xc2"), alphabet="packed") == "helloa"


def test_a_cut_inside_a_character_is_mended():
    assert text(*parts(b"5\x1b", b"\x65")) == "5€"
    assert text(*parts(b"\0a\xd8\x3d", b"\xde\x00", coding=8)) == "a😀"
    assert text(parts("a", "b")[0], parts("a", b"\0b", coding=8)[1]) == "ab"


def test_both_texts_of_one_pdu_are_read():
    assert text(sm("hi", tlvs=tlv(0x424, b"prize"))) == "hi\nprize"
    assert text(sm(b"\5\0\3\1\1\1", esm=0x40, tlvs=tlv(0x424, b"prize"))) == "prize"
    assert text(sm("", esm=0x40, tlvs=tlv(0x424, b"\5\0\3\1\1\1prize"))) == "prize"


@pytest.mark.parametrize(
    ("body", "place"),
    [
        (sm(b"\5\0\3\7\3\2x", esm=0x40), (b"\7", 3, 2)),
        (sm(b"\x09\x24\1\1\x08\4\1\2\3\2x", esm=0x40), (b"\1\2", 3, 2)),
        (sm("x", tlvs=SAR), (b"\1\2", 3, 2)),
        (sm(b"\5\0\3\7\3\4x", esm=0x40), None),
        (sm(b"\5\0\3\7\3\0x", esm=0x40), None),
    ],
)
def test_places(body, place):
    found = content_of(parsed(body), "gsm")
    assert (found.place, found.data) == (place, b"x")


@pytest.mark.parametrize(
    "body",
    [
        sm("hello")[:-1],
        sm("hello")[:9],
        sm("hello") + b"\0",
        sm("", tlvs=tlv(0x424, b"hi") + tlv(0x424, b"prize")),
        sm(b"\x30win a prize", esm=0x40),
        sm(b"\3\0\3\7prize", esm=0x40),
    ],
)
def test_what_two_readers_might_read_differently_is_refused(body):
    with pytest.raises(RefusedError):
        text(body)


def test_what_smpplib_writes_is_read():
    class Numbers:
        sequence = next_sequence = staticmethod(lambda: 1)

    for original in ("Pay £5 to a@b.example, " * 12, "Привет 😀 " * 20):
        pieces, coding, esm_class = gsm.make_parts(original)
        options = {"data_coding": coding, "esm_class": esm_class, "client": Numbers}
        made = [smpp.make_pdu("submit_sm", short_message=one, **options) for one in pieces]
        assert text(*(one.generate()[16:] for one in made)) == original


def test_receipts_of_different_smscs():
    def key(body, written_as="same"):
        return receipts.receipted_key(parsed(body, DELIVER), written_as)

    assert key(receipt("00AB12")) == "ab12"
    assert key(receipt("255") + tlv(0x1E, b"FF\0")) == key(receipt("255"), "decimal") == "ff"
    assert key(receipt("ff"), "hex") == "255"
    assert key(sm("id:77 stat:DELIVRD".encode("utf-16-be"), esm=4, coding=8)) == "77"
    theirs = parsed(receipt("AB", text="id:AB") + tlv(0x1400, b"v") + tlv(0x1E, b"AB\0"), DELIVER)
    ours = receipt("12345", text="id:AB") + tlv(0x1400, b"v") + tlv(0x1E, b"12345\0")
    assert receipts.with_id(theirs, 12345).pdu().body == ours


def test_validity():
    def lapses(written):
        return validity.lapses_at(parsed(sm("x", validity=written)), 100.0)

    assert lapses("000001020304000R") == 100 + 86_400 + 7_384
    assert lapses("260301120000008+") == datetime(2026, 3, 1, 10, tzinfo=UTC).timestamp()
    assert [lapses(each) for each in ("", "261301120000008+", "soon")] == [None] * 3


def mutated(draw, body):
    body = bytearray(body)
    for _ in range(draw.randint(1, 4)):
        at, kind = draw.randrange(len(body) + 1), draw.randrange(4)
        if kind == 0:
            body[at : at + 1] = [draw.choice([0, 1, 0x1B, 0x40, 0xFF, draw.randrange(256)])]
        elif kind == 1:
            del body[at : at + draw.choice([1, 2, 500])]
        elif kind == 2:
            body[at:at] = draw.randbytes(draw.randint(1, 6))
        else:
            body += tlv(draw.choice([0x1E, 0x20C, 0x20E, 0x20F, 0x424, 0x427]), body[at : at + 3])
    return bytes(body)


def test_fuzzed_pdus_are_refused_or_encode_to_the_same_bytes(long_run):
    draw, read = random.Random(22), 0
    data_sm = b"\0\1\x01123\0\1\x01456\0\x40\1\x08" + tlv(0x424, b"\5\0\3\1\2\1\0a")
    seeds = [(DATA, data_sm), (DELIVER, receipt("A1") + tlv(0x427, b"\2"))]
    seeds += [(SUBMIT, sm("hi", tlvs=SAR, validity="000001020304000R"))]
    seeds += [(SUBMIT, parts("ab\x1b", "c", coding=coding)[0]) for coding in range(0, 256, 5)]
    for _ in range(rounds := 500_000 if long_run else 8_000):
        command, body = draw.choice(draw.choice([seeds[:3], seeds]))
        pdu = Pdu(command, mutated(draw, body))
        for parse in (Bind.parse, *(lambda b, c=c: around_id(Pdu(c, b)) for c in (QUERY, CANCEL))):
            with suppress(RefusedError):
                parse(pdu.body)
        with suppress(RefusedError):
            found = Sm.parse(pdu)
            assert found.pdu() == pdu
            assert struct.unpack_from(">I", pdu.encode()) == (16 + len(pdu.body),)
            validity.lapses_at(validity.after_waiting(found, 3_600), 0)
            receipts.receipted_key(found, draw.choice(["same", "hex", "decimal"])).encode()
            receipts.state_of(found)
            assert receipts.receipted_key(Sm.parse(receipts.with_id(found, 5).pdu()), "same") == "5"
            text_of([content_of(found, draw.choice(["gsm", "packed", "latin-1"]))] * 2)
            read += 1
    assert rounds / 20 < read < rounds * 0.9
