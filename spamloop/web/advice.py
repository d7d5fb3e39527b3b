"""Finds the pages that do what the commands in a sentence of advice would do."""

import re
import shlex
from contextlib import suppress
from urllib.parse import urlencode

_COMMAND = re.compile("`spamloop ([^`]+)`")
_PAGES = {
    "models": ("Open Models", "/models"),
    "retrain": ("Open Models", "/models"),
    "report": ("Open the report", "/report"),
    "rules": ("Open Rules", "/rules"),
    "templates": ("Open Templates", "/templates"),
}


def links(sentence: str) -> dict[str, str]:
    """Addresses by the words to show for them.

    >>> links("Run `spamloop review retract --reviewer 'a b'`, or `spamloop retrain --force`.")
    {'Retract those labels': '/retract?reviewer=a+b', 'Open Models': '/models'}
    """
    found = {}
    for command in _COMMAND.findall(sentence):
        with suppress(ValueError):  # A reviewer's name may leave a quote open.
            match shlex.split(command):
                case ["review", "retract", *flags]:
                    names = (flag.removeprefix("--") for flag in flags[::2])
                    query = urlencode(dict(zip(names, flags[1::2], strict=True)))
                    found["Retract those labels"] = f"/retract?{query}"
                case ["rules", "add", "limit", "--account", account, "--per-hour", most]:
                    query = urlencode({"action": "limit", "account": account, "per_hour": most})
                    found["See the account"] = f"/account?{urlencode({'name': account})}"
                    found["Limit it"] = f"/rule?{query}"
                case [name, *_] if name in _PAGES:
                    found.update([_PAGES[name]])
    return found
