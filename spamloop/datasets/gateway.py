"""Days of a shared gateway, assembled from real texts where the corpus folders have them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from random import Random
from typing import NamedTuple

from spamloop.clock import DAY, HOUR
from spamloop.config import Config
from spamloop.datasets.corpus import COLLECTION, find_files
from spamloop.datasets.seen import seen_by_starter
from spamloop.datasets.writing import Firm, firm_lists, misspelt, write_texts
from spamloop.files import Log, read_log
from spamloop.records import Label, Message
from spamloop.text.contacts.find import find_contacts
from spamloop.text.contacts.hosts import registered_domain
from spamloop.text.duplicates import near_duplicate_groups

# What the ham and the spam of each corpus are used for. Few are the starter's, since it must be
# refitted without those.
_CORPORA = {
    "ph-inbox.jsonl": {"ham": "notices", "spam": "scams"},
    "codes.jsonl": {"ham": "notices"},
    "mobile-money.jsonl": {"ham": "notices"},
    "smishx.jsonl": {"spam": "scams"},
    "indonesia-2016.jsonl": {"ham": "chat", "spam": "scams"},
    COLLECTION.name: {"ham": "chat"},
}
_MONDAY = 1_767_571_200.0
_CHAT_SHARE, _SPAM_SHARE = 0.2, 0.015
_FIRMS, _SHOPS, _PEOPLE, _WORDINGS_PER_FIRM = 120, 30, 2_000, 8
_TRAFFIC_BY_HOUR = (2, 1, 1, 1, 1, 2, 3, 5, 8, *[10] * 10, 8, 7, 6, 4, 3)
_BURST_SECONDS, _SMALLEST_BURST, _LARGEST_BURST, _BURST_TAIL = 2 * HOUR, 5, 100, 1.2
_BURSTS_PER_IMITATION = 4
_STOCK_WORDINGS = (
    "Thank you for your order 48213. It has been shipped, and you can track it at https://{}/track",
    "You left 3 items in your basket. Complete your purchase today at https://{}/cart",
)
_WITHHELD = re.compile(r"<[A-Z]+>")
_DIGITS = re.compile(r"\d+")


class GatewayTexts(NamedTuple):
    """`notices` have their sender, if the corpus gives it."""

    notices: list[Message]
    chat: list[str]
    scams: list[str]
    sources: list[str]

    def all(self) -> list[str]:
        return [*(one.text for one in self.notices), *self.chat, *self.scams]


class _Wording(NamedTuple):
    """`slots` are the spans of the numbers that change from copy to copy."""

    text: str
    host: str | None
    slots: list[tuple[int, int]]

    def copy(self, rng: Random) -> str:
        text = self.text
        for start, end in self.slots:
            digits = rng.randrange(10 ** (end - start - 1), 10 ** (end - start))
            text = f"{text[:start]}{digits}{text[end:]}"
        return text


class _Customer(NamedTuple):
    account: str
    sender: str
    wordings: list[_Wording]


def load_texts(config: Config) -> GatewayTexts:
    """Packaged texts stand in for each kind that no corpus folder has."""
    found: dict[str, list[Message]] = defaultdict(list)
    names, sources = {Path(file).stem for file in _CORPORA}, []
    for file, uses in _CORPORA.items():
        for path in find_files(config, file)[:1]:
            log = read_log(path, notify=lambda _: None)
            seen = seen_by_starter(one.text for one in log.messages)
            elsewhere = {row for name in seen.keys() - names for row in seen[name]}
            for row, (message, label) in enumerate(zip(log.messages, log.labels, strict=True)):
                if label in uses and row not in elsewhere and not _WITHHELD.fullmatch(message.text):
                    found[uses[label]].append(message)
            sources.append(path.stem)
    packaged = {
        "notices": [*_invented("notices"), *map(Message, write_texts("business", "ham", 200))],
        "chat": [*map(Message, write_texts("personal", "ham", 2000))],
        "scams": [*_invented("lures"), *map(Message, write_texts("personal", "spam", 20))],
    }
    sources += [f"model-written {kind}" for kind in packaged if kind not in found]
    notices, chat, scams = (packaged | found).values()
    return GatewayTexts(notices, [one.text for one in chat], [one.text for one in scams], sources)


def _invented(kind: str) -> Iterator[Message]:
    lists, rng = firm_lists(), Random(kind)
    slots = {"link": "{own_links}" if kind == "notices" else "{scam_links}", "host": "{scam_hosts}"}
    for trade in lists["trades"]:
        for position, wording in enumerate(lists[f"{trade}_{kind}"]):
            firm = Firm(lists[f"{trade}_names"][position % 2], trade)
            twin, random = misspelt(firm.slug, rng), "".join(rng.sample(firm.slug, 4))
            yield Message(
                firm.write(wording, rng, twin=twin, random=random, **slots), None, firm.name
            )


def gateway_log(
    texts: GatewayTexts, seed: int, days: int = 4, per_day: int = 10_000
) -> tuple[Log, list[bool]]:
    """The log in order of time, from a Monday on, and which of its messages are imitations."""
    rng, total = Random(f"gateway log {seed}"), days * per_day
    firms, spam = _firms(texts.notices, rng), round(_SPAM_SHARE * total)
    sent = [(firm, wording) for firm in firms for wording in firm.wordings]
    weights = [
        share * part
        for firm, share in zip(firms, _zipf(len(firms)), strict=True)
        for part in _zipf(len(firm.wordings))
    ]
    hours = rng.choices(range(24 * days), _TRAFFIC_BY_HOUR * days, k=total - spam)
    rows: list[tuple[Message, Label, bool]] = []
    for hour, (firm, wording) in zip(hours, rng.choices(sent, weights, k=len(hours)), strict=True):
        at = _MONDAY + hour * HOUR + rng.randrange(HOUR)
        if rng.random() < _CHAT_SHARE:
            person = _number(rng.randrange(_PEOPLE))
            message = Message(rng.choice(texts.chat), None, person, at, "interconnect")
        else:
            message = Message(wording.copy(rng), None, firm.sender, at, firm.account)
        rows.append((message, "ham", False))

    linked = [
        weight * bool(wording.host) * (not firm.account.startswith("shop-"))
        for (firm, wording), weight in zip(sent, weights, strict=True)
    ]
    for burst in count():
        size = int(min(_SMALLEST_BURST * rng.paretovariate(_BURST_TAIL), _LARGEST_BURST))
        if (size := min(size, total - len(rows))) <= 0:
            break
        start = _MONDAY + rng.randrange(days * DAY - _BURST_SECONDS)
        sender, copied = _number(_PEOPLE + burst), None
        if imitates := burst % _BURSTS_PER_IMITATION == 0 and any(linked):
            ((copied, wording),) = rng.choices(sent, linked)
            text = _with_look_alike(wording, rng)
            sender = rng.choice([copied.sender, sender])
        else:
            text = rng.choice(texts.scams)
        established = rng.choice([one.account for one in firms if one is not copied])
        account, (scam,) = rng.choice([established, f"trial-{burst + 1}"]), _wordings([text])
        for _ in range(size):
            at = start + rng.randrange(_BURST_SECONDS)
            rows.append((Message(scam.copy(rng), None, sender, at, account), "spam", imitates))
    rows.sort(key=lambda row: row[0].sent_at or 0)
    messages = [row[0]._replace(id=f"m{number}") for number, row in enumerate(rows, 1)]
    return Log(messages, [row[1] for row in rows], rejected=0), [row[2] for row in rows]


def _firms(notices: Sequence[Message], rng: Random) -> list[_Customer]:
    """Largest first. A wording has one firm, known by its sender or host; but shops share two."""
    groups = near_duplicate_groups([one.text for one in notices]).tolist()
    distinct = list(dict(zip(groups, notices, strict=True)).values())
    rng.shuffle(distinct)
    by_name: dict[str, list[_Wording]] = defaultdict(list)
    for one, wording in zip(distinct, _wordings([one.text for one in distinct]), strict=True):
        by_host = wording.host and registered_domain(wording.host).partition(".")[0]
        name = re.sub(r"\W", "", one.sender or by_host or f"firm{len(by_name)}")
        by_name[name.lower()].append(wording)
    firms = [
        _Customer(name, name[:11].capitalize(), wordings[:_WORDINGS_PER_FIRM])
        for name, wordings in list(by_name.items())[:_FIRMS]
    ]
    for shop in range(1, _SHOPS + 1):
        text = _STOCK_WORDINGS[shop % 2].format(f"shop{shop}.example")
        firms.insert(
            rng.randrange(len(firms)), _Customer(f"shop-{shop}", f"Shop{shop}", _wordings([text]))
        )
    return firms


def _wordings(texts: Sequence[str]) -> list[_Wording]:
    """A number may change unless that changes the text's contacts."""
    contacts = find_contacts(texts)
    spans = [(row, run.span()) for row, text in enumerate(texts) for run in _DIGITS.finditer(text)]
    changed = [
        f"{texts[row][: end - 1]}{(int(texts[row][end - 1]) + 1) % 10}{texts[row][end:]}"
        for row, (_, end) in spans
    ]
    slots = defaultdict(list)
    for (row, (start, end)), found in zip(spans, find_contacts(changed), strict=True):
        if found == contacts[row] and 3 <= end - start <= 6:
            slots[row].append((start, end))
    hosts = [re.findall(r"host:([^\s/]+)", found) for found in contacts]
    return [
        _Wording(
            text, next((host for host in hosts[row] if host in text.lower()), None), slots[row]
        )
        for row, text in enumerate(texts)
    ]


def _with_look_alike(wording: _Wording, rng: Random) -> str:
    host = wording.host or ""
    name, _, suffix = registered_domain(host).partition(".")
    word = rng.choice(firm_lists()["word"])
    twin = rng.choice([f"{name}-{word}", f"{word}-{name}", misspelt(name, rng)])
    return re.sub(re.escape(host), f"{twin}.{suffix}", wording.text, flags=re.IGNORECASE)


def _zipf(length: int) -> list[float]:
    total = sum(1 / rank for rank in range(1, length + 1))
    return [1 / rank / total for rank in range(1, length + 1)]


def _number(index: int) -> str:
    """From the ranges that North America keeps for fiction."""
    return f"+1{201 + index // 100 % 700}55501{index % 100:02}"
