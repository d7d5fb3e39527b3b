import re
from random import Random

import pytest

from spamloop.config import Config
from spamloop.errors import ConfigError
from spamloop.text.contacts.find import as_written, find_contacts
from spamloop.text.contacts.link_traits import LINK_SIGNALS, link_signals
from spamloop.text.contacts.numbers import canonical_number
from spamloop.text.contacts.senders import canonical_sender
from spamloop.text.contacts.spots import LINK, Spots

NUMBER = "number:+447700900123"
HIDING_ONE_HOST = [
    "https://www.google.com/url?q=https://bad-toll.top/a",
    "google.co.uk/url?sa=t&url=bad-toll.top",
    "https://www.google.com/amp/s/bad-toll.top/a",
    "https://bad--toll-top.translate.goog/a?_x_tr_sl=en",
    "https://bad--toll-top.cdn.ampproject.org/c/s/bad-toll.top/a",
    "https://l.facebook.com/l.php?u=https%3A%2F%2Fbad-toll.top%2Fa",
    "l.facebook.com/l.php?u=https%3A%2F%2Fgoogle.com%2Furl%3Fq%3Dhttp%253A%252F%252Fbad-toll.top",
    "https://eur01.safelinks.protection.outlook.com/?url=https%3A%2F%2Fbad-toll.top&data=05",
    "https://urldefense.com/v3/__https://bad-toll.top/a__;!!x$",
    "https://urldefense.proofpoint.com/v2/url?u=https-3A__bad-2Dtoll.top_a&d=x",
    "https://www.bing.com/ck/a?p=1&u=a1aHR0cHM6Ly9iYWQtdG9sbC50b3AvYQ&ntb=1",
    "https://bad-toll. top/a",
    "https://www.bad-toll. top now",
    "https://bad-toll .top",
    "https://bad-toll.t op/a",
    "https://bad- toll.top/a",
    "Pay at bad-toll. top/a",
]
FOUND = {
    "Claim at parcel-fix.shop": "host:parcel-fix.shop",
    "Claim at Parcel-Fix.ICU.": "host:parcel-fix.icu",
    "Claim at parcel-fix.online/a": "host:parcel-fix.online",
    "hxxps://parcel-fix[.]top/a": "host:parcel-fix.top",
    "go to bad dot example": "host:bad.example",
    "www . bad . com": "host:bad.com",
    "ｂａｄ．ｅｘａｍｐｌｅ": "host:bad.example",
    "ba\u200bd.example": "host:bad.example",
    "at пример.рф": "host:xn--e1afmkfd.xn--p1ai",
    "at xn--e1afmkfd.xn--p1ai": "host:xn--e1afmkfd.xn--p1ai",
    "chem1st.test chemi-st.test": "host:chem1st.test host:chemi-st.test",
    "аpple.com": "host:xn--pple-43d.com",
    "http://192.0.2.7:8080/a": "host:192.0.2.7",
    "http://[2001:db8::1]/a": "host:2001:db8::1",
    "https://bank.example@bad.example/a": "host:bad.example",
    "https://a:b@bad.example": "host:bad.example",
    "write to Jo.Smith@bad.example": "email:jo.smith@bad.example host:bad.example",
    "See a.shop.example.Call us": "host:a.shop.example",
    "คลิกเลยbit.ly/AbCนะ": "host:bit.ly/AbC",
    "(https://wa.me/447700900123?text=hi).": "host:wa.me/447700900123",
    "track.example/t/07700900123": "host:track.example",
    **dict.fromkeys(HIDING_ONE_HOST, "host:bad-toll.top"),
    "https://www.google.com/url?q=https://bit.ly/AbC&sa=D": "host:bit.ly/AbC",
    "https://www.google.com/search?q=cats.top": "host:google.com",
    "https://bad.example/?url=https://paypal.com": "host:bad.example host:paypal.com",
    "https://google.bad.example/url?q=http://a.test": "host:a.test host:google.bad.example",
    "ring 07700 900123": NUMBER,
    "+44 (0)7700 900-123": NUMBER,
    "0044 7700 900123": NUMBER,
    "+44 7700900123": NUMBER,
    "Call07700900123 2 claim": NUMBER,
    "call 0_77 OO-9.0.0 l23": NUMBER,
    "call oh double seven zero zero nine 00 one two three": NUMBER,
    "call " + "".join(f"{digit}\ufe0f\u20e3" for digit in "07700900123"): NUMBER,
    "07700900123 07700900124": f"{NUMBER} number:+447700900124",
    "WhatsApp +1 (202) 555-2043": "number:+12025552043",
    "Txt WIN to 80000 now": "short:80000",
    "add @Adviser_Jane": "handle:adviser_jane",
    "Telegram: adviserjane": "handle:adviserjane",
}
NOTHING = [
    "ok.so what now",
    "Paid Rs.500 today.Call me",
    "i am home.love you",
    "All done.Top up soon",
    "Your code is 482913. Never send it to anyone",
    "Your code is 04829137",
    "Order number 0123456789 ships on 01.02.2026 at 10:30",
    "TxId: 25078123456. Balance 1.250.000 or 12500000 RWF at 2024-05-26 17:19:28",
    "We sent 80000 leaflets",
    "That is all. in/out by six",
    "Open http://intranet and log in",
    "see you @home.ok",
    "version 1.2.3.4 is in notes.txt",
    "",
]


