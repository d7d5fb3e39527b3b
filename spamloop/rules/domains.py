"""What a domain rule covers: all of a host, but on one that strangers share only a page."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from spamloop.errors import InputError
from spamloop.text.contacts import hosts
from spamloop.text.contacts.brands import is_brand_domain
from spamloop.text.contacts.find import find_contacts
from spamloop.text.contacts.hosts import is_address, is_public_suffix, listed, parents
from spamloop.text.contacts.links import refang
from spamloop.text.contacts.redirects import carried_link
from spamloop.text.contacts.senders import sender_kind

_URL = re.compile(
    r"(?:[a-z]+://(?:[^/?#]*@)?|\*?\.|\*?@)?(?P<host>\[[\da-f:]+\]|[^/?#:]*)(?::\d+)?"
    r"(?P<path>/[^?#]*)?(?:\?(?P<query>[^#]*))?(?:#.*)?",
    re.IGNORECASE,
)
_HOST = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z][a-z0-9-]{0,62}")
# Clouds name a machine after its address, under a wildcard of the Public Suffix List.
_MACHINE = re.compile(r"[a-z0-9-]*\d+-\d+-\d+-\d+\.")
_RANGE = re.compile(r"[\d.]+/(?!32)\d\d?")
_IDENTIFIER = re.compile(r"(?=[^/]*\d)[^/]{6,}")
_NAMING_PARAMETER = re.compile(r"(?i)(?:\w*(?:id|key)|v)=.")
_TRACKING_PARAMETER = re.compile(r"(?i)(?:utm_\w+|\w*clid|usp|ref|lang|hl|e?mail)=")


class UselessDomainError(InputError):
    """Public lists have such entries, so an import passes over them."""

    def __init__(self, cause_and_remedy: str, kind: str) -> None:
        super().__init__(cause_and_remedy)
        self.kind = kind


def checked_domain(written: str) -> str:
    """
    >>> [checked_domain(d) for d in ("hxxps://WWW.Bad[.]example/pay", "*.bücher.example")]
    ['bad.example', 'xn--bcher-kva.example']
    >>> [checked_domain(d) for d in ("bit.ly/AbC?x", "youtube.com/watch?t=1&v=x", "a.example/b/*")]
    ['bit.ly/AbC', 'youtube.com/watch?v=x', 'a.example/b/*']
    """
    shown = repr(written[:80])
    url = _URL.fullmatch(written if _HOST.fullmatch(written) else refang(written))
    host = hosts.canonical_host(url["host"].strip("[]")) if url else ""
    if "@" in host:
        raise InputError(f"{shown} is an e-mail address. Give its domain, or match it as text.")
    if not url or len(host) > hosts.LONGEST_HOST or not (_HOST.fullmatch(host) or is_address(host)):
        raise InputError(f"{shown} is not a domain, such as bad.example.")
    path, query = (url["path"] or "").rstrip("/"), url["query"] or ""
    if is_address(host) and _RANGE.fullmatch(written):
        raise UselessDomainError(f"{shown} is a range. A rule takes one address.", "an IP range")
    rest = path + (query and f"?{query}")
    if carried_link(host, rest)[1] or (rest and _is_short_link(host)):
        # The rule must name what messages with this link are found to have.
        found = find_contacts([f"https://{host}{rest}"])[0].split()
        named = [key[5:] for key in found if key.startswith("host:")]
        if len(named) == 1 and named != [host]:
            return named[0] if "/" in named[0] else checked_domain(_carried(host, rest, named[0]))
    if "." in host and not is_address(host) and host.rpartition(".")[2] not in hosts.endings():
        raise UselessDomainError(
            f"{shown} does not end in a top-level domain, so no link can match it.",
            "no top-level domain",
        )
    if path.endswith("/*") and path != "/*":
        return host + path
    if rest.strip("/*") and (is_shared(host) or _is_brand_host(host)):
        return _page(host, path, query)
    if _is_suffix(host):
        refusal = (
            f"{shown} is a public suffix, so the rule would cover every domain under it. "
            f"Name one, such as name.{host}."
        )
        if hosts.registry_suffix(host) == host:
            raise InputError(refusal)
        raise UselessDomainError(refusal, "a whole shared host")
    return host


def is_shared(domain: str) -> bool:
    """Whether a rule for it would cover many unrelated people.

    >>> [is_shared(d) for d in ("weebly.com", "a.weebly.com", "eu.jotform.com", "t.me/a")]
    [True, False, True, False]
    """
    if "/" in domain or is_address(domain):
        return False
    whole = ("shorteners", "chats", "redirectors", "free_hosts", "tenants", "mail_providers")
    if any(domain in listed(name) for name in whole) or _is_suffix(domain):
        return True
    return not listed("shared").isdisjoint(parents(domain)) and not _tenant(domain)


def too_wide(domain: str) -> str | None:
    """A warning, if honest messages are likely to name it."""
    if domain in listed("mail_providers"):
        return f"{domain} is a mail provider: this covers everyone with an address there."
    if is_shared(domain):
        return f"{domain} is shared: this covers everyone's pages there. Give one page's address."
    if "/" not in domain and is_brand_domain(domain) and not _tenant(domain):
        return f"{domain} is a known brand's own: this covers its genuine messages too."
    return None


def to_block(text: str, region: str | None) -> Iterator[tuple[str, str]]:
    """Conditions that would block the contacts in a text, and nobody else's.

    >>> dict(to_block("Write to jo@gmail.com, or see a.b.weebly.com/c", None))
    {'domain': 'b.weebly.com', 'contains': 'jo@gmail.com'}
    """
    found = [key.partition(":")[::2] for key in find_contacts([text], region)[0].split()]
    for host in (value for kind, value in found if kind == "host"):
        if is_shared(host):
            pages = re.findall(rf"(?i){re.escape(host)}/[\w/.?=&%~+-]*\w", refang(text))
            yield from (("domain", checked_domain(page)) for page in pages[:1])
        elif not too_wide(host):
            # Subdomains are free to rotate, so all that its owner has.
            whole = host if "/" in host else _tenant(host) or hosts.registered_domain(host)
            yield "domain", host if too_wide(whole) else whole
    for kind, value in found:
        if kind == "number" and sender_kind(value) == "long number":
            yield "number", value
        elif kind == "email" and too_wide(value.rpartition("@")[2]):
            yield "contains", value


def _carried(host: str, rest: str, destination: str) -> str:
    """The link behind all redirectors, with its path, which matters on a shared host."""
    inner = carried_link(host, rest)[0]
    return inner if destination in inner.lower() else destination


def _page(host: str, path: str, query: str) -> str:
    """Where the path names nothing in particular, as "/watch" does, a parameter must."""
    parameters = [each for each in query.split("&") if each and not _TRACKING_PARAMETER.match(each)]
    naming = [*filter(_NAMING_PARAMETER.match, parameters), *parameters]
    if query and not path:
        naming.append(query.partition("&")[0])
    if naming and not _IDENTIFIER.search(path):
        return f"{host}{path or '/'}?{naming[0]}"
    return host + path


def _is_short_link(host: str) -> bool:
    return host in listed("shorteners") or host in listed("chats")


def _is_brand_host(host: str) -> bool:
    """Or one named like a service of forms or files, under an ending that scams seldom buy."""
    first, *others = host.split(".")
    serves = first in listed("shared_labels") and others[-1:] in (["com"], ["io"], ["org"])
    return (is_brand_domain(host) or (serves and len(others) > 1)) and not _tenant(host)


@lru_cache(1)  # an import asks twice for each host
def _is_suffix(host: str) -> bool:
    return not is_address(host) and is_public_suffix(host) and not _MACHINE.match(host)


def _tenant(host: str) -> str | None:
    """One customer's own name under a hosting firm's."""
    for own, firm in pairwise(parents(host)):
        if firm in listed("free_hosts") or firm in listed("tenants"):
            return own
    return None
