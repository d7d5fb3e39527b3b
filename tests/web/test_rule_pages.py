import pytest

from spamloop import Message
from spamloop.web.pages.message import rule_offers
from tests.web.html_pages import words


def post(site, path, **fields):
    return words(site.http.post(path, data={"back": "/rules", **fields}, follow_redirects=True))


@pytest.mark.parametrize(
    ("text", "offered"),
    [
        ("Pay at https://x1.fees.bad.example/a or x2.bad.example/b", ["bad.example"]),
        ("See https://bit.ly/AbC", ["bit.ly/AbC"]),
        ("From amazon.com: sign in at https://zon.example/a", ["zon.example"]),
        ("Open https://sites.google.com/view/win", ["sites.google.com/view/win"]),
        ("Pay at https://a.toll.weebly.com or weebly.com", ["toll.weebly.com"]),
        ("Write to claims@gmail.com", ["claims@gmail.com"]),
        ("Ring +44 7700 900123 now", ["+447700900123"]),
        ("See you at six", []),
        ("Reset your password: https://bit.ly/Ab3dE9", []),
        ("Reset your password: bit.ly/reset-Ab3dE9 or bad.top/Zq81x", ["bad.top"]),
        ("Reset your password: https://a.example/?next=https://Ab3dE9.example", ["a.example"]),
    ],
)
def test_what_is_offered_for_blocking(site, text, offered):
    site.filter.process([Message(text, "a")])
    assert [value for *_, value in rule_offers(site.filter.message("a"), None)] == offered


def test_a_rule_shows_as_the_cause_with_its_hits_and_history(site, texts):
    site.http.cookies["spamloop_name"] = "day"
    assert "Rule 1: block account acme" in post(
        site, "/rule", action="block", account="acme", expires="7d"
    )
    site.filter.process([Message(texts.ham, "a", account="acme")])
    page = site.http.get("/message?id=a")
    assert 'href="/rules?rule=1"' in page.text and "which did not decide" in words(page)
    assert "by rule 1" in words(site.http.get("/spam"))
    assert "matches rule 1" in post(site, "/try", text=texts.ham, account="acme")
    site.filter.label("a", "ham")
    listed = words(site.http.get("/rules"))
    assert "1 hit by day" in listed and "expires in 7 days" in listed
    assert "Reviewers contradict rule 1" in listed
    site.filter.process([Message(texts.ham, "b")])
    assert 'href="/messages?rule=1"' in site.http.get("/rules").text
    hits = site.http.get("/messages?rule=1").text
    assert 'data-id="a"' in hits and 'data-id="b"' not in hits
    assert "There are no rules" in post(site, "/rules/remove", rule="1")
    assert "removed already" in post(site, "/rules/remove", rule="1")
    for address in ("/rules?history=1", "/rules?rule=1"):
        assert "removed by day" in words(site.http.get(address))


def test_a_bad_rule_is_refused_with_its_reason_and_its_form_kept(site):
    page = site.http.get("/rule?action=block&domain=co.uk&back=//other.example")
    assert "public suffix" in words(page) and 'value="co.uk"' in page.text
    assert "Add the rule" not in page.text and 'value="//other' not in page.text


def test_the_preview_shows_what_is_stored_and_keeps_what_was_entered(site):
    page = site.http.get("/rule?action=block&domain=https://Bad.example/a&account=acme&expires=7d")
    assert "Block domain bad.example and account acme" in words(page)
    assert 'value="acme"' in page.text and 'value="7d" selected' in page.text
    page = site.http.get("/rule?action=block&domain=gmail.com")
    assert "mail provider" in words(page) and 'data-key="b"' not in page.text
    page = site.http.get("/rules?action=limit&account=acme&per_hour=50", follow_redirects=True)
    assert "Limit account acme to 50 an hour" in words(page)


def test_a_colleagues_rule_is_named_before_it_is_replaced(site):
    site.filter.add_rule("block", domain="bad.example", author="day")
    rule = {"action": "block", "domain": "bad.example", "expires": "1d"}
    assert "Replace rule 1" in post(site, "/rule", **rule)
    assert [each.author for each in site.filter.rules()] == ["day"]
    assert "It replaces rule 1 by day" in post(site, "/rule", **rule, replace="1")


def test_a_list_is_imported_whole_or_not_at_all_and_exported(site):
    chosen = {"action": "block", "by": "domain"}
    assert "line 2" in post(site, "/rules/import", list="a.example\nco.uk", **chosen)
    assert "Would add 1 rule" in post(site, "/rules/import", file="YS50b3A=", dry_run="1")
    assert "Added 2 rules" in post(site, "/rules/import", list="a.example\r\nb.example", **chosen)
    site.filter.add_rule("block", domain="c.example", account="acme")
    assert site.http.post("/rules/export", data=chosen).text == "a.example\nb.example\n"
    assert "Removed 2 rules" in post(site, "/rules/take-back", name="unnamed")


def test_no_page_shows_the_path_of_a_shortened_reset_link(serve):
    site, text = serve("audited"), "Reset your password at https://bit.ly/Ab3dE9 before noon"
    site.filter.process([Message(text, id, account="acme") for id in "ab"])
    lists = "/queue", "/messages", "/messages?campaign=a", "/templates", "/account?name=acme"
    for path in ("/", "/message?id=a", "/rule?action=block&account=acme", *lists):
        page = site.http.get(path).text
        assert "bit.ly" in page and "ab3de9" not in page.lower(), path
