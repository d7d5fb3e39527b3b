from spamloop.clock import iso
from tests.servers import wait_until
from tests.web.html_pages import fill, words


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
    assert [site.filter.message(id).label for id in "ab"] == ["ham", None]


def test_a_retraction_is_counted_before_it_is_made(site, texts):
    fill(site, texts.unlike)
    site.filter.label("a", "ham", "night")
    site.clock.advance(3600)
    site.filter.label_many({"b": "ham", "c": "spam"}, "night")
    site.filter.label("d", "ham", "day")
    assert "night Retract… 2 1" in words(site.http.get("/models"))
    assert "Give a time as" in words(site.http.get("/retract?since=noon"))
    address = f"/retract?reviewer=night&since={iso(site.clock.now() - 60)}"
    assert "Retract 2 labels" in words(site.http.get(address))
    assert "Retracted 2 labels" in post(site, address)
    assert [site.filter.message(id).label for id in "abcd"] == ["ham", None, None, "ham"]


def test_retraining_on_request_ends_in_a_verdict(site):
    assert "Retraining…" in post(site, "/retrain?force=true")
    wait_until(lambda: "Retraining…" not in site.http.get("/models").text, pause=0.3)
    assert "without a comparison" in site.http.get("/models").text
    assert site.filter.status().model.version == 2
