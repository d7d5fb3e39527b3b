import math
import re
import sqlite3
from contextlib import closing
from urllib.parse import quote

import pytest
from prometheus_client.parser import text_string_to_metric_families

from spamloop import Filter, Message


def test_an_object_gets_an_object_and_an_array_an_array(site, texts, database):
    one = site.http.post("/v1/messages", json={"text": texts.spam, "id": "m1"}).json()
    assert (one["id"], one["route"]) == ("m1", "spam")
    assert one["p_spam"] == pytest.approx(site.filter.probabilities([texts.spam])[0])
    many = [
        {"text": texts.spam, "id": "m1"},
        {"text": texts.ham, "id": "m1"},
        {"text": "", "id": 7},
    ]
    repeated, made, numbered = site.http.post("/v1/messages", json=many).json()
    assert (made["route"], made["conflict"], repeated, numbered["id"]) == ("inbox", True, one, "7")
    assert "spamloop_id_conflicts_total 1.0" in site.http.get("/metrics").text
    assert site.http.post("/v1/messages", json=[]).json() == []
    assert len(site.http.post("/v1/messages", json=many[:1]).json()) == 1
    with Filter.open(database) as other:
        assert other.status().messages == 3
        assert other.message(made["id"]).text == texts.ham


def test_json_is_read_whatever_curl_calls_it(site):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    body = rb'{"text": "a\u0000b\ud83d", "id": "odd", "sender": "+1", "sent_at": 5}'
    assert site.http.post("/v1/messages", content=body, headers=form).status_code == 200
    stored = site.http.get("/v1/messages/odd").json()
    assert (stored["text"], stored["sender"]) == ("ab\ufffd", "+1")


def test_any_id_can_be_fetched(site):
    for id in ("a/b/c", "/lead/", "q?x=1#y", "50%25", "ü 短", "two\nlines\n", "a//b"):
        site.http.post("/v1/messages", json={"text": f"for {id}", "id": id})
        for path in (quote(id), quote(id, safe="")):
            assert site.http.get(f"/v1/messages/{path}").json()["text"] == f"for {id}"
    assert site.http.get("/v1/messages/never").status_code == 404


def test_scoring_stores_nothing_and_its_reasons_add_up(site, texts):
    score = site.http.post("/v1/score", json={"text": texts.spam}).json()
    total = score["baseline"] + sum(reason["weight"] for reason in score["reasons"])
    assert 1 / (1 + math.exp(-total)) == pytest.approx(score["p_spam"], abs=1e-3)
    both = site.http.post("/v1/score", json=[{"text": texts.ham}, {"text": texts.spam}]).json()
    assert [one["route"] for one in both] == ["inbox", "spam"]
    assert site.http.get("/v1/status").json()["messages"] == 0


def test_the_reasons_of_a_long_text_are_bounded_and_still_add_up(site, texts):
    long = f"{texts.spam} a " * 300
    assert len(site.filter.explain(long).reasons) > 1000
    score = site.http.post("/v1/score", json={"text": long}).json()
    assert len(score["reasons"]) == 300
    total = score["baseline"] + sum(reason["weight"] for reason in score["reasons"])
    assert total == pytest.approx(score["log_odds"], abs=1e-2)
    ordinary = site.http.post("/v1/score", json={"text": texts.spam * 3}).json()
    assert len(ordinary["reasons"]) == len(site.filter.explain(texts.spam * 3).reasons)


def test_the_feed_tells_what_became_of_each_held_message(serve, texts):
    site = serve("held")
    batch = [{"text": text, "id": id} for id, text in zip("abc", texts.unlike, strict=False)]
    assert {d["route"] for d in site.http.post("/v1/messages", json=batch).json()} == {"review"}
    assert {item["id"] for item in site.http.get("/v1/queue").json()} == set("abc")
    labels = [{"id": "a", "label": "spam"}, {"id": "b", "label": "ham"}]
    assert site.http.post("/v1/labels?reviewer=desk", json=labels).json() == {"labelled": 2}
    site.clock.advance(25 * 3600)
    site.http.post("/v1/messages", json={"text": texts.ham})
    seen, cursor = [], 0
    while (page := site.http.get(f"/v1/outcomes?after={cursor}&limit=2").json())["outcomes"]:
        seen += [(one["id"], one["folder"], one["cause"]) for one in page["outcomes"]]
        cursor = page["cursor"]
    assert seen == [("a", "spam", "label"), ("b", "inbox", "label"), ("c", "inbox", "expiry")]
    assert page["cursor"] == cursor
    assert site.filter.history("a")[0].reviewer == "desk"


