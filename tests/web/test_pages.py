"""What the pages hold, read without a browser."""

import html
import re
from urllib.parse import parse_qsl, urlencode

import httpx
import pytest

from spamloop import Message
from spamloop.report.notation import moment, probability
from spamloop.retrain import candidate
from spamloop.web.pages import listings
from tests.web.html_pages import fill, ids, send, words


def test_two_reviewers_get_different_items_and_an_abandoned_one_returns(serve, texts):
    site = serve("held")
    fill(site, texts.unlike[:2])
    with httpx.Client(base_url=site.url) as second, httpx.Client(base_url=site.url) as third:
        mine, theirs = ids(site.http.get("/")), ids(second.get("/"))
        assert sorted(mine + theirs) == ["a", "b"]
        assert "another reviewer" in third.get("/").text
        site.clock.advance(200)
        assert ids(site.http.get("/")) == mine
        site.clock.advance(200)
        assert ids(third.get("/")) == theirs


def test_an_item_stays_on_screen_when_a_more_useful_one_arrives(serve, texts):
    site = serve("held")
    fill(site, [texts.ham])
    assert ids(site.http.get("/")) == ["a"]
    site.filter.process([Message(text) for text in texts.unlike for _ in range(50)])
    assert site.filter.queue()[0].id != "a"
    assert ids(site.http.get("/")) == ["a"]


def test_undo_leaves_another_reviewers_later_label(site, texts):
    fill(site, [texts.ham])
    site.http.post("/label", data={"id": "a", "label": "spam"})
    site.filter.label("a", "ham", "second")
    assert "no label of yours" in site.http.post("/undo", follow_redirects=True).text
    assert site.filter.message("a").label == "ham"


def test_a_label_given_meanwhile_stands_until_it_is_overruled_knowingly(serve, texts):
    site = serve("held")
    fill(site, texts.unlike)
    with httpx.Client(base_url=site.url, cookies={"spamloop_name": "second"}) as second:
        stale = site.http.get("/queue")
        send(second, second.get("/queue"), ham="b")
        told = words(send(site.http, stale, id=["a", "b"], label="spam"))
        assert "second already labelled “Grandad wants" in told and "Labelled 1 message" in told
        assert [site.filter.message(id).label for id in "ab"] == ["spam", "ham"]
        send(site.http, site.http.get("/message?id=b"), id="b", label="spam")
        assert site.filter.message("b").label == "spam"
        assert "changed your label of “Grandad wants" in words(second.get("/"))
        assert "changed your label" not in words(second.get("/"))


def test_undo_outlasts_a_restart_and_a_second_tab_and_names_the_message(serve, texts):
    site = serve("held")
    fill(site, texts.unlike)
    tab = site.http.get("/queue")
    send(site.http, tab, spam="a")
    assert "You already labelled" in words(send(site.http, tab, spam="a"))
    send(site.http, site.http.get("/messages"), ham="a")
    cookies = site.http.cookies
    serve.stop()
    site = serve("held")
    site.http.cookies = cookies
    told = words(site.http.post("/undo", follow_redirects=True))
    assert "Took back ham from “The blue kettle" in told and "earlier label, spam, now" in told
    assert "Took back spam" in words(site.http.post("/undo", follow_redirects=True))
    assert site.filter.message("a").label is None


def test_labelling_all_of_the_last_page_leads_to_what_is_left(serve, texts, monkeypatch):
    monkeypatch.setattr(listings, "PAGE_SIZE", 3)
    site = serve("held")
    fill(site, texts.unlike)
    for path, id, left in (
        ("/queue?order=oldest&offset=3", "d", ["a", "b", "c"]),
        ("/messages?view=review&before=b", "a", ["c", "b"]),
    ):
        last = site.http.get(path)
        after = send(site.http, last, ham=id)
        assert (ids(last), ids(after)) == ([id], left)
        assert "Labelled ham" in after.text


