"""A decision as JSON, the same over HTTP, NATS and standard output."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from json.encoder import encode_basestring_ascii as quoted

from spamloop.records import SCORE_DETAIL, Decision


def as_json(
    decisions: Sequence[Decision], cause_key: str = "cause", more: str = "", *, brief: bool = False
) -> Iterator[str]:
    """Several times faster than `json.dumps`.

    `more` is further fields, each ending in a comma. `brief` leaves out a cause that is the score.

    >>> json.loads(*as_json([Decision("m1", "inbox", 0.25, 1)._replace(conflict=True)]))
    {'id': 'm1', 'route': 'inbox', 'p_spam': 0.25, 'model_version': 1, 'conflict': True, \
'cause': {'kind': 'score', 'detail': 'The model gave it P(spam) 0.250.'}}
    """
    # Decisions of one kind end alike, so each kind is written out once.
    endings: dict[tuple[object, ...], str] = {}
    for decision in decisions:
        name, route, p_spam, version, category, shadow, until, cause, conflict = decision
        if (kind := (category, shadow, id(cause), conflict)) not in endings:
            endings[kind] = _ending(decision, cause_key)
        ending = endings[kind] if until is None else f', "held_until": {until}{endings[kind]}'
        if not (cause or brief):
            ending += f', "{cause_key}": {{"kind": "score", "detail": "{SCORE_DETAIL % p_spam}"}}'
        yield (
            f'{{"id": {quoted(name)}, "route": "{route}", {more}"p_spam": {p_spam}, '
            f'"model_version": {version}{ending}}}'
        )


def _ending(decision: Decision, cause_key: str) -> str:
    """The fields that have a value."""
    fields = {name: getattr(decision, name) for name in ("category", "shadow_route", "conflict")}
    if cause := decision.other_cause:
        fields[cause_key] = {name: value for name, value in asdict(cause).items() if value}
    return "".join(f', "{name}": {json.dumps(value)}' for name, value in fields.items() if value)
