"""Host names: their canonical form, their parts by the Public Suffix List, and who runs them."""

import ipaddress
import tomllib
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from spamloop.text.reader.endings import top_level_domains

CACHE_SIZE = 2**15
LONGEST_HOST = 253
_RESERVED_ENDINGS = ("example", "test")


@cache
def listed(name: str) -> frozenset[str]:
    """One list of hosts.toml."""
    lists = tomllib.loads(files(__package__).joinpath("hosts.toml").read_text("utf-8"))
    return frozenset(lists[name].split())


@cache
def _suffixes(only_icann: bool) -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(only_icann=only_icann)


@cache
def endings() -> frozenset[str]:
    """Every top-level domain, in ASCII."""
    return frozenset([*map(ascii_label, top_level_domains()), *_RESERVED_ENDINGS])


def ascii_label(label: str) -> str:
    """As a browser would ask for it. IDNA proper refuses some labels that browsers open."""
    if label.isascii():
        return label.lower()
    import idna

    try:
        label = idna.uts46_remap(label, std3_rules=False)
    except idna.IDNAError:
        label = label.lower()
    return label if label.isascii() else "xn--" + label.encode("punycode").decode()


def canonical_host(host: str) -> str:
    """Lower case and ASCII, without "www." or a final dot.

    >>> canonical_host("WWW.Bücher.example.")
    'xn--bcher-kva.example'
    """
    host = host.strip(".")
    host = host.lower() if host.isascii() else ".".join(map(ascii_label, host.split(".")))
    return host[4:] if host.startswith("www.") and "." in host[4:] else host


def is_address(host: str) -> bool:
    """Whether it is an IP address."""
    if not (host[-1:].isdigit() or ":" in host):
        return False
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


@lru_cache(CACHE_SIZE)
def registered_domain(host: str) -> str:
    """The part of a canonical host that one owner controls. An address or a suffix stays whole.

    A path, as in the key of a shortened link, is dropped.

    >>> [registered_domain(host) for host in ("a.b.shop.co.uk", "a.me.github.io", "bit.ly/AbC")]
    ['shop.co.uk', 'me.github.io', 'bit.ly']
    """
    host = host.partition("/")[0]
    return host if is_address(host) else _suffixes(False).privatesuffix(host) or host


def is_public_suffix(host: str) -> bool:
    """Whether unrelated owners register names directly under it.

    >>> [is_public_suffix(host) for host in ("co.uk", "github.io", "example", "bad.example")]
    [True, True, True, False]
    """
    return bool(_suffixes(False).is_public(canonical_host(host)))


@lru_cache(CACHE_SIZE)
def registry_suffix(host: str) -> str:
    """The suffix that a registry runs, such as "co.uk", and not a hosting firm."""
    return str(_suffixes(True).publicsuffix(host) or host)


def parents(host: str) -> list[str]:
    """The host and each domain above it."""
    labels = host.split(".")
    return [".".join(labels[start:]) for start in range(len(labels))]
