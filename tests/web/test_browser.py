"""The review page in headless Chromium."""

import pytest
from playwright.sync_api import expect

from spamloop import Filter, Message

MARKUP = (
    '<script>document.title="ran"</script><img src=x onerror="document.title=\'ran\'">'
    '</blockquote></textarea><a href="/models">tap</a> http://prize.example/win {{ 7*7 }}'
)
TOUCHING = """() => {
  const buttons = [...document.querySelectorAll("button, .button")].filter((b) => b.offsetWidth);
  const near = (a, b) =>
    Math.max(a.left - b.right, b.left - a.right, a.top - b.bottom, b.top - a.bottom) < 5;
  return buttons.flatMap((one, at) => buttons.slice(0, at)
    .filter((other) => near(one.getBoundingClientRect(), other.getBoundingClientRect()))
    .map((other) => other.textContent + one.textContent));
}"""

expect.set_options(timeout=30_000)


@pytest.fixture(autouse=True)
def no_policy_violations(page):
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    yield
    assert not [text for text in complaints if "Content Security Policy" in text]


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def showing(page):
    return page.locator("article").get_attribute("data-id")


def held(serve, texts, **server):
    site = serve("held", **server)
    site.filter.process([Message(text, f"m/{n}\n&") for n, text in enumerate(texts)])
    return site


def test_the_queue_is_worked_by_keys_alone(serve, page, texts):
    site = held(serve, texts.unlike[:3])
    first, second, third = (item.id for item in site.filter.queue())
    page.goto(site.url)
    for key, then in (("s", second), ("n", third), ("u", first), ("h", third)):
        press(page, key)
        assert showing(page) == then
    press(page, "s")
    expect(page.locator(".done")).to_contain_text("skipped by you")
    assert [site.filter.message(id).label for id in (first, second, third)] == ["ham", None, "spam"]
    press(page, "r")
    assert showing(page) == second


def test_a_key_held_down_labels_one_message(serve, page, texts):
    site = held(serve, texts.unlike)
    page.goto(site.url)
    with page.expect_navigation():
        page.keyboard.down("s")
    page.keyboard.down("s")
    page.keyboard.up("s")
    press(page, "2")
    expect(page.locator(".rows li")).to_have_count(3)


def test_a_double_click_labels_one_message(serve, page, texts):
    site = held(serve, texts.unlike)
    # The page's clock stands still, so a slow machine cannot part the two clicks.
    page.add_init_script("window.now = 0; performance.now = () => window.now")
    page.goto(site.url)
    spam = page.get_by_role("button", name="Spam")
    with page.expect_navigation():
        spam.click()
    page.evaluate("window.now = 150")
    spam.click()
    page.keyboard.press("s")
    assert site.filter.status().waiting == 3
    page.evaluate("window.now = 1000")
    with page.expect_navigation():
        spam.click()
    assert site.filter.status().waiting == 2


def test_a_list_shows_what_follows_blank_lines_and_says_what_it_cuts(serve, page):
    site = held(serve, ["Hi mum" + "\n" * 8 + "send money" + "\nnow" * 9, "word " * 100, "  "])
    page.goto(f"{site.url}/queue?order=oldest")
    shown = page.locator(".rows .text")
    expect(shown).to_contain_text(["8 line breakssend money", "100 more characters", "2 spaces"])
    assert shown.evaluate_all("all => all.every(one => one.scrollHeight <= one.clientHeight)")


def test_a_text_that_runs_under_the_buttons_says_so(serve, page):
    page.goto(held(serve, ["Hi mum" + "\n." * 60 + "send money"]).url)
    expect(page.get_by_text("goes on below")).to_be_visible()
    page.keyboard.press("End")
    expect(page.get_by_text("goes on below")).to_be_hidden()


def test_back_returns_to_a_tried_text(site, page, texts):
    page.goto(f"{site.url}/try")
    for text in (texts.spam, texts.ham):
        page.get_by_label("Text").fill(text)
        press(page, "Enter")
    page.go_back()
    expect(page.locator(".text")).to_have_text(texts.spam)
    weights = page.locator(".reasons b").all_text_contents()
    *parts, total = (float(weight.replace("−", "-")) for weight in weights)
    assert total == pytest.approx(site.filter.explain(texts.spam).log_odds, abs=0.01)
    assert sum(parts) == pytest.approx(total, abs=0.07)


def test_a_message_made_of_html_stays_text(serve, page):
    site = serve("held")
    site.filter.process([Message(MARKUP, '"><b id=ran>', "<i id=ran>")])
    for path in ("/", "/queue", "/messages"):
        page.goto(site.url + path)
        assert page.locator(".text").text_content() == MARKUP
    with page.expect_navigation():
        page.get_by_text("Details").click()
    press(page, "s")
    assert page.locator("main :is(script, img, #ran), .text a").count() == 0
    press(page, "5")
    page.get_by_label("Text").fill(MARKUP)
    press(page, "Enter")
    assert page.locator(".text").text_content() == page.get_by_label("Text").input_value() == MARKUP
    assert page.title() == "Try a text · spamloop"
    assert site.filter.status().messages == 1


