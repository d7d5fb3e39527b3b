from xml.etree import ElementTree

import pytest
from twilio.request_validator import RequestValidator

KEY = "0123456789abcdef0123456789abcdef"
FORM = {
    "MessageSid": "SM01",
    "From": "+12025550100",
    "To": "+15550199",
    "ToCity": "",
    "Body": " Café & £5 + 100% 🎉\r\nsee you ",
    "addedLater": "x=y",
}


def post(site, signed_url, form=FORM, path="/v1/twilio", key=KEY, **changes):
    headers = {"X-Twilio-Signature": RequestValidator(key).compute_signature(signed_url, form)}
    return site.http.post(path, data=form | changes, headers=headers)


def test_a_signed_message_is_stored_once_and_nothing_is_sent_back(serve):
    site = serve(twilio_token=KEY)
    for _ in range(2):
        answer = post(site, f"{site.url}/v1/twilio")
        assert answer.headers["content-type"].startswith("text/xml")
        assert answer.text.endswith("?><Response/>")
    stored = site.filter.message("SM01")
    assert (stored.text, stored.sender) == (FORM["Body"], "+12025550100")
    assert site.filter.status().messages == 1
    assert post(site, f"{site.url}/v1/twilio", {"Body": "no id"}).status_code == 422


def test_a_picture_without_a_body_is_a_message_and_a_status_is_not(serve):
    site = serve(twilio_token=KEY)
    for form in (
        {"MessageSid": "MM1", "NumMedia": "1"},
        {"MessageSid": "SM1", "MessageStatus": "sent"},
    ):
        assert post(site, f"{site.url}/v1/twilio", form).status_code == 200
    assert [(message.id, message.text) for message in site.filter.messages()] == [("MM1", "")]


def test_an_opt_out_reaches_the_application_whoever_sends_it(serve):
    site = serve("held", twilio_token=KEY, twilio_redirect="https://a.example", twilio_held="keep")
    site.filter.add_rule("block", sender=FORM["From"])
    forms = {"Body": "Arrêt", "OptOutType": "STOP"}, {"Body": " Stop "}, {"Body": "Stop by at 5"}
    answers = [post(site, f"{site.url}/v1/twilio", FORM | form).text for form in forms]
    assert [">https://a.example</Redirect>" in answer for answer in answers] == [True, True, False]


def test_a_wrong_signature_stores_nothing_and_is_logged(serve, caplog):
    site = serve(twilio_token=KEY)
    url = f"{site.url}/v1/twilio"
    for answer in (
        post(site, url, key="another key"),
        post(site, url, Body="altered"),
        post(site, url, Extra="added"),
        post(site, url, path="/v1/twilio?added=1"),
        post(site, "https://other.example/v1/twilio"),
        site.http.post("/v1/twilio", data=FORM),
    ):
        assert (answer.status_code, "X-Twilio-Signature" in answer.text) == (403, True)
    assert site.filter.status().messages == 0
    site.clock.advance(10)
    post(site, url, key="another key")
    first, second = (line for line in caplog.messages if "X-Twilio-Signature" in line)
    assert (f"does not match {url}." in first, "7 so far" in second) == (True, True)
    assert "Café" not in caplog.text


def test_without_a_key_the_webhook_is_off(site):
    assert post(site, f"{site.url}/v1/twilio", key="").status_code == 403


@pytest.mark.parametrize(
    ("public_url", "signed"),
    [
        ("https://spam.example", ["https://spam.example", "https://spam.example:443"]),
        ("https://a.example:8443/in/", ["https://a.example:8443/in", "https://a.example/in"]),
    ],
)
def test_behind_a_proxy_the_public_url_is_what_was_signed(serve, public_url, signed):
    site = serve(twilio_token=KEY, public_url=public_url, review_token="r" * 16)
    path = "/v1/twilio?line=a%20b"
    assert [post(site, base + path, path=path).status_code for base in signed] == [200, 200]
    assert post(site, site.url + path, path=path).status_code == 403


@pytest.mark.parametrize("held", ["pass", "keep"])
def test_all_but_spam_is_passed_on_to_the_application(serve, held):
    application = "https://app.example/sms?line=1&to=%3Cme%3E"
    site = serve(twilio_token=KEY, twilio_redirect=f"{application}#rc=2", twilio_held=held)

    def redirects(action):
        site.filter.add_rule(action, contains=action)
        form = FORM | {"MessageSid": action, "Body": f"Please {action} this"}
        first, retried = (post(site, f"{site.url}/v1/twilio", form).text for _ in range(2))
        assert first == retried
        return [(verb.tag, verb.text) for verb in ElementTree.fromstring(first)]

    assert redirects("allow") == [("Redirect", f"{application}#rc=2")]
    assert redirects("block") == []
    marked = [("Redirect", f"{application}&spamloop=review#rc=2")]
    assert redirects("hold") == (marked if held == "pass" else [])