def test_an_audit_item_gives_nothing_away_until_it_is_labelled(serve, texts):
    site = serve("audited")
    fill(site, [texts.spam, texts.ham, texts.spam])
    assert [(i.reason, i.count) for i in site.filter.queue(order="oldest")] == [
        *(("audit", 2), ("audit", 1))
    ]
    tell_tales = re.compile(r"P\(spam\)|<mark|<progress|tag (good|bad|watch)")
    for page in ("/", "/queue", "/messages", "/message?id=a", "/message?id=c"):
        answer = site.http.get(page)
        assert ids(answer) and not tell_tales.search(answer.text), page
    for page in ("/spam", "/messages?view=inbox", "/messages?view=spam", "/queue?order=p_spam"):
        assert ids(site.http.get(page)) == []
    # A search finds it from every folder alike, so that finding it tells nothing.
    for page in ("/spam?", "/messages?view=inbox&"):
        answer = site.http.get(f"{page}{urlencode({'search': texts.spam[:30]})}")
        assert ids(answer) == ["c", "a"] and not tell_tales.search(answer.text)
    # Neither the card nor the question before a label says what would move.
    card = site.http.get("/message?id=a")
    asked = send(site.http, site.http.get("/queue"), ham="a")
    assert "Ham for the source reaches 2 messages" in words(card) and "blocked" not in words(card)
    assert "reaches 2 messages" in words(asked) and not tell_tales.search(asked.text)
    assert not re.search(r"moves \d", words(card) + words(asked))
    after = send(site.http, card, id="a", label="spam")
    p_spam = probability(site.filter.message("a").p_spam)
    assert f"had blocked it, at P(spam) {p_spam}" in html.unescape(after.text)
    assert "<mark" in site.http.get("/message?id=a").text
    assert ids(site.http.get("/spam")) == ["c", "a"]


def test_lists_page_through_everything_once(serve, texts, monkeypatch):
    monkeypatch.setattr(listings, "PAGE_SIZE", 3)
    site = serve("held")
    fill(site, texts.unlike)
    for path in ("/queue", "/messages"):
        first = site.http.get(path)
        second = site.http.get(path + html.unescape(re.search(r'href="(\?[^"]+)', first.text)[1]))
        assert (len(ids(first)), sorted(ids(first) + ids(second))) == (3, list("abcd"))
        assert "Next page" not in second.text
        assert ids(site.http.get(path, params={"search": "LADDER"})) == ["b"]


def test_templates_are_labelled_largest_first_and_the_share_covered_grows(site, texts):
    sent = [f"Your table for {n} is booked for tonight at the Old Mill" for n in (2, 3, 4)]
    fill(site, [*sent, texts.unlike[0]])
    page = site.http.get("/templates")
    assert "cover 0% of the last 4" in words(page) and "campaign of 3" in words(page)
    after = send(site.http, page, ham=ids(page)[0])
    assert "cover 75.0% of the last 4" in words(after) and ids(after) == ["d"]


def test_a_campaign_is_shown_before_labelling_and_the_rest_is_offered(site, texts):
    notice = "Your table at the Old Mill is booked for tonight, see https://mill.example/menu"
    site.filter.add_rule("block", domain="mill.example")
    site.filter.process([Message(notice, f"m{n}", "OldMill") for n in range(30)])
    fill(site, texts.unlike)
    assert "Campaign of 30 messages, 1 sender, 1 host: mill.example" in words(
        site.http.get("/message?id=m3")
    )
    assert len(ids(site.http.get("/messages?campaign=m3"))) == 30
    offer = send(site.http, site.http.get("/spam"), ham="m3")
    assert "Ham for the whole campaign of “Your table" in words(offer)
    assert "moves 29 messages" in words(offer)
    asked = send(site.http, offer, id="m3", label="ham", scope="campaign")
    assert "ham?" in words(asked)
    done = send(site.http, asked, id="m3", label="ham")
    assert "Labelled ham, with the scope campaign" in words(done) and "m0" not in ids(done)
    assert {one.folder for one in site.filter.messages(search="OldMill")} == {"inbox"}
    site.http.post("/undo")
    assert len(site.filter.messages("spam", search="OldMill")) == 29


