"""Addresses and TLS of the proxy's two sides."""

import re
import ssl
from typing import NamedTuple, Self

from spamloop.config import Smpp
from spamloop.errors import ConfigError

_ADDRESS = re.compile(r"(?:(?:\[([\w:.%]+)\]|([\w.-]*)):)?(\d{1,5})", re.ASCII)


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, written: str, name: str) -> Self:
        """
        >>> [str(Address.parse(each, "listen")) for each in ("2775", "[::1]:2775")]
        ['127.0.0.1:2775', '[::1]:2775']
        """
        if not (found := _ADDRESS.fullmatch(written)) or int(found[3]) > 65_535:
            raise ConfigError(f"--{name} or smpp.{name} must be HOST:PORT, such as 127.0.0.1:2775.")
        return cls(found[1] or found[2] or "127.0.0.1", int(found[3]))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def listening_tls(settings: Smpp) -> ssl.SSLContext | None:
    if not settings.certificate:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(settings.certificate, settings.key, password="")
    except OSError as error:
        raise ConfigError(
            f"Cannot use smpp.certificate and smpp.key: {error.strerror}. "
            "Name PEM files that belong together, with no passphrase."
        ) from None
    return context


def upstream_tls(settings: Smpp) -> ssl.SSLContext | None:
    if not (trusted := settings.upstream_tls):
        return None
    try:
        return ssl.create_default_context(cafile=None if trusted is True else trusted)
    except OSError as error:
        raise ConfigError(
            f"Cannot use smpp.upstream_tls: {error.strerror}. Name a PEM file, or write true."
        ) from None
