import gzip
import json

import openpyxl
import polars as pl
import pytest

from spamloop import Filter, Message
from spamloop.errors import InputError, NotFoundError
from spamloop.rules.lists import read_list
from tests.rules.conftest import DELIVERING, routes

ADBLOCK = """[Adblock Plus 2.0]
! Title: example list
||bad-one.top^
||bad-two.top^$document,popup
||hacked.example/pay/now.php^$all
news.example.com##.advert
##.banner
@@||good.example.com^
||cdn.example^$third-party,script
/banner/*/img^
"""
FEED = """phish_id,url,detail_url,verified
1,"https://bad-one.top/login?a=1,2",https://reports.example/1,yes
2,https://bad-two.top/a,https://reports.example/2,yes
"""
BOTH, NUMBERS = ["bad-one.top", "bad-two.top"], ["+12025550143", "+12025550144"]
PHRASES = ["выигрыш", "бесплатные деньги", "кредит за минуту"]


def values(source, by=None, **options):
    source = source.encode() if isinstance(source, str) else source
    listed = read_list(source, "list", {"by": by, **options}, None, 0.0)
    return [rule.conditions[by or "domain"] for rule in listed.rules]


@pytest.mark.parametrize(
    ("source", "by", "expected"),
    [
        (FEED, None, BOTH),
        (gzip.compress(FEED.encode()), None, BOTH),
        ('# Dump\n#\n# id,added,url\n"1","2026-01-01","http://bad-one.top/a"\n', None, BOTH[:1]),
        ("1;bad-one.top;phishing\n2;bad-two.top;malware\n", None, BOTH),
        ("Adresse,Grund\nbad-one.top,Paket\nbad-two.top,Maut\n", None, BOTH),
        ('[{"id": 1, "url": "http://bad-one.top/"}, {"id": 2, "url": "bad-two.top"}]', None, BOTH),
        ('["bad-one.top", "bad-two.top"]', None, BOTH),
        ('{"name": "tolls", "domains": ["bad-one.top", "bad-two.top"]}', None, BOTH),
        ("12025550143.0\tLoans\n12025550144.0\tPoll\n", "sender", NUMBERS),
        ("EXLOAN\t# loans\n3\t# a network\n", "sender", ["exloan", "3"]),
        ("address=/bad-one.top/0.0.0.0\nbad-two.top CNAME .\n", None, BOTH),
        ("0.0.0.0\tbad-one.top\n0.0.0.0\tbad-two.top\tlocalhost\n", None, BOTH),
        ("bad-one.top ; tolls\nbad-two.top # see #4\n", None, BOTH),
        ("Number,Name\n+12025550143,Loan offers\n+12025550144,Survey\n", "sender", NUMBERS),
        ("Wer;Rufnummer\nKredit;'+12025550143\nUmfrage;+1 202 555 0144\n", "sender", NUMBERS),
        ("Blocked in May\n\nPhone number\n+12025550143\n12025550144\n", "number", NUMBERS),
        ("EXLOAN\n+12025550143\n", "sender", ["exloan", NUMBERS[0]]),
        ("\r\n".join(PHRASES).encode("cp1251"), "contains", PHRASES),
        ("win, now\nphrase\npay, today\n", "contains", ["win, now", "phrase", "pay, today"]),
        ('Keyword,Added\n"win, now",May\n', "contains", ["win, now"]),
    ],
)
def test_what_a_list_yields(source, by, expected):
    assert values(source, by) == expected


