"""Oversized and malformed requests, and overload."""

import json
import socket

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from spamloop.web import admission

PRIVATE = "my private words"
MALFORMED = [
    (b"", 422, "text: Field required"),
    (f'{{"text": "{PRIVATE}'.encode(), 400, "not valid JSON"),
    (b'{"text": "\xff"}', 400, "UTF-8"),
    (b"[" * 100_000, 400, "nested"),
    (b'{"text": "a", "id": ' + b"9" * 5000 + b"}", 400, "number too long"),
    (b'{"text": "a", "sent_at": NaN}', 422, "sent_at"),
    (PRIVATE, 422, "body: Input should be"),
    ({PRIVATE: PRIVATE}, 422, "text: Field required"),
    ({"text": [PRIVATE]}, 422, "text: Input should be a valid string"),
    ({"text": PRIVATE * 10_000}, 422, "at most 100000 characters"),
    ({"text": "a", "id": PRIVATE * 20}, 422, "at most 256 characters"),
    ([{"text": PRIVATE}, {"text": None}], 422, "body.1.text"),
    ([{"text": "a"}] * 10_001, 413, "limit is 10,000"),
    (b" " * (admission.MAX_BODY_BYTES + 1), 413, "too large"),
]


def raw_answer(site, request):
    with socket.create_connection(("127.0.0.1", site.port), timeout=30) as connection:
        connection.sendall(request)
        return connection.makefile("rb").readline()


def test_a_bad_request_is_told_its_cause_and_its_text_is_not_repeated(site, caplog):
    for body, status, cause in MALFORMED:
        content = body if isinstance(body, bytes) else json.dumps(body)
        answer = site.http.post("/v1/messages", content=content)
        assert (answer.status_code, cause in answer.json()["detail"]) == (status, True), answer.text
        assert PRIVATE not in answer.text
    for answer in (
        site.http.post("/v1/labels", json={"id": "a", "label": PRIVATE}),
        site.http.get("/v1/queue", params={"limit": PRIVATE}),
    ):
        assert (answer.status_code, PRIVATE in answer.text) == (422, False)
    page = site.http.get("/queue", params={"order": PRIVATE})
    assert "The order in the address" in page.text and PRIVATE not in page.text
    assert site.filter.status().messages == 0
    assert PRIVATE not in caplog.text


def test_a_large_body_is_refused_before_it_is_sent(site):
    head = b"POST /v1/messages HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999999\r\n\r\n"
    assert b" 413 " in raw_answer(site, head)


def test_a_body_of_unknown_length_is_cut_off(site):
    chunks = (b" " * (1 << 20) for _ in range(9))
    assert site.http.post("/v1/messages", content=chunks).status_code == 413


def test_a_body_that_never_comes_and_endless_headers_are_refused(site, monkeypatch):
    monkeypatch.setattr(admission, "BODY_SECONDS", 0.05)
    head = b"POST /v1/messages HTTP/1.1\r\nHost: localhost\r\n"
    assert b" 408 " in raw_answer(site, head + b"Content-Length: 9\r\n\r\n{")
    assert b" 400 " in raw_answer(site, (head + b"X-Long: ").ljust((512 << 10) + 1, b"a"))


def test_an_offer_of_http2_does_not_lose_the_body(site):
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}
    for id in "ab":
        answer = site.http.post("/v1/messages", json={"text": "hello", "id": id}, headers=offer)
        assert answer.json()["id"] == id


def test_overload_gives_503_and_passes(site, monkeypatch):
    for limit in ("MAX_HELD_BYTES", "MAX_REQUESTS"):
        with monkeypatch.context() as patch:
            patch.setattr(admission, limit, 0)
            refused = site.http.post("/v1/messages", json={"text": "hello"})
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "2")
    monkeypatch.setattr(admission, "MAX_HELD_BYTES", 20)
    for _ in range(3):
        assert site.http.post("/v1/messages", json={"text": "hello"}).status_code == 200
    assert site.filter.status().messages == 3


VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters())
FIELDS = st.sampled_from(["text", "id", "sender", "sent_at", "label", "version", "back", "spam"])
OBJECTS = st.dictionaries(FIELDS, VALUES | st.lists(VALUES, max_size=1))
ROUTES = ["messages", "score", "labels", "labels/undo", "models/rollback"]
FORMS = ["label", "skip", "undo", "erase", "rollback", "try", "login"]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(body=OBJECTS | st.lists(OBJECTS, max_size=2), form=st.dictionaries(FIELDS, st.text()))
def test_no_body_causes_a_server_error(site, body, form):
    for route in ROUTES:
        assert site.http.post(f"/v1/{route}", content=json.dumps(body)).status_code < 500
    for route in FORMS:
        assert site.http.post(f"/{route}", data=form).status_code < 500
