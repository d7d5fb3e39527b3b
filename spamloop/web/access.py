"""Who may do what: tokens, sign-in, and the checks on Host and Origin."""

import hmac
import re
from collections.abc import Mapping
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Literal
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException

from spamloop.clock import Clock
from spamloop.config import Server
from spamloop.errors import ConfigError

Role = Literal["submit", "review"]

_SOUND_TOKEN = re.compile(r"[!-~]{16,}")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?")
_PROXY_HEADERS = frozenset({"forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip"})
# Twilio's requests carry a signature in place of a token.
_PUBLIC_PATHS = frozenset({"/healthz", "/docs", "/openapi.json", "/login", "/v1/twilio"})
# A route that is not listed is for reviewers only.
_GATEWAY_ROUTES: dict[tuple[str, str], tuple[Role, ...]] = {
    ("POST", "/v1/messages"): ("submit",),
    ("POST", "/v1/score"): ("submit", "review"),
    ("POST", "/v1/reports"): ("submit", "review"),
    ("GET", "/v1/outcomes"): ("submit", "review"),
    ("GET", "/metrics"): ("submit", "review"),
}


def is_public(path: str) -> bool:
    return path in _PUBLIC_PATHS or path.startswith("/static/")


class Access:
    """With no token all is open, to this machine alone. With any, each role needs its own."""

    def __init__(self, settings: Server, clock: Clock) -> None:
        self._clock = clock
        self._tokens = _checked_tokens(settings)
        self.has_sign_in = bool(self._tokens)
        public = urlsplit((settings.public_url or "").lower())
        self._public_origin = f"{public.scheme}://{public.netloc}" if public.netloc else None
        names = (settings.host, public.netloc, *settings.allowed_hosts)
        self._names = {_host_name(name) for name in names} - {""}

    def check(
        self, method: str, path: str, headers: Mapping[str, str], signed_in_until: float
    ) -> None:
        """Raise an HTTPException if the request is refused. Header names are in lower case."""
        self._check_host(headers.get("host", ""))
        self._check_origin(method, path, headers)
        if is_public(path):
            return
        if not self._tokens:
            if not _PROXY_HEADERS.isdisjoint(headers):
                raise HTTPException(403, "Requests through a proxy need tokens to be configured.")
            return
        needed = _GATEWAY_ROUTES.get((method, path), ("review",))
        scheme, _, token = headers.get("authorization", "").partition(" ")
        role = "review" if self.is_signed_in(signed_in_until) else None
        if scheme.lower() == "bearer":
            role = self.role_of(token)
        if role is None:
            cause = f"Send the {' or '.join(needed)} token as 'Authorization: Bearer TOKEN'."
            raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})
        if role not in needed:
            raise HTTPException(403, f"This needs the {needed[0]} token, not the {role} token.")

    def is_signed_in(self, until: float) -> bool:
        return self._clock.now() < until

    def session_key(self, cookie: str) -> str:
        """The hash that a session is stored under. A new review token ends every session."""
        return hmac.digest(self._tokens.get("review", b""), cookie.encode(), "sha256").hex()

    def role_of(self, token: str) -> Role | None:
        given = token.strip().encode()
        return next((r for r, t in self._tokens.items() if hmac.compare_digest(given, t)), None)

    def _check_host(self, host: str) -> None:
        # Another site can point its own name at this machine. It cannot do so with an address.
        name = _host_name(host)
        if not (name in self._names or _is_loopback(name) or (self._tokens and _address(name))):
            raise HTTPException(
                403, "The Host header names another site. Add yours to server.allowed_hosts."
            )

    def _check_origin(self, method: str, path: str, headers: Mapping[str, str]) -> None:
        if origin := headers.get("origin"):
            own = origin == self._public_origin or origin.partition("://")[2] == headers["host"]
        else:
            own = headers.get("sec-fetch-site", "none") in ("none", "same-origin") or (
                # A link to a page may be followed from anywhere.
                method == "GET"
                and headers.get("sec-fetch-dest") == "document"
                and not path.startswith("/v1/")
            )
        if not own:
            raise HTTPException(
                403, "Requests from another Origin are refused. Behind a proxy, set public_url."
            )


def _checked_tokens(settings: Server) -> dict[Role, bytes]:
    tokens: dict[Role, bytes] = {}
    roles: tuple[Role, ...] = ("submit", "review")
    for role, secret in zip(roles, (settings.submit_token, settings.review_token), strict=True):
        if secret is None:
            continue
        if not _SOUND_TOKEN.fullmatch(secret.get_secret_value()):
            raise ConfigError(
                f"The {role} token needs 16 or more ASCII characters, without spaces. "
                "Make one with `openssl rand -hex 24`."
            )
        tokens[role] = secret.get_secret_value().encode()
    if len(set(tokens.values())) < len(tokens):
        raise ConfigError("The submit and review tokens are the same. Give each its own.")
    exposure = (
        (not _is_loopback(settings.host) and f"on {settings.host}")
        or (settings.public_url and "at a public_url")
        or (settings.allowed_hosts and "under allowed_hosts")
    )
    if exposure and not tokens:
        raise ConfigError(
            f"Refusing to serve {exposure} without a token: others could read and label messages. "
            "Set SPAMLOOP_SUBMIT_TOKEN and SPAMLOOP_REVIEW_TOKEN, or stay on 127.0.0.1."
        )
    return tokens


@lru_cache(maxsize=64)
def _host_name(host: str) -> str:
    """
    >>> [_host_name(host) for host in ("Example.org:80", "[::1]:8000", "a@b")]
    ['example.org', '::1', '']
    """
    parts = _HOST.fullmatch(host.lower())
    return (parts[1] or parts[2]) if parts else ""


def _address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name == "localhost"