def test_workbooks_and_parquet_are_read_as_tables(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Blocked"], [], ["Name", "Number"], ["Loans", 12025550143], ["Poll", NUMBERS[1]]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    pl.DataFrame({"id": [1, 2], "url": BOTH}).write_parquet(tmp_path / "b.parquet")
    assert values(tmp_path / "a.xlsx", "sender") == NUMBERS
    assert values(tmp_path / "b.parquet") == BOTH


@pytest.mark.parametrize(
    ("source", "options", "reason"),
    [
        ('[{"action": "block", "domain": "a.top", "acount": "acme"}]', {}, "no 'acount'"),
        ('[{"domain": "a.top", "expiry": "7d"}]', {}, "no 'expiry'"),
        ('[{"action": "allow", "domain": "a.top"}]', {"action": "block"}, "own action"),
        ('[{"domain": "a.top", "account": "a"}]', {"account": "b"}, "own account"),
        ("action,domain,acount\nblock,a.top,acme\n", {}, "no 'acount'"),
        ("EXLOAN,Loan offers\nEXPOLL,Survey\n", {"by": "sender"}, "--column"),
        ("Number,Name\n1.20256E+10,Loans\n", {"by": "sender"}, "line 2.*rounded"),
        (b"%PDF-1.7\n", {"by": "contains"}, "PDF"),
    ],
)
def test_a_list_that_could_be_misread_is_refused(source, options, reason):
    with pytest.raises(InputError, match=reason):
        values(source, **options)


def test_flags_fill_in_what_whole_rules_leave_open(delivering, clock):
    given = json.dumps([{"action": "block", "domain": "bad-one.top"}]).encode()
    delivering.import_rules(given, account="acme", expires="7d")
    delivering.import_rules(b"Action,Sender,Account\nallow,EXBANK,bank\n")
    found = [(rule.in_words(), rule.expires) for rule in delivering.rules()]
    assert found == [
        ("allow sender exbank and account bank", None),
        ("block domain bad-one.top and account acme", clock.now() + 7 * 86_400),
    ]


def test_an_adblock_list_blocks_only_the_sites_that_it_blocks(delivering):
    done = delivering.import_rules(ADBLOCK.encode())
    assert (done.added, done.skipped) == (3, 5)
    blocked = [*BOTH, "https://hacked.example/pay/now.php?x"]
    passed = ["news.example.com", "good.example.com", "cdn.example", "https://hacked.example/pay"]
    assert routes(delivering, *blocked, *passed) == ["spam"] * 3 + ["inbox"] * 4


def test_on_a_shared_host_only_the_listed_page_is_blocked(delivering):
    listed_and_honest = [
        ("storage.googleapis.com/bucket-7/a.html", "storage.googleapis.com/bucket-70/a.html"),
        ("form.jotform.com/240000000000001", "form.jotform.com/2400000000000012"),
        ("s3.eu-west-1.amazonaws.com/pay/a", "s3.eu-west-1.amazonaws.com/shop/a"),
        ("drive.google.com/uc?export=download&id=A1", "drive.google.com/uc?export=download&id=A"),
        ("docs.google.com/forms/d/1FAIpQL/view?usp=x", "docs.google.com/forms/d/2FAIpQL/view"),
        ("forms.unheard-of.com/f/77", "forms.unheard-of.com/f/78"),
        ("toll.weebly.com/pay", "florist.weebly.com/pay"),
        ("ec2-192-0-2-7.compute-1.amazonaws.com/a", "ec2-192-0-2-8.compute-1.amazonaws.com/a"),
        ("google.com/url?q=https://sites.google.com/view/a", "sites.google.com/view/b"),
        ("bit.ly/AbC", "bit.ly/AbD"),
    ]
    listed, honest = (
        [f"https://{u}" for u in each] for each in zip(*listed_and_honest, strict=True)
    )
    whole = [
        "https://storage.googleapis.com/",
        "gmail.com",
        "github.io",
        "printer.lan",
        "http://usps.com",
    ]
    done = delivering.import_rules("\n".join(listed + whole).encode())
    assert (done.added, done.skipped) == (len(listed), len(whole))
    respelt = ["Go to FORM.jotform[.]com/240000000000001.", "https://sites.google.com/view/a/home"]
    assert set(routes(delivering, *(f"Pay at {url} now" for url in listed), *respelt)) == {"spam"}
    assert set(routes(delivering, *honest, "mail jo@gmail.com")) == {"inbox"}


@pytest.fixture
def anywhere(address, clock):
    with Filter.open(address, DELIVERING, clock=clock) as spam_filter:
        yield spam_filter


def test_a_list_is_refreshed_and_taken_back_and_leaves_other_rules_alone(anywhere, clock):
    def in_force():
        return sorted(rule.domain[0] for rule in anywhere.rules())

    own = anywhere.add_rule("block", domain="a.top", author="day")
    anywhere.import_rules(b"b.top\n", name="theirs")
    anywhere.import_rules(b"a.top\nb.top\nc.top\nd.top\n", name="feed", expires="1d")
    anywhere.process([Message("see c.top/a")])
    clock.advance(80_000)
    again = {"name": "feed", "expires": "1d", "refresh": True}
    tried = anywhere.import_rules(b"b.top\nc.top\ne.top\n", **again, dry_run=True)
    assert (tried.added, tried.known, tried.removed, in_force()) == (1, 2, 1, [*"abcd"])
    assert anywhere.import_rules(b"b.top\nc.top\ne.top\n", **again) == tried
    with pytest.raises(InputError, match="left as it was"):
        anywhere.import_rules(b"", **again)
    clock.advance(80_000)
    assert routes(anywhere, "see c.top/a", "see d.top/a") == ["spam", "inbox"]
    found = [(one.name, one.rules, one.hits) for one in anywhere.rule_lists()]
    assert found == [("feed", 3, 2), ("theirs", 1, 0)]
    anywhere.add_rule("block", domain="e.top")
    assert (anywhere.remove_rule_list("feed"), in_force()) == (2, [*"abe"])
    assert anywhere.rules()[-1] == own and anywhere.rules()[-2].expires is None
    with pytest.raises(NotFoundError):
        anywhere.remove_rule_list("feed")


def test_a_refreshed_list_stays_of_its_kind(delivering):
    delivering.import_rules(b"EXBANK", name="banks", action="allow", by="sender", account="acme")
    delivering.import_rules(b"NORTHBANK", name="banks", refresh=True)
    assert [r.in_words() for r in delivering.rules()] == ["allow sender northbank and account acme"]
