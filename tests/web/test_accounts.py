from prometheus_client.parser import text_string_to_metric_families

from spamloop import Filter, Message
from spamloop.clock import iso

NAME = "<b>a&b</b> shop"


def test_a_flood_leads_from_any_page_to_its_account_and_to_the_rule(serve, tmp_path, page):
    Filter.open(tmp_path / "new.db").close()
    site = serve(path=tmp_path / "new.db")
    site.filter.process([Message("See you at the station", account="chat")] * 3)
    site.filter.process(
        Message(f"Your verification code is {n}", account=NAME) for n in range(493_000, 493_400)
    )
    site.filter.tick()
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{site.url}/accounts")
    assert page.inner_text("tbody tr").split()[:6] == [*NAME.split(), "flood", "of", "codes", "400"]
    page.click("tbody a")
    assert "4930" not in page.inner_text("main table")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.click("text=Limit it")
    assert page.input_value("[name=account]") == NAME
    assert page.input_value("[name=per_hour]") == "50"

    assert [one["messages"] for one in site.http.get("/v1/accounts").json()] == [400, 3]
    assert site.http.get("/v1/account", params={"name": NAME}).json()["days"][0]["messages"] == 400
    assert site.http.get("/v1/account?name=chat2").status_code == 404


def test_a_period_is_read_as_people_type_it(site):
    site.filter.process([Message("See you at the station", account="chat")])
    today = iso(site.clock.now())[:10]
    periods = {
        (today, today): 1,
        ("2026", ""): 1,
        ("2026", "2026"): 1,
        ("2027", ""): 0,
        ("", "2026"): 0,
    }
    for (since, until), count in periods.items():
        query = {"since": since, "until": until}
        assert len(site.http.get("/v1/accounts", params=query).json()) == count
        assert site.http.get("/report", params=query).status_code == 200
    for query in ("since=31", "since=2026-13", "since=2027&until=2026"):
        assert site.http.get(f"/v1/accounts?{query}").status_code == 422


def test_the_metrics_give_outcomes_and_no_zero_for_what_is_unknown(serve, texts):
    site = serve("held")
    (held,) = site.filter.process([Message(texts.spam)])
    site.clock.advance(3 * 3_600)
    site.filter.label(held.id, "ham")
    found = {
        (one.name.removeprefix("spamloop_"), *one.labels.values()): one.value
        for family in text_string_to_metric_families(site.http.get("/metrics").text)
        for one in family.samples
    }
    assert (found["ham_late_ratio", "estimate"], found["ham_wait_seconds", "95"]) == (1, 10_800)
    assert ("spam_stopped_ratio", "estimate") not in found