def test_labels_are_all_or_nothing_and_can_be_undone(site, texts):
    site.filter.process([Message(texts.spam, "a")])
    labels = [{"id": "a", "label": "ham"}, {"id": "missing", "label": "ham"}]
    assert site.http.post("/v1/labels", json=labels).status_code == 404
    assert site.filter.message("a").label is None
    site.http.post("/v1/labels", json=labels[0])
    assert site.http.get("/v1/messages/a").json()["folder"] == "inbox"
    assert site.http.post("/v1/labels/undo").json()["folder"] == "spam"
    assert site.http.post("/v1/labels/undo", json={"id": "a"}).status_code == 404


def test_a_label_has_a_scope_a_preview_and_a_place_in_the_timeline(serve, texts):
    site = serve("held")
    sent = [{"text": texts.unlike[2], "id": id, "account": id[0]} for id in ("a/1", "a/2", "b/1")]
    decision = site.http.post("/v1/messages", json=sent).json()[0]
    schemas = site.http.get("/openapi.json").json()["components"]["schemas"]
    assert (
        "held_until" in decision and decision.keys() <= schemas["DecisionBody"]["properties"].keys()
    )
    for path in ("messages", "queue"):
        assert [one["id"] for one in site.http.get(f"/v1/{path}?account=b").json()] == ["b/1"]
    assert site.http.get("/v1/templates?account=a").json()["messages"] == 2

    def preview(body, query=""):
        return tuple(site.http.post(f"/v1/labels/preview{query}", json=body).json().values())

    one, two, three = ({"id": each["id"], "label": "spam"} for each in sent)
    assert preview(one) == preview([one, two]) == ("source", 2, {"a": 2})
    assert preview(one, "?scope=campaign") == ("campaign", 3, {"a": 2, "b": 1})
    mixed = [one | {"scope": "message"}, three]
    assert preview(mixed) == ("source", 2, {"a": 1, "b": 1})
    assert site.http.post("/v1/labels", json=one | {"scope": "all"}).status_code == 422
    site.http.post("/v1/labels?reviewer=ann", json=mixed)
    assert [one.id for one in site.filter.messages("spam")] == ["b/1", "a/1"]
    assert site.http.post("/v1/labels/undo?reviewer=bob", json={"id": "a/1"}).status_code == 404
    assert site.http.post("/v1/labels/undo", json={"id": "a/1"}).json()["label"] is None
    *_, undone, moved = site.http.get("/v1/timeline/a/1").json()
    assert (undone["detail"], moved["kind"]) == ("api took back its spam label.", "moved")


def test_erasing_keeps_the_decision(site, texts):
    site.filter.process([Message(texts.spam, "a/1", "+15550100")])
    erased = site.http.delete("/v1/messages/a/1").json()
    assert (erased["text"], erased["sender"], erased["route"]) == (None, None, "spam")


def test_a_rollback_is_used_by_the_next_message(site, texts):
    site.filter.train([texts.unlike[0]], ["ham"])
    assert site.http.post("/v1/messages", json={"text": "a"}).json()["model_version"] == 2
    assert site.http.post("/v1/models/rollback").json() == {"version": 1}
    assert site.http.post("/v1/messages", json={"text": "b"}).json()["model_version"] == 1
    assert [model["active"] for model in site.http.get("/v1/models").json()] == [True, False]
    assert site.http.get("/v1/runs").json()[0]["verdict"] == "rolled back"
    assert site.http.post("/v1/models/rollback", json={"version": 9}).status_code == 404


