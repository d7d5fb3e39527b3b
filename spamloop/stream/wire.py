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
    # Decisions of one kind share their attributes, so each kind is written out once.
    endings: dict[int, tuple[str, bool]] = {}
    for decision in decisions:
        if (kind := id(decision.__dict__)) not in endings:
            endings[kind] = _ending(decision, cause_key)
        (ending, by_score), (name, route, p_spam, version) = endings[kind], decision
        if by_score and not brief:
            ending += f', "{cause_key}": {{"kind": "score", "detail": "{SCORE_DETAIL % p_spam}"}}'
        yield (
            f'{{"id": {quoted(name)}, "route": "{route}", {more}"p_spam": {p_spam}, '
            f'"model_version": {version}{ending}}}'
        )


def _ending(decision: Decision, cause_key: str) -> tuple[str, bool]:
    """The fields that have a value, and whether the score's cause must still be added."""
    fields = {name: getattr(decision, name) for name in ("category", "shadow_route", "conflict")}
    if not (by_score := decision.cause.kind == "score"):
        fields[cause_key] = {name: value for name, value in asdict(decision.cause).items() if value}
    return "".join(
        f', "{k}": {json.dumps(value)}' for k, value in fields.items() if value
    ), by_score
