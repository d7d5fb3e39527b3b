"""The endings of host names. Changing them changes the features."""

from functools import cache

# These make a link of a bare "name.ending". Others need a path, or a hyphen or digit in the name.
# The last three are Cyrillic, spelled as the reader spells them.
COMMON = (
    "top shop icu online site club vip live store app link click win bet fun buzz cyou cfd sbs xin "
    "bond space website support life world today digital casino vegas games cash pro dev page asia "
    "example test cc tk ml cf gq pw ws su de fr nl pl br au nz za ph th vn jp kr tw hk sg mx ch cz "
    "dk gr hu ie pt ro ua tr eu ca pk ir kz pф pyc ykp"
)


@cache
def top_level_domains() -> frozenset[str]:
    """Those of the Public Suffix List."""
    from publicsuffixlist import PSLFILE

    with open(PSLFILE, encoding="utf-8") as lines:  # noqa: PTH123
        rules = [line.split()[0] for line in lines if line.strip() and line[0] != "/"]
    return frozenset(rule.rpartition(".")[2] for rule in rules)
