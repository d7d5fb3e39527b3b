import sqlite3
from contextlib import closing

from spamloop.clock import iso
from tests.servers import wait_until
from tests.web.html_pages import fill, ids, send, words


def post(site, path):
    return words(site.http.post(path, follow_redirects=True))


def test_a_rollback_sets_labels_aside_until_they_are_restored(site, texts):
    fill(site, texts.unlike)
    site.filter.label("a", "ham", "day & night")
    site.filter.label("b", "spam", "careless")
    site.filter.retrain(force=True)
    assert "Version 2 is pinned" in post(site, "/pin?version=2&pinned=true")
    told = post(site, "/rollback?version=1")
    assert "Set aside 2 labels" in told and "careless 1 Restore" in told and "Unpin" in told
    assert "Restored 1 label" in post(site, "/restore?reviewer=day%20%26%20night")
    assert [site.filter.message(id).label for id in "ab"] == ["ham", "spam"]
    assert site.filter.labels_set_aside() == {"careless": 1}


def test_a_new_database_starts_with_the_starter_and_can_return_to_it(serve, tmp_path, texts):
    site = serve(path=tmp_path / "new.db")
    assert f"curl {site.url}/v1/messages" in words(site.http.get("/"))
    assert "0 active the starter" in words(site.http.get("/models"))
    site.filter.train([texts.ham, texts.spam] * 5, ["ham", "spam"] * 5)
    assert "0 Roll back the starter" in words(site.http.get("/models"))
    assert "0 active the starter" in post(site, "/rollback?version=0")


def test_a_damaged_version_is_named_and_the_queue_can_still_be_worked(serve, database, texts):
    fill(serve("held"), texts.unlike)
    serve.stop()
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE model_versions SET weights = x'00'")
    site = serve("held")
    assert "1 active damaged" in words(site.http.get("/models"))
    page = site.http.get("/")
    assert ids(page) and "is damaged" in words(page) and "Open Models" in words(page)


def test_a_doubted_label_is_offered_until_it_is_confirmed(site, texts):
    fill(site, [texts.spam, texts.ham])
    site.filter.label_many({"a": "ham", "b": "ham"})
    site.filter.retrain(force=True)
    assert "doubts 1 label" in words(site.http.get("/queue"))
    doubted = site.http.get("/messages?view=doubted")
    assert ids(doubted) == ["a"]
    assert ids(send(site.http, doubted, ham="a")) == []


def test_a_retraction_is_counted_before_it_is_made(site, texts):
    fill(site, texts.unlike)
    site.filter.label("a", "ham", "night")
    site.clock.advance(3600)
    site.filter.label_many({"b": "ham", "c": "spam"}, "night")
    site.filter.label("d", "ham", "day")
    assert "night Retract… 2 1" in words(site.http.get("/models"))
    assert "From takes a time" in words(site.http.get("/retract?since=noon"))
    address = f"/retract?reviewer=night&since={iso(site.clock.now() - 60)}"
    assert "Retract 2 labels" in words(site.http.get(address))
    assert "Retracted 2 labels" in post(site, address)
    assert [site.filter.message(id).label for id in "abcd"] == ["ham", None, None, "ham"]


def test_retraining_on_request_ends_in_a_verdict(site):
    assert "Retraining…" in post(site, "/retrain?force=true")
    wait_until(lambda: "Retraining…" not in site.http.get("/models").text, pause=0.3)
    assert "Activated as asked" in site.http.get("/models").text
    assert site.filter.status().model.version == 2
