from prometheus_client.parser import text_string_to_metric_families

from spamloop import Message
from spamloop.clock import iso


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
