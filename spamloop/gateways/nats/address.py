"""A broker's URL, and the subjects and streams that follow from it."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from spamloop.errors import InputError

_HOST = r"(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::\d{1,5})?"
_URL = re.compile(
    rf"(?P<scheme>nats|tls)://(?:(?P<login>.*)@)?(?P<hosts>{_HOST}(?:,{_HOST})*)"
    r"(?:/(?P<prefix>[a-z0-9_-]{0,64}))?",
    re.ASCII,
)


@dataclass(frozen=True, slots=True)
class Address:
    """`login` is kept apart from `servers`, so that no message can show it.

    >>> address = Address.parse("nats://me:p%40ss@one:4222,two/sms")
    >>> address.servers, address.subject("in"), address.login
    (('nats://one:4222', 'nats://two'), 'sms.in', {'user': 'me', 'password': 'p@ss'})
    """

    servers: tuple[str, ...]
    prefix: str
    login: dict[str, str] = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> "Address":
        parts = _URL.fullmatch(url)
        if not parts:
            raise InputError(
                "The NATS URL is malformed. Write it as nats://[USER:PASSWORD@]HOST:PORT[/PREFIX], "
                "with only a-z, 0-9, - and _ in the prefix."
            )
        user, colon, password = (parts["login"] or "").partition(":")
        login = {"user": user, "password": password} if colon else {"token": user}
        return cls(
            tuple(f"{parts['scheme']}://{host}" for host in parts["hosts"].split(",")),
            parts["prefix"] or "spamloop",
            {name: unquote(value) for name, value in login.items() if value},
        )

    def __str__(self) -> str:
        return ",".join(self.servers)

    def subject(self, name: str) -> str:
        return f"{self.prefix}.{name}"

    def stream(self, name: str) -> str:
        return f"{self.prefix}_{name}".upper()
