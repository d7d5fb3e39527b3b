"""What the structure of a text's links says. Nothing is fetched."""

import re
from array import array
from contextlib import suppress
from functools import lru_cache

from spamloop.text.contacts import brands, hosts
from spamloop.text.contacts.hosts import CACHE_SIZE, listed

# Each signal's name and the reason shown for it. Values run from 0 to 1.
LINK_SIGNALS = {
    "link": "a link",
    "shortener": "a shortened link",
    "chat_link": "a link to a chat",
    "free_host": "a link to free hosting or dynamic DNS",
    "ip_address": "a link to an IP address",
    "punycode": "a host in punycode or mixed scripts",
    "abused_ending": "a link with an often abused ending",
    "common_ending": "a link with a common ending",
    "country_ending": "a link with a country's ending",
    "official_ending": "a link to a government or school",
    "brand_domain": "links only to known brands' own domains",
    "brand_in_host": "a brand's name in a host that is not the brand's",
    "brand_look_alike": "a host spelled like a brand",
    "lure_words": "words such as secure, verify or parcel in a host",
    "hyphens": "hyphens in a host",
    "digits": "digits mixed into a host",
    "random_label": "a random-looking host",
    "depth": "a host with several subdomains",
}
# These speak for a text only if all its links have them, or a scam could add an honest link.
_REASSURING = ("official_ending", "brand_domain")
_OFFICIAL = frozenset(["gov", "edu", "mil", "gob", "gouv", "go", "govt", "ac", "gc", "gv", "nhs"])
_UNPRONOUNCEABLE = re.compile(r"[b-df-hj-np-tv-xz]{5}|^[^aeiouy]{4,}$|\d[a-z]+\d|q[^uai]|[jvx]{2}")
_NO_LINK = array("d", [0.0] * len(LINK_SIGNALS))


@lru_cache(CACHE_SIZE)
def link_signals(contacts: str) -> "array[float]":
    """A value for each of `LINK_SIGNALS`, from one text's result of `find_contacts`.

    >>> values = link_signals("host:usps-redelivery.top")
    >>> [name for name, value in zip(LINK_SIGNALS, values) if value]
    ['link', 'abused_ending', 'brand_in_host', 'lure_words', 'hyphens']
    """
    keys = contacts.split()
    mail_hosts = {key.rpartition("@")[2] for key in keys if key.startswith("email:")}
    linked = {key[5:].partition("/")[0] for key in keys if key.startswith("host:")}
    # Anyone can have a mailbox at a known brand.
    linked -= {host for host in mail_hosts if brands.is_brand_domain(host)}
    rows = [_host_signals(host) for host in linked]
    if len(rows) < 2:
        return rows[0] if rows else _NO_LINK
    columns = zip(LINK_SIGNALS, zip(*rows, strict=True), strict=True)
    return array("d", [(min if name in _REASSURING else max)(values) for name, values in columns])


@lru_cache(CACHE_SIZE)
def _host_signals(host: str) -> "array[float]":
    found = {"link": 1.0, **_describe(host)}
    return array("d", [found.get(name, 0.0) for name in LINK_SIGNALS])


def _describe(host: str) -> dict[str, float]:
    if hosts.is_address(host):
        return {"ip_address": 1}
    if host in listed("chats"):
        return {"chat_link": 1}
    domain, suffix = hosts.registered_domain(host), hosts.registry_suffix(host)
    if domain in listed("shorteners"):
        return {"shortener": 1}
    ending = _class_of_ending(suffix)
    on_platform = domain.count(".") > suffix.count(".") + 1
    is_free = on_platform or not listed("free_hosts").isdisjoint(hosts.parents(host))
    if ending == "official_ending":
        return {ending: 1, "brand_domain": brands.is_brand_domain(host)}
    if not is_free and brands.is_brand_domain(host):
        return {"brand_domain": 1}
    labels = [_unicode_label(label) for label in host.removesuffix(f".{suffix}").split(".")]
    if on_platform:
        labels = labels[: suffix.count(".") + 1 - domain.count(".")]
    name = ".".join(labels)
    names_brand = brands.names_brand(name)
    pieces = re.split(r"[.-]", name)
    return {
        ending: 1,
        "free_host": is_free,
        "punycode": "xn--" in host,
        "brand_in_host": names_brand,
        "brand_look_alike": not names_brand and brands.misspells_brand(name),
        "lure_words": min(sum(map(name.__contains__, listed("lures"))), 2) / 2,
        "hyphens": min(name.count("-"), 2) / 2,
        "digits": any(character.isdigit() for character in name),
        "random_label": any(p.isascii() and _UNPRONOUNCEABLE.search(p) for p in pieces),
        "depth": min(len(labels) - 1, 3) / 3,
    }


def _class_of_ending(suffix: str) -> str:
    """The name of its signal, or "" for the many endings that say nothing."""
    ending = suffix.rpartition(".")[2]
    if ending in ("gov", "edu", "mil") or ("." in suffix and suffix.split(".")[0] in _OFFICIAL):
        return "official_ending"
    if ending in listed("abused_endings"):
        return "abused_ending"
    if suffix in listed("common_endings"):
        return "common_ending"
    return "country_ending" if len(ending) == 2 else ""


def _unicode_label(label: str) -> str:
    if label.startswith("xn--"):
        with suppress(UnicodeError):
            return label[4:].encode().decode("punycode")
    return label
