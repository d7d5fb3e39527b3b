"""Fills a template that extends `document.html`, the look that all documents share."""

import re
from functools import cache
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from spamloop.atomic import replacing
from spamloop.errors import InputError
from spamloop.plural import counted
from spamloop.report import notation
from spamloop.report.truth_verdict import imitations_told, measured
from spamloop.text.codes import mask_codes

_DATABASE_OPENING = b"SQLite format 3"


def with_code(sentence: str) -> Markup:
    """
    >>> print(with_code("Run `a < b`."))
    Run <code>a &lt; b</code>.
    """
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(sentence))))


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("spamloop.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    written = "duration", "excerpt", "moment", "number", "percent", "probability"
    environment.filters.update({name: getattr(notation, name) for name in written}, code=with_code)
    environment.filters["counted"] = counted
    environment.filters.update(masked=mask_codes, measured=measured, imitations=imitations_told)
    environment.globals.update(whole_range=notation.whole_range, notation=notation)
    return environment


def render(package: str, template: str, **values: object) -> str:
    """`template` is a file in the `templates` folder of `package`."""
    return _environment(package).get_template(template).render(values)


def first_bytes(path: Path, count: int) -> bytes:
    """Empty if there is no such file."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(count)


def save(path: Path, content: str) -> None:
    """It quotes messages, so a new file is its owner's alone, as the database is."""
    if first_bytes(path, len(_DATABASE_OPENING)) == _DATABASE_OPENING:
        raise InputError(f"The page would overwrite the database {path}. Choose another --out.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            if not path.exists():
                draft.chmod(0o600)
            draft.write_text(content, encoding="utf-8", errors="replace", newline="\n")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another --out.") from None