def test_reasons_hidden_characters_and_the_campaign_are_shown(serve, page, texts):
    site = held(serve, [f"{texts.spam} so\u200bon"] * 3)
    page.goto(site.url)
    strongest = next(r for r in site.filter.explain(site.filter.queue()[0].text).reasons if r.text)
    assert strongest.text in " ".join(page.locator("mark").all_text_contents())
    expect(page.locator(".text").get_by_title("zero width space")).to_have_text("U+200B")
    expect(page.locator(".campaign")).to_contain_text("Campaign of 3 messages")


def test_search_and_bulk_labelling_by_keys(serve, page, texts):
    site = held(serve, texts.unlike)
    page.goto(f"{site.url}/queue")
    page.keyboard.press("j")
    press(page, "Enter")
    assert "/message?" in page.url
    page.goto(f"{site.url}/queue")
    page.keyboard.type("/ the ")
    press(page, "Enter")
    expect(page.locator(".rows li")).to_contain_text(["Zebra"])
    page.goto(f"{site.url}/queue?order=oldest")
    page.keyboard.type("jxjjx")
    expect(page.locator("#selected")).to_have_text("2 selected")
    press(page, "s")
    assert {item.text for item in site.filter.queue()} == {texts.unlike[1], texts.unlike[3]}
    press(page, "u")
    page.keyboard.press("a")
    press(page, "h")
    assert [one.label for one in site.filter.messages()] == ["ham"] * 4


def test_a_scope_is_chosen_by_key_and_a_list_asks_before_it_moves_more(serve, page, texts):
    site = serve("held")
    site.filter.process(Message(texts.unlike[2], account=account) for account in "aab")
    page.add_init_script("window.now = 0; performance.now = () => window.now")
    page.goto(site.url)
    page.keyboard.type("www")
    expect(page.locator(".effects p:visible")).to_contain_text(["campaign moves 3 messages"] * 2)
    press(page, "s")
    assert len(site.filter.messages("spam")) == 3
    page.goto(f"{site.url}/spam?account=a")
    page.keyboard.press("j")
    press(page, "h")
    expect(page.get_by_role("status")).to_contain_text("source moves 2 messages of a")
    page.evaluate("window.now = 1000")
    press(page, "h")
    assert page.url.endswith("/spam?account=a") and len(site.filter.messages("inbox")) == 2


def test_on_a_phone_all_fits_and_not_spam_releases(site, browser, texts):
    site.filter.process([Message(texts.spam, "a"), Message("x" * 3000, "y" * 250, "z" * 250)])
    site.filter.rollback(0)
    phone = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}
    with browser.new_context(**phone) as context:
        page = context.new_page()
        others = (
            "/try",
            "/models",
            "/rules",
            "/templates",
            f"/rule?action=hold&sender={'z' * 250}",
        )
        for path in ("/", "/messages", f"/message?id={'y' * 250}", *others, "/spam"):
            page.goto(site.url + path)
            assert page.evaluate("document.documentElement.scrollWidth") == 360, path
            assert page.evaluate(TOUCHING) == [], path
        page.locator("[data-id=a]").get_by_role("button", name="Not spam").tap()
        expect(page.get_by_role("status")).to_contain_text("Labelled ham")
        page.goto(f"{site.url}/rules")
        assert len({one.bounding_box()["y"] for one in page.locator(".heading a").all()}) == 1
    assert site.filter.message("a").folder == "inbox"


def test_signing_in_returns_to_the_page_and_names_the_reviewer(serve, page, texts):
    site = held(serve, texts.unlike[:2], review_token="r" * 16)
    page.goto(f"{site.url}/queue?search=the%20%26&order=oldest")
    page.get_by_label("Name").fill("night désk")
    page.get_by_label("Review token").fill("r" * 16)
    press(page, "Enter")
    assert page.url == f"{site.url}/queue?search=the%20%26&order=oldest"
    press(page, "1")
    id = showing(page)
    press(page, "h")
    assert site.filter.history(id)[0].reviewer == "night désk"
    page.get_by_role("link", name="night désk").click()
    page.get_by_label("Name").fill("day")
    expect(page.get_by_label("Review token")).to_have_count(0)
    press(page, "Enter")
    press(page, "u")
    expect(page.get_by_role("status")).to_contain_text("no label of yours")
    second = showing(page)
    press(page, "s")
    assert (site.filter.message(id).label, site.filter.history(second)[0].reviewer) == (
        "ham",
        "day",
    )
    with page.expect_navigation():
        page.get_by_text("Sign out").click()
    page.goto(f"{site.url}/queue")
    assert page.url.endswith("/login")


