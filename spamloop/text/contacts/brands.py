"""Whether a host is a known brand's own, borrows a brand's name, or misspells one."""

import re
from functools import cache
from importlib.resources import files

from spamloop.text.contacts import hosts
from spamloop.text.reader.characters import describe
from spamloop.text.words import is_word

# A shorter name turns up inside other words by chance: "chase" in "purchase".
_DISTINCT_NAME = 6
_LETTERS = re.compile("[a-z]+")
_LOOK_ALIKE_DIGITS = str.maketrans("01345l", "oieasi")


@cache
def _brands() -> tuple[frozenset[str], frozenset[str]]:
    """Names and domains."""
    lines = files(__package__).joinpath("brands.txt").read_text("utf-8").splitlines()
    names, domains = zip(*(line.split(":") for line in lines if line[0] != "#"), strict=True)
    return frozenset(" ".join(names).split()), frozenset(" ".join(domains).split())


def is_brand_domain(host: str) -> bool:
    domains = _brands()[1]
    if not domains.isdisjoint(hosts.parents(host)):
        return True
    suffix = hosts.registry_suffix(host)
    ending = suffix.rpartition(".")[2]
    name = host.removesuffix(f".{suffix}").rpartition(".")[2]
    sold_to_anyone = hosts.listed("abused_endings"), hosts.listed("common_endings")
    is_national = len(ending) == 2 and not any(ending in each for each in sold_to_anyone)
    return is_national and f"{name}.*" in domains


def names_brand(name: str) -> bool:
    """`name` is a host without its suffix.

    >>> [names_brand(name) for name in ("royal-mail.fees", "uspstrack", "purchase")]
    [True, True, False]
    """
    return _has_name(name, _brands()[0])


def misspells_brand(name: str) -> bool:
    """By look-alike characters, or by one letter added, dropped, changed or swapped.

    >>> [misspells_brand(name) for name in ("paypa1", "arnazon-pay", "netfliix", "parcels")]
    [True, True, True, False]
    """
    if _has_name(_shape(name), _shapes()):
        return True
    pieces = [p for p in re.split(r"[.-]", name) if len(p) >= _DISTINCT_NAME and not is_word(p)]
    return any(not _near_names().isdisjoint(_with_deletions(piece)) for piece in pieces)


def _has_name(text: str, names: frozenset[str]) -> bool:
    affixes = _affixes()
    pieces = {*text.replace("-", ".").split("."), *_LETTERS.findall(text)}
    if any(piece in names or affixes.sub("", piece) in names for piece in pieces):
        return True
    return bool(_distinct(names).search(text.replace("-", "").replace(".", "")))


@cache
def _affixes() -> re.Pattern[str]:
    lures = "|".join(sorted(hosts.listed("lures")))
    return re.compile(rf"^(?:my|e(?=....)|{lures})|(?<=...)(?:online|app|pay|id|{lures}).*")


@cache
def _distinct(names: frozenset[str]) -> re.Pattern[str]:
    return re.compile("|".join(sorted(name for name in names if len(name) >= _DISTINCT_NAME)))


def _shape(name: str) -> str:
    latin = "".join(c if c.isascii() else describe(c).latin for c in name)
    return latin.translate(_LOOK_ALIKE_DIGITS).replace("rn", "m").replace("vv", "w")


@cache
def _shapes() -> frozenset[str]:
    return frozenset(_shape(name) for name in _brands()[0] if len(name) > 3)


@cache
def _near_names() -> frozenset[str]:
    names = (name for name in _brands()[0] if len(name) >= _DISTINCT_NAME)
    return frozenset(n for name in names for n in _with_deletions(name) if len(n) >= _DISTINCT_NAME)


def _with_deletions(word: str) -> list[str]:
    return [word, *(word[:index] + word[index + 1 :] for index in range(len(word)))]
