"""Changes to the rules, and what a change would have done."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from spamloop.clock import Clock
from spamloop.errors import InputError, NotFoundError
from spamloop.model.categories import CODE
from spamloop.model.costs import Thresholds
from spamloop.rule import CONDITIONS, Rule, RulePreview
from spamloop.rules.checking import NewRule, checked_rule
from spamloop.storage import rules
from spamloop.storage.database import Database
from spamloop.stream.decide import Integers, decide
from spamloop.stream.rules import ActiveRules, Compared, RuleSet
from spamloop.text.contacts.senders import canonical_senders

PREVIEW_MESSAGES = 10_000
_EXAMPLES = 5
_UNSTORED_ID = 2**62
# Under these thresholds, each stored route's stand-in probability gives that route again.
_THRESHOLDS, _P_SPAM_OF_ROUTE = Thresholds(0.25, 0.75, 0.75), np.array([0.0, 1.0, 0.5])


class RuleBook:
    def __init__(
        self, database: Database, region: str | None, clock: Clock, active: ActiveRules
    ) -> None:
        self._database, self._region, self._clock, self._active = database, region, clock, active

    def add(self, given: Mapping[str, Any], author: str) -> Rule:
        (id,), _ = self._store([checked_rule(given, self._region, self._clock.now())], author)
        with self._database.read() as connection:
            return rules.get(connection, [id])[id]

    def add_many(self, given: Iterable[Mapping[str, Any]], author: str) -> int:
        now, checked = self._clock.now(), []
        for position, rule in enumerate(given):
            try:
                checked.append(checked_rule(rule, self._region, now))
            except InputError as error:
                raise InputError(f"The rule at position {position}: {error}") from None
        return self._store(checked, author)[1]

    def remove(self, ids: Sequence[int], by: str) -> list[Rule]:
        numbers = [int(id) if str(id).isdecimal() and int(id) < _UNSTORED_ID else 0 for id in ids]
        with self._database.write() as connection:
            found = rules.get(connection, numbers)
            for id, number in zip(ids, numbers, strict=True):
                if number not in found or found[number].removed_at is not None:
                    state = "was removed already" if number in found else "does not exist"
                    raise NotFoundError(f"Rule {str(id)[:40]} {state}. See `spamloop rules list`.")
            rules.remove(connection, numbers, by, self._clock.now())
            return list(rules.get(connection, numbers).values())

    def preview(self, given: Mapping[str, Any]) -> RulePreview:
        """Compares the rules in force with those and this one, on the routes of arrival."""
        now = self._clock.now()
        new = checked_rule(given, self._region, now)
        with self._database.read() as connection:
            before = self._active.catch_up(connection)
            recent = rules.recent_traffic(connection, PREVIEW_MESSAGES)
        if not recent:
            return RulePreview(0, 0, 0, ())
        ids, texts, senders, accounts, recipients, contacts, arrivals, route, categories = zip(
            *recent, strict=True
        )
        senders, contacts = canonical_senders(senders, self._region), [c or "" for c in contacts]
        compared = Compared(texts, senders, accounts, recipients, contacts)
        p_spam = _P_SPAM_OF_ROUTE[list(route)]
        codes = np.array([category == CODE for category in categories])

        def routed(rule_set: RuleSet) -> tuple[Integers, int]:
            matched = rule_set.match(compared, now).limited({}, arrivals)
            routes = decide(p_spam, _THRESHOLDS, rules=matched.rules, codes=codes)
            return routes.route, len(matched.hits.get(_UNSTORED_ID, ()))

        row = _UNSTORED_ID, new.action, None, new.per_hour, False, *new.values
        (without, _), (with_it, matched) = routed(before), routed(before.updated([row], 0))
        changed = np.flatnonzero((with_it != without) & (with_it != route))[::-1]
        return RulePreview(
            len(ids), matched, len(changed), tuple(ids[i] for i in changed[:_EXAMPLES])
        )

    def _store(self, checked: Sequence[NewRule], author: str) -> tuple[list[int], int]:
        """The ids of the distinct rules, and how many are new.

        A rule that exists is left as it is, unless its expiry differs: then it is replaced.
        """
        known = self._active.current()
        distinct = {(rule.action, known.keys(rule.values)): rule for rule in checked}
        kept, replaced, new = [], [], []
        with self._database.write() as connection:
            known, now = self._active.catch_up(connection), self._clock.now()
            for (action, keys), rule in distinct.items():
                same = next(
                    iter(rules.get(connection, known.same(action, keys, now)).values()), None
                )
                if same and (same.expires, same.per_hour) == (rule.expires, rule.per_hour):
                    kept.append(same.id)
                else:
                    new.append(rule)
                    replaced += [same.id] if same else []
            if replaced:
                rules.remove(connection, replaced, author, now)
            if new:
                actions, values, per_hour, expires, notes = zip(*new, strict=True)
                columns = dict(zip(CONDITIONS, zip(*values, strict=True), strict=True))
                columns |= {
                    "action": actions,
                    "expires": expires,
                    "note": notes,
                    "per_hour": per_hour,
                }
                kept += rules.add(connection, columns, author, now)
        return kept, len(new)