def test_a_domain_is_blocked_and_a_sender_trusted_by_keys_after_a_preview(serve, page):
    site = serve("held")
    site.filter.process(
        [
            Message(f"Pay the fee at https://{host}.bad.example/pay", host, "EXBANK")
            for host in ("a", "b")
        ]
    )
    page.add_init_script("window.now = 0; performance.now = () => window.now")
    page.goto(f"{site.url}/message?id=a")
    press(page, "b")
    expect(page.get_by_role("status")).to_contain_text("route of 2 of the last 2 messages")
    page.keyboard.press("b")  # Too soon to have read that.
    press(page, "Escape")
    assert site.filter.rules() == []
    for key in "bt":
        press(page, key)
        page.evaluate("window.now = 1000")
        press(page, key)
        assert page.url.endswith("/message?id=a")
    added = [rule.in_words() for rule in site.filter.rules()]
    assert added == ["allow sender exbank", "block domain bad.example"]
    assert site.filter.history("a") == []


def test_a_category_is_corrected_by_keys_and_lists_filter_by_it(site, page, texts):
    site.filter.process([Message(texts.unlike[1], "a"), Message(texts.unlike[3], "b")])
    site.filter.set_categories({"a": "personal", "b": "personal"})
    page.goto(f"{site.url}/message?id=a")
    page.keyboard.type("gt")
    press(page, "Enter")
    assert site.filter.message("a").category == "transaction"
    kept = site.filter.report_spam("A text that never came this way").id
    page.goto(f"{site.url}/message?id={kept}")
    page.keyboard.press("g")
    press(page, "Enter")
    expect(page.get_by_role("status")).to_have_text("Choose a category first.")
    press(page, "4")
    page.get_by_label("Category").select_option("transaction")
    with page.expect_navigation():
        page.get_by_role("button", name="Search").click()
    expect(page.locator(".rows li")).to_contain_text(["Grandad"])
    expect(page.locator(".rows li")).to_have_count(1)


def test_rollback_and_erasure_ask_first(site, page, texts):
    site.filter.train([texts.unlike[0]], ["ham"])
    site.filter.process([Message(texts.ham, "a")])
    page.goto(f"{site.url}/models")
    page.get_by_text("Roll back").first.click()  # With no listener, the question is declined.
    assert site.filter.status().model.version == 2
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_text("Roll back").first.click()
    expect(page.get_by_role("status")).to_contain_text("Version 1 is now active.")
    page.goto(f"{site.url}/message?id=a")
    page.get_by_role("button", name="Erase").click()
    expect(page.locator(".text")).to_have_text("The text has been erased.")


def test_the_report_leads_to_messages_and_like_the_docs_needs_no_other_site(site, page, texts):
    site.filter.process([Message(texts.unlike[0], account="acme")])
    site.clock.advance(120)
    site.filter.process([Message(text, account="acme") for text in texts.unlike[1:]])
    since = site.clock.now() - 60
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(f"{site.url}/report?since={since}", timeout=120_000)
    expect(page.frame_locator("iframe").locator("header")).to_contain_text("3 messages")
    with page.expect_navigation():
        page.frame_locator("iframe").get_by_role("link", name="acme").click()
    expect(page.locator(".rows li")).to_have_count(3)
    press(page, "7")
    assert page.url.endswith("/models")
    page.goto(f"{site.url}/docs")
    page.locator(".opblock-summary").first.click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"p_spam"')
    assert site.filter.message("m1").text == "Claim your fr33 prize now"
    assert all(url.startswith((site.url, "blob:", "data:")) for url in fetched)


def test_a_flood_leads_from_any_page_to_its_account_and_to_the_rule(serve, tmp_path, page):
    name = "<b>a&b</b> shop"
    Filter.open(tmp_path / "new.db").close()
    site = serve(path=tmp_path / "new.db")
    site.filter.process([Message("See you at the station", account="chat")] * 3)
    site.filter.process(
        Message(f"Your verification code is {n}", account=name) for n in range(493_000, 493_400)
    )
    site.filter.tick()
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{site.url}/accounts")
    assert page.inner_text("tbody tr").split()[:6] == [*name.split(), "flood", "of", "codes", "400"]
    page.click("tbody a")
    assert "4930" not in page.inner_text("main table")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.click("text=Limit it")
    assert page.input_value("[name=account]") == name
    assert page.input_value("[name=per_hour]") == "50"

    assert [one["messages"] for one in site.http.get("/v1/accounts").json()] == [400, 3]
    assert site.http.get("/v1/account", params={"name": name}).json()["days"][0]["messages"] == 400
    assert site.http.get("/v1/account?name=chat2").status_code == 404


def test_a_page_of_another_origin_can_neither_read_nor_label(serve, page, texts, tmp_path):
    site = serve()
    site.filter.process([Message(texts.ham, "a")])
    other = tmp_path / "other.html"
    other.write_text(
        f'<form method="post" action="{site.url}/label"><input name="id" value="a">'
        '<button name="label" value="spam">Go</button></form>'
    )
    page.goto(other.as_uri())
    read = "url => fetch(url).then(answer => answer.text(), () => 'refused')"
    assert page.evaluate(read, f"{site.url}/v1/messages/a") == "refused"
    page.get_by_text("Go").click()
    expect(page.get_by_role("alert")).to_contain_text("another Origin")
    assert site.filter.history("a") == []
