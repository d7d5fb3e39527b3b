"""The link that another link carries, as a redirector's does. Nothing is fetched."""

import re
from base64 import urlsafe_b64decode
from contextlib import suppress
from urllib.parse import unquote

from spamloop.text.contacts import hosts
from spamloop.text.contacts.brands import is_brand_domain

# A whole address as a parameter or as the end of a path. Proofpoint and archives drop a slash.
_CARRIED = re.compile(r"(?i)(?:[=/?*_](?:https?:[/\\]++)|=//)(?=[\w\[])([^&\s]++)")
# Only a known redirector is believed to mean a link by a parameter with no scheme.
_BARE = re.compile(r"(?i)(?:^/(?:amp|[cvi])(?:/s)?/|[?&](?:q|u|url|to|uddg)=)([\w-]++\.[^&\s]++)")
# Most paths have none of these.
_MAY_CARRY = re.compile(r"(?i)[%=]|http|aHR0c|^/(?:amp|[cvi])/")
_BASE64_HTTP = re.compile(r"aHR0c[\w-]++", re.ASCII)
# These spell the host in one label, with "-" for a dot and "--" for a hyphen.
_PROXY = re.compile(r"([^.]+)\.(?:translate\.goog|cdn\.ampproject\.org)")


def carried_link(host: str, path: str) -> tuple[str, bool]:
    """The link inside, without its scheme, or "", and whether `host` only passes visitors on.

    Any other host stays a contact, or a scam could hide behind "?url=https://bank.example".

    >>> carried_link("l.facebook.com", "/l.php?u=https%3A%2F%2Fbad.example%2Fa&h=1")
    ('bad.example/a', True)
    >>> carried_link("bad--toll-example.translate.goog", "/a")
    ('bad-toll.example/a', True)
    """
    if proxied := _PROXY.fullmatch(host):
        return "-".join(part.replace("-", ".") for part in proxied[1].split("--")) + path, True
    if not _MAY_CARRY.search(path):
        return "", False
    passes_on = _is_redirector(host, path)
    if host.endswith("urldefense.proofpoint.com"):
        path = path.replace("-", "%").replace("_", "/")
    path = _BASE64_HTTP.sub(_decoded, unquote(unquote(path)))
    found = _CARRIED.search(path) or (passes_on and _BARE.search(path))
    return (found[1], passes_on) if found else ("", False)


def _is_redirector(host: str, path: str) -> bool:
    if host.startswith("google.") and is_brand_domain(host):
        return path.startswith(("/url", "/amp/"))
    return not hosts.listed("redirectors").isdisjoint(hosts.parents(host))


def _decoded(match: re.Match[str]) -> str:
    with suppress(ValueError):
        return "=" + urlsafe_b64decode(match[0] + "==").decode()
    return match[0]
