import socket

import pytest

from spamloop import Config, Message
from spamloop.cli import main
from spamloop.clock import ManualClock
from spamloop.errors import ConfigError
from spamloop.web.access import Access

SUBMIT, REVIEW = "submit-0123456789abcdef", "review-0123456789abcdef"
TOKENS = {"submit_token": SUBMIT, "review_token": REVIEW}
PAGES = ["/", "/queue", "/spam", "/messages", "/message?id=a", "/try", "/report", "/models"]
FORMS = ["/label", "/skip", "/unskip", "/undo", "/erase", "/rollback", "/logout"]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def access(**server):
    return Access(Config().updated({"server": server}).server, ManualClock())


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "spam.example"])
def test_serving_beyond_loopback_needs_a_token(host, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(socket.socket, "bind", lambda *_: pytest.fail("It tried to bind."))
    assert main(["serve", "--host", host, "--db", str(tmp_path / "a.db")]) == 1
    assert "without a token" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
    assert access(host=host, **TOKENS).has_sign_in


@pytest.mark.parametrize(
    ("server", "cause"),
    [
        ({"public_url": "https://spam.example"}, "without a token"),
        ({"allowed_hosts": ["spam.example"]}, "without a token"),
        ({"review_token": "tiny-secret"}, "16 or more"),
        ({"review_token": REVIEW, "submit_token": REVIEW}, "the same"),
    ],
)
def test_unsafe_settings_are_refused_without_showing_a_token(server, cause):
    with pytest.raises(ConfigError, match=cause) as refusal:
        access(**server)
    assert "tiny-secret" not in str(refusal.value) and REVIEW not in str(refusal.value)


def test_a_gateway_can_neither_read_nor_label(serve):
    site = serve(**TOKENS)
    message = {"text": "hello", "id": "a"}
    statuses = [
        site.http.post("/v1/messages", json=message, headers=headers).status_code
        for headers in ({}, bearer("wrong"), bearer(REVIEW), bearer(SUBMIT))
    ]
    assert statuses == [401, 401, 403, 200]
    paths = site.http.get("/openapi.json").json()["paths"]
    routes = [(method, path.replace("{id}", "a")) for path in paths for method in paths[path]]
    routes += [("get", page) for page in PAGES] + [("post", form) for form in FORMS]

    def open_to(headers):
        answers = {route: site.http.request(*route, headers=headers) for route in routes}
        return {path for (_, path), a in answers.items() if a.status_code not in (401, 403)}

    assert open_to({}) == {"/healthz"}
    assert open_to(bearer(SUBMIT)) == {
        *("/healthz", "/metrics", "/v1/messages", "/v1/outcomes", "/v1/score", "/v1/reports")
    }
    assert site.http.get("/v1/messages/a", headers=bearer(REVIEW)).json()["text"] == "hello"


def test_a_role_without_a_token_is_closed(serve):
    site = serve(submit_token=SUBMIT)
    assert site.http.get("/v1/queue").status_code == 401
    assert site.http.post("/login", data={"token": ""}).status_code == 403


def test_a_session_needs_the_review_token_and_expires(serve):
    site = serve(**TOKENS)
    assert site.http.get("/", headers={"Accept": "text/html"}).headers["location"] == "/login"
    assert site.http.post("/login", data={"token": SUBMIT}).status_code == 403
    cookies = site.http.post("/login", data={"token": REVIEW}).headers["set-cookie"]
    assert "HttpOnly" in cookies and REVIEW not in cookies
    assert site.http.get("/").status_code == 200
    site.clock.advance(12 * 3600)
    assert site.http.get("/").status_code == 401
    prolonged = {"Cookie": f"spamloop_session=9{site.http.cookies['spamloop_session']}"}
    assert site.http.get("/", headers=prolonged).status_code == 401


def test_a_session_outlasts_a_restart_and_ends_at_sign_out(serve, database):
    site = serve(**TOKENS)
    site.http.post("/login", data={"token": REVIEW})
    cookie = site.http.cookies["spamloop_session"]
    copy = {"Cookie": f"spamloop_session={cookie}"}
    serve.stop()
    assert cookie.encode() not in database.read_bytes()
    assert serve(review_token=REVIEW + "new").http.get("/", headers=copy).status_code == 401
    site, other_server = serve(**TOKENS), serve(**TOKENS)
    assert site.http.get("/messages", headers=copy).status_code == 200
    site.http.post("/logout", headers=copy)
    for server in (site, other_server):
        assert server.http.get("/messages", headers=copy).status_code == 401
        assert server.http.post("/rollback?version=1", headers=copy).status_code == 401


def test_using_the_pages_with_a_token_signs_nobody_in(serve):
    site = serve(**TOKENS)
    site.filter.process([Message("hello", "a")])
    site.http.post("/label", data={"id": "a", "label": "ham"}, headers=bearer(REVIEW))
    assert site.http.cookies["spamloop_session"] and site.filter.message("a").label == "ham"
    assert site.http.get("/").status_code == 401
    assert site.http.post("/login", data={"name": "x"}).status_code == 403


def test_other_sites_are_refused(site):
    site.filter.process([Message("hello", "a")])
    label = {"id": "a", "label": "spam"}
    for headers in (
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
        {"X-Forwarded-For": "192.0.2.1"},
    ):
        for answer in (
            site.http.get("/v1/messages/a", headers=headers),
            site.http.get("/messages", headers=headers),
            site.http.post("/v1/messages", json={"text": "b"}, headers=headers),
            site.http.post("/v1/labels", json=label, headers=headers),
            site.http.post("/label", data=label, headers=headers),
        ):
            assert answer.status_code == 403
    assert (site.filter.history("a"), site.filter.status().messages) == ([], 1)
    for headers in (
        {"Host": "localhost:8000"},
        {"Host": "[::1]:8000"},
        {"Origin": site.url},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
    ):
        answer = site.http.get("/messages", headers=headers)
        assert answer.status_code == 200
        assert "frame-ancestors 'none'" in answer.headers["content-security-policy"]
        assert answer.headers["cache-control"] == "no-store"


def test_behind_a_proxy_the_public_names_are_its_own(serve):
    site = serve(public_url="https://spam.example", allowed_hosts=["filter"], **TOKENS)
    for headers, status in (
        ({"Host": "spam.example", "X-Forwarded-For": "192.0.2.1"}, 200),
        ({"Origin": "https://spam.example"}, 200),
        ({"Host": "filter:8000"}, 200),
        ({"Host": "192.0.2.7:8000"}, 200),
        ({"Host": "other.example"}, 403),
    ):
        assert site.http.get("/", headers=headers | bearer(REVIEW)).status_code == status
    signed_in = site.http.post(
        "/login", data={"token": REVIEW}, headers={"Origin": "https://spam.example"}
    )
    assert all("Secure" in cookie for cookie in signed_in.headers.get_list("set-cookie"))


def test_a_form_leads_back_only_to_our_own_pages(site):
    for back in ("//other.example", "https://other.example", "/\\other.example"):
        assert site.http.post("/undo", data={"back": back}).headers["location"] == "/"