def test_each_contact_has_one_key() -> None:
    assert dict(zip(FOUND, find_contacts(list(FOUND), "GB"), strict=True)) == FOUND


def test_slips_amounts_dates_references_and_codes_are_no_contacts() -> None:
    assert find_contacts(NOTHING, "GB") == [""] * len(NOTHING)


def test_a_national_number_needs_a_region() -> None:
    assert find_contacts(["ring 07700-900123"]) == ["number:07700900123"]
    assert canonical_sender("447700900123") == canonical_sender("+44 7700 900123")
    assert Config().updated({"region": "gb"}).region == "GB"
    with pytest.raises(ConfigError, match="region"):
        Config().updated({"region": "UK"})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("hello", ""),
        ("write to jo@gmail.com", ""),
        ("bit.ly/a", "link shortener"),
        ("t.me/jane", "link chat_link"),
        ("http://192.0.2.7", "link ip_address"),
        ("tools.usps.com", "link brand_domain"),
        ("amazon.co.uk", "link brand_domain"),
        ("amazon.com and cats.top", "link abused_ending"),
        ("amazon.com.cats.top", "link abused_ending brand_in_host depth"),
        ("paypa1.com", "link common_ending brand_look_alike digits"),
        ("pаypal.com", "link common_ending brand_look_alike punycode"),
        ("cats.duckdns.org", "link common_ending free_host"),
        ("xkqzvt.ru", "link country_ending random_label"),
        ("leeds.gov.uk", "link official_ending brand_domain"),
    ],
)
def test_link_signals(text: str, expected: str) -> None:
    values = link_signals(find_contacts([text])[0])
    found = {name for name, value in zip(LINK_SIGNALS, values, strict=True) if value}
    assert found == set(expected.split())


def test_searching_only_the_spots_loses_nothing(monkeypatch, sms):
    scraps = "txt STOP to call us on 80000 @ . ( ) [.] dot www com :// %2e + 0 - kik: line id ๐"
    pieces = [*FOUND, *scraps.split()]
    rng = Random(0)
    texts = [
        rng.choice([" ", ""]).join(rng.choices(pieces, k=rng.randint(1, 4))) for _ in range(1500)
    ]
    texts += [*sms[0][::5], "a .com", "a . info", "b. ly/x", "x[.]top", "1.2.3.4/a", "x( . )top"]
    found = find_contacts(texts, "GB")

    def everywhere(self, kind):
        for row, text in enumerate(self.texts):
            words = [word.span() for word in re.finditer("[^ ]+", text)]
            yield from ((row, *span) for span in (words if kind == LINK else [(0, len(text))]))

    monkeypatch.setattr(Spots, "of", everywhere)
    monkeypatch.setattr("spamloop.text.contacts.links.is_defanged", lambda *_: True)
    assert find_contacts(texts, "GB") == found


def test_two_handles_are_whole_at_any_distance():
    texts = [f"@first_one {'-' * gap} @second_handle_here ok" for gap in range(100)]
    assert set(find_contacts(texts)) == {"handle:first_one handle:second_handle_here"}


def test_links_only_leaves_out_numbers_and_handles():
    texts = ["text shop.com to 80000", "me@b.example or @someone on +447700900123"]
    assert as_written(texts, None, links_only=True) == {
        0: "host:shop.com",
        1: "email:me@b.example host:b.example",
    }


def test_every_request_to_text_or_call_leads_to_its_short_code():
    towards = "to,2:,on,ke,al,au,an,para,sa,на,to no"
    calls = "call,ring,dial,text,txt,hubungi,hub,llama al,appelez le,call us,ring us at,โทร"
    requests = [*(f"SMS YES {word}" for word in towards.split(",")), *calls.split(",")]
    assert set(find_contacts([f"{request} 80000" for request in requests])) == {"short:80000"}


@pytest.mark.parametrize(
    ("written", "region", "key"),
    [
        ("+44 (0)7700 900123", None, "+447700900123"),
        ("44 7700 900123", "GB", "+447700900123"),
        ("011 44 7700 900123", "US", "+447700900123"),
        ("1 (202) 555-0123", "US", "+12025550123"),
        ("8 800 555 35 35", "RU", "+78005553535"),
        ("800 555 35 35", "RU", "+78005553535"),
        ("02 1234 5678", "IT", "+390212345678"),
        ("06 20 123 4567", "HU", "+36201234567"),
        ("011 15-2345-6789", "AR", "+5491123456789"),
        ("0 15 11 96123 4567", "BR", "+5511961234567"),
        ("0917 123 4567", "PH", "+639171234567"),
        ("0917 123 456789012", "PH", "0917123456789012"),
    ],
)
def test_stored_keys_of_numbers_never_change(written, region, key):
    assert canonical_number(written, region) == key