def test_metrics_count_what_happened(site, texts):
    site.http.post("/v1/messages", json=[{"text": texts.spam}, *[{"text": texts.ham}] * 2])
    site.http.post("/v1/messages", content="{")
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(site.http.get("/metrics").text)
        for sample in family.samples
    }
    assert samples["spamloop_messages_total", "inbox"] == 2
    assert samples["spamloop_messages_total", "spam"] == 1
    assert samples["spamloop_http_responses_total", "400"] == 1
    assert samples["spamloop_commit_messages_sum",] == 3
    assert samples["spamloop_model_version",] == 1


def test_every_route_is_in_the_manual(site, pytestconfig):
    manual = (pytestconfig.rootpath / "docs" / "service.md").read_text()
    paths = site.http.get("/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert routes == set(re.findall(r"`([A-Z]+ /[^`?]*)", manual))


def test_without_a_model_the_answer_is_503_until_there_is_one(serve, tmp_path, texts):
    site = serve("untrained", tmp_path / "new.db")
    refused = site.http.post("/v1/messages", json={"text": "hello"})
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "2")
    assert "spamloop train" in refused.json()["detail"]
    assert site.http.get("/healthz").status_code == 200
    for page in ("/", "/queue", "/models", "/try"):
        assert "There is no model yet" in site.http.get(page).text


def test_a_locked_database_gives_503_and_stores_nothing(site, database):
    with closing(sqlite3.connect(database, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        refused = site.http.post("/v1/messages", json={"text": "hello", "id": "a"})
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "2")
        assert "locked" in refused.json()["detail"]
        assert site.http.get("/v1/messages/a").status_code == 404
    assert site.http.post("/v1/messages", json={"text": "hello", "id": "a"}).status_code == 200


def test_a_decision_names_the_label_that_it_followed(site, texts):
    sent = {"text": texts.spam, "sender": "ACME", "account": "acme", "recipient": "+447700900123"}
    first = site.http.post("/v1/messages", json=sent).json()
    site.filter.label(first["id"], "ham", "ann")
    second = site.http.post("/v1/messages", json=sent).json()
    assert (first["cause"]["kind"], second["route"]) == ("score", "inbox")
    assert second["cause"] == {
        "kind": "label",
        "detail": f"It follows message {first['id']}, which ann labelled ham.",
        "message_id": first["id"],
        "reviewer": "ann",
    }
    stored = site.http.get(f"/v1/messages/{second['id']}").json()
    assert stored.items() >= sent.items()
    assert stored["cause"].items() >= second["cause"].items()
    assert "beyond the end" in site.http.get("/v1/outcomes?after=99").json()["detail"]


def test_the_queue_is_filtered_by_category(site):
    site.filter.add_rule("hold", sender="shop")
    offer, notice = "Half price on all garden chairs", "Order dispatched, arriving on Tuesday"
    site.http.post("/v1/messages", json={"text": offer, "id": "offer", "sender": "shop"})
    site.http.post("/v1/messages", json={"text": notice, "id": "notice", "sender": "shop"})
    site.filter.set_categories({"offer": "promotion", "notice": "transaction"})
    assert [item["id"] for item in site.http.get("/v1/queue?category=promotion").json()] == [
        "offer"
    ]
    page = site.http.get("/queue?category=transaction").text
    assert (notice in page, offer in page) == (True, False)


def test_a_category_is_given_corrected_and_listed(site):
    code = {"text": "Your verification code is 482913", "id": "m1"}
    assert site.http.post("/v1/score", json=code).json()["category"] == "code"
    assert site.http.post("/v1/messages", json=code).json()["category"] == "code"
    assert site.http.post("/v1/categories", json={"id": "m1", "category": "junk"}).is_client_error
    correction = [{"id": "m1", "category": "personal"}]
    assert site.http.post("/v1/categories", json=correction).json() == {"corrected": 1}
    assert site.http.get("/v1/messages?category=code").json() == []
    assert [m["id"] for m in site.http.get("/v1/messages?category=personal").json()] == ["m1"]
