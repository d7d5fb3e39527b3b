"""SMPP's times, YYMMDDhhmmsstnnp, for a message that waits in the spool."""

import re
from datetime import UTC, datetime

from spamloop.clock import DAY, HOUR
from spamloop.gateways.smpp.pdu import Sm

_TIME = re.compile(rb"(\d\d)" * 6 + rb"\d(\d\d)([-+R])")
_UNITS = (365 * DAY, 30 * DAY, DAY, HOUR, 60, 1)


def lapses_at(sm: Sm, arrived: float) -> float | None:
    """None if it has no validity, or one that only the SMSC can judge."""
    if seconds := _relative(sm.validity):
        return arrived + seconds
    if not (found := _TIME.fullmatch(sm.validity)):
        return None
    year, month, day, hour, minute, second, quarters = map(int, found.groups()[:7])
    try:
        local = datetime(2000 + year, month, day, hour, minute, second, tzinfo=UTC)
    except ValueError:
        return None
    return local.timestamp() - quarters * 900 * (1 if found[8] == b"+" else -1)


def after_waiting(sm: Sm, seconds: float) -> Sm:
    """Relative times would start again at the SMSC, so they lose the whole minutes waited."""
    if (waited := int(seconds // 60) * 60) <= 0:
        return sm
    return sm._replace(schedule=_less(sm.schedule, waited), validity=_less(sm.validity, waited))


def _relative(time: bytes) -> int:
    if not (found := _TIME.fullmatch(time)) or found[8] != b"R":
        return 0
    return sum(int(count) * unit for count, unit in zip(found.groups(), _UNITS, strict=False))


def _less(time: bytes, waited: int) -> bytes:
    """
    >>> _less(b"000001000000000R", 600)
    b'000000235000000R'
    """
    if not (seconds := _relative(time)):
        return time
    left, written = max(seconds - waited, 1), b""
    for unit in _UNITS:
        count, left = divmod(left, unit)
        written += b"%02d" % min(count, 99)
    return written + b"000R"