def test_the_count_on_a_row_is_what_its_link_lists(serve, monkeypatch):
    site, notice = serve("held"), "Your table at the Old Mill is booked for tonight, see https://{}"
    hosts = ["mill.example", "mill.example/menu", "other.example"] * 2
    site.filter.process(
        [
            Message(notice.format(host), sender=f"+4477009001{n % 4}0", account="ab"[n // 5])
            for n, host in enumerate(hosts)
        ]
    )
    for path in ("/queue?account=b", "/templates?account=b"):
        page = site.http.get(path)
        assert len(ids(page)) == 1
        assert "campaign of 6 messages, 2 accounts, 4 senders, 2 hosts" in words(page)
        assert (
            len(ids(site.http.get(re.search(r'"(/messages\?campaign=[^"]+)', page.text)[1]))) == 6
        )
    monkeypatch.setattr(listings, "_MOST_READ", 2)
    assert re.search(r"of 6 messages, [^:]*2\+ senders", words(site.http.get("/queue")))
    monkeypatch.setattr(listings, "_MOST_COUNTED", 4)
    assert "of 4+ messages" in words(site.http.get("/queue"))


def notices(site, text, **accounts):
    site.filter.process(
        Message(text, f"{account}{n}", account=account)
        for account, count in accounts.items()
        for n in range(count)
    )


def test_a_card_says_what_each_scope_moves_and_a_list_asks_first(serve, texts):
    site = serve("held")
    notices(site, texts.unlike[2], acme=3, zed=2)
    card = site.http.get("/message?id=acme0")
    for told in (
        "Spam for the message moves 1 message of acme",
        "Spam for the source moves 3 messages of acme",
        "Ham for the campaign moves 5 messages: 3 of acme, 2 of zed",
    ):
        assert told in words(card)
    send(site.http, card, id="acme0", label="ham", scope="message")
    assert [one.id for one in site.filter.messages("inbox")] == ["acme0"]
    asked = send(
        site.http, site.http.get("/messages"), id=["zed0", "zed1"], label="spam", scope="campaign"
    )
    assert "Spam for the campaign moves 5 messages: 3 of acme, 2 of zed" in words(asked)
    assert site.filter.messages("spam") == []
    done = send(site.http, asked, id=ids(asked), label="spam")
    assert (done.url.path, len(site.filter.messages("spam"))) == ("/messages", 5)


def test_a_large_campaign_is_counted_only_when_it_is_labelled(site, texts, monkeypatch):
    notices(site, texts.ham, acme=11)
    monkeypatch.setattr("spamloop.review.browsing._MOST_PREVIEWED", 10)
    with monkeypatch.context() as patch:
        patch.delattr("spamloop.storage.tallies.copies")
        card = site.http.get("/message?id=acme0")
    assert "Spam for the source reaches 11 messages of acme" in words(card)
    asked = send(site.http, card, id="acme0", label="spam", scope="source")
    assert "moves 11 messages of acme" in words(asked)


def test_a_bulk_label_against_confident_scores_waits_and_then_yields_to_a_colleague(site, texts):
    fill(
        site,
        [texts.spam, f"URGENT! {texts.spam[::-1][:9]} You won a prize. Call 09061701234 to claim"],
    )
    folder = site.http.get("/spam")
    asked = send(site.http, folder, id=["a", "b"], label="ham")
    assert "confident that 2 of these are spam" in words(asked)
    assert site.filter.messages("labelled") == []
    site.filter.label("b", "spam", "second")
    assert "second already labelled" in words(send(site.http, asked, id=ids(asked), label="ham"))
    assert [site.filter.message(id).folder for id in "ab"] == ["inbox", "spam"]


def test_undo_on_a_message_takes_no_colleagues_label(site, texts):
    fill(site, [texts.ham])
    site.filter.label("a", "spam", "second")
    event = site.filter.labeller.current("a").event
    assert 'name="event" value=""' in site.http.get("/message?id=a").text
    refused = site.http.post("/undo", data={"event": event}, follow_redirects=True)
    assert "no label of yours" in refused.text and site.filter.message("a").label == "spam"


def test_the_queue_shows_what_is_held_until_when_and_what_has_gone(serve, texts):
    site = serve("held")
    site.filter.process([Message(texts.unlike[2], account="acme", recipient="+447700900555")] * 2)
    until = moment(site.filter.queue()[0].held_until)
    for path in ("/", "/queue"):
        shown = words(site.http.get(path))
        assert f"2 held, the first until {until}" in shown
        assert f"{moment(site.clock.now())} account acme to +447700900555" in shown
    site.clock.advance(25 * 3600)
    site.filter.process([Message(texts.ham)])
    assert "Inbox already delivered" in words(site.http.get("/queue?account=acme"))
    assert ids(site.http.get("/queue?account=acm")) == []


def test_an_imitation_shows_the_notice_that_it_copies(site):
    notice = "SwiftPost: your parcel arrives tomorrow between nine and one. Track it at {}/track"
    site.filter.process([Message(notice.format("swiftpost.example"), "real", account="swiftpost")])
    site.filter.label("real", "ham")
    site.filter.process([Message(notice.format("swiftpost-help.example"), "copy", account="trial")])
    shown = words(site.http.get("/message?id=copy"))
    assert f"it copies, from swiftpost: {notice.format('swiftpost.example')}" in shown
    assert "Trust this sender" not in shown
    # One key must not then block the genuine notice, nor release its imitation.
    for id, label in (("real", "ham"), ("copy", "spam")):
        after = send(site.http, site.http.get(f"/message?id={id}"), id=id, label=label)
        assert "Labelled" in after.text and "whole campaign" not in after.text
    site.filter.undo("copy")
    tried = {"text": notice.format("swiftpost-pay.example"), "account": "other"}
    cause = site.http.post("/v1/score", json=tried).json()["cause"]["detail"]
    assert "copies a notice that swiftpost" in cause
    assert f"held. {cause}" in words(site.http.post("/try", data=tried, follow_redirects=True))


def test_reasons_say_when_they_are_not_those_of_the_version_that_decided(site, texts):
    fill(site, [texts.spam])
    assert "not from that version" not in words(site.http.get("/message?id=a"))
    site.filter.rollback(0)
    assert "by version 1. The reasons are not from that" in words(site.http.get("/message?id=a"))


def test_a_long_search_stops_and_can_go_on(site, texts, monkeypatch):
    monkeypatch.setattr(listings, "_STEP", 2)
    monkeypatch.setattr(listings, "_SECONDS", -1)
    fill(site, texts.unlike)
    first = site.http.get("/messages?search=ladder")
    assert ids(first) == [] and "Older messages have not been searched" in first.text
    rest = site.http.get(
        "/messages" + html.unescape(re.search(r'href="(\?[^"]+)" data', first.text)[1])
    )
    assert ids(rest) == ["b"] and "Search on" not in rest.text


def test_a_message_tells_the_label_it_followed_and_its_shadow_route(serve, texts):
    site = serve("shadow")
    site.filter.process([Message(texts.unlike[2], "a", "+447700900123")])
    site.filter.label("a", "spam", "night")
    site.filter.process([Message(texts.unlike[2], "b", "+447700900123")])
    page = site.http.get("/message?id=b")
    assert "Would have been blocked on arrival." in words(page)
    assert "which night labelled spam" in words(page) and 'href="/message?id=a"' in page.text
    assert "would be blocked followed a label" in words(site.http.get("/messages"))


def test_messages_are_found_by_sender_account_host_id_and_number(site):
    site.filter.process(
        [
            Message("Lunch at one?", "a1", "EXBANK"),
            Message("Running late", "b2", account="acme"),
            Message("See hxxps://pay.fees[.]example/x", "c3"),
        ]
    )
    for query, found in {
        "search=exbank": ["a1"],
        "search=acme": ["b2"],
        "search=fees.example": ["c3"],
        "search=b2": ["b2"],
        "first=2": ["c3", "b2"],
        "first=1&last=2&search=la": ["b2"],
    }.items():
        assert ids(site.http.get(f"/messages?{query}")) == found, query


@pytest.mark.parametrize("preset", ["plain", "audited"])
def test_a_one_time_code_shows_on_no_page(serve, preset):
    site = serve(preset)
    fill(site, ["482913 is your Acme verification code. Do not share it."])
    shown = [site.http.get(path) for path in ("/messages", "/message?id=a", "/templates")]
    shown += [site.http.get(path) for path in ("/", "/queue") if preset == "audited"]
    shown.append(site.http.get("/rule?action=block&contains=acme"))
    shown.append(site.http.post("/label", data={"id": "a", "label": "ham"}, follow_redirects=True))
    for page in shown:
        assert "•••••• is your" in words(page) and "482913" not in page.text, page.url


def test_reports_are_entered_on_the_page_and_counted_on_their_item(serve, texts):
    site = serve("held")
    site.filter.report_spam(texts.spam, "+447700900551")
    tried = site.http.post("/try", data={"text": texts.spam}, follow_redirects=True)
    result = tried.url.params["result"]
    stored = send(site.http, tried, "/report-spam", result=result, reporter="+447700900552")
    for page in (stored, site.http.get("/"), site.http.get("/queue?reason=reported")):
        assert "reported by 2 recipients" in words(page)
        assert "Training example" not in page.text


def test_a_failed_retraining_shows_and_the_old_model_serves(site, texts, monkeypatch, caplog):
    fill(site, [texts.ham])
    site.filter.label("a", "ham")
    monkeypatch.setattr(candidate, "build", lambda *_: [].pop())
    with pytest.raises(IndexError):
        site.filter.retrain()
    assert "Last retraining failed" in site.http.get("/").text
    assert "Last retraining failed" in site.http.get("/v1/status").json()["problems"][0]
    assert "spamloop_last_run_failed 1.0" in site.http.get("/metrics").text
    assert "Retraining failed" in caplog.text
    assert site.http.post("/v1/messages", json={"text": "hi"}).json()["model_version"] == 1


def test_a_missed_retraining_shows(site, texts):
    fill(site, [texts.ham])
    site.filter.label("a", "ham")
    assert "was missed" not in site.http.get("/queue").text
    site.clock.advance(site.filter.runs()[0].at - site.clock.now() + 3 * 3600)
    assert "was missed" in site.http.get("/queue").text


@pytest.mark.parametrize("value", ["", "\0", "9" * 300])
def test_no_value_in_an_address_or_a_form_fails_a_page(site, texts, value):
    fill(site, texts.unlike[:1])
    drawn = {
        "/queue": "search reason category account order offset",
        "/templates": "account",
        "/messages": "search view category account campaign first last before",
        "/message": "id",
        "/try": "result",
        "/rules": "search history offset rule",
        "/rule?action=block": "action domain number sender contains account back",
        "/retract": "reviewer since until",
        "/report": "since until",
    }
    posted = {
        "/label?id=a&label=ham": "id label scope told as_of back",
        "/undo": "event",
        "/category?id=a&category=code": "id category",
        "/try?text=hi": "text sender account",
        "/rule?action=hold&account=acme": "action domain expires note",
        "/rules/import?action=block&by=sender&list=x": "action by list note",
        "/rules/export": "action by",
        "/rules/remove": "rule",
    }
    for method, place, pages in (("GET", "params", drawn), ("POST", "data", posted)):
        for address, names in pages.items():
            path, _, sound = address.partition("?")
            for name in names.split():
                fields = {**dict(parse_qsl(sound)), name: value}
                answer = site.http.request(method, path, **{place: fields})
                assert answer.status_code < 422, (path, name)
                assert "Input should" not in answer.text, (path, name)
