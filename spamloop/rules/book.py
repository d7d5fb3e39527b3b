"""Changes to the rules, and what a change would have done."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np

from spamloop.clock import Clock
from spamloop.errors import InputError, NotFoundError
from spamloop.inert import MAX_ID_LENGTH, clean
from spamloop.model.categories import CODE
from spamloop.model.costs import Thresholds
from spamloop.rule import CONDITIONS, ListImport, Rule, RulePreview, in_words
from spamloop.rules.checking import Expiry, NewRule, checked_rule
from spamloop.rules.domains import too_wide
from spamloop.storage import rules
from spamloop.storage.database import Connection, Database
from spamloop.stream.decide import Integers, decide
from spamloop.stream.rules import ActiveRules, Compared, RuleSet
from spamloop.text.contacts.senders import canonical_senders

if TYPE_CHECKING:
    from spamloop.files import ReadOptions

PREVIEW_MESSAGES = 10_000
_EXAMPLES = 5
_UNSTORED_ID = 2**62
# Under these thresholds, each stored route's stand-in probability gives that route again.
_THRESHOLDS, _P_SPAM_OF_ROUTE = Thresholds(0.25, 0.75, 0.75), np.array([0.0, 1.0, 0.5])


class ListOptions(TypedDict, total=False):
    """`by` is the condition that a list's values are for. Those before it go to every rule."""

    action: str | None
    account: str | None
    expires: Expiry
    note: str | None
    per_hour: int | None
    by: str | None
    name: str | None
    refresh: bool
    dry_run: bool
    skip_bad: bool
    reading: "ReadOptions"
    notify: Callable[[str], None]


class RuleBook:
    def __init__(
        self, database: Database, region: str | None, clock: Clock, active: ActiveRules
    ) -> None:
        self._database, self._region, self._clock, self._active = database, region, clock, active

    def add(self, given: Mapping[str, Any], author: str, replace: bool) -> Rule:
        """A rule that exists is left as it is. If only the expiry or limit differs, it is replaced,
        but a colleague's only with `replace`."""
        new = checked_rule(given, self._region, self._clock.now())
        with self._database.write() as connection:
            change = _Change(author, self._clock.now())
            ((_, same),) = self._with_same(connection, [new])
            for rule in same:
                if not (replace or rule.lists or rule.author == author or _is_alike(rule, new)):
                    raise InputError(
                        f"{rule.author} has added that already, as rule {rule.id}: "
                        f"{rule.in_words()}, {rule.until()}. To change it, say so with --replace."
                    )
            kept = change.add_own(new, same, replace)
            added = change.store(connection)
            (id,) = [kept.id] if kept else added
            return rules.get(connection, [id])[id]

    def add_many(self, given: Iterable[Mapping[str, Any]], author: str) -> int:
        now, checked = self._clock.now(), []
        for position, rule in enumerate(given):
            try:
                checked.append(checked_rule(rule, self._region, now))
            except InputError as error:
                raise InputError(f"The rule at position {position}: {error}") from None
        self._active.current()  # Reading all rules can take a second, so not under the lock.
        with self._database.write() as connection:
            change = _Change(author, self._clock.now())
            for new, same in self._with_same(connection, checked):
                change.add_own(new, same, replace=False)
            return len(change.store(connection))

    def import_list(
        self, source: Path | bytes, author: str, **options: Unpack[ListOptions]
    ) -> ListImport:
        from spamloop.rules.lists import read_list  # polars is slow to import

        if unknown := options.keys() - ListOptions.__annotations__.keys():
            raise InputError(f"An import has no {min(unknown)!r}.")
        refresh, dry_run = options.get("refresh"), options.get("dry_run")
        own = source.name if isinstance(source, Path) and source.name != "-" else ""
        name = " ".join(clean(options.get("name") or own).split())[:MAX_ID_LENGTH]
        if refresh and not name:
            raise InputError("Name the list to refresh, with --name.")
        name, now = name or "unnamed", self._clock.now()
        with self._database.read() as connection:
            before = rules.of_list(connection, name, now) if refresh else []
        listed = read_list(source, name, options, self._region, now, before)
        if refresh and not listed.rules:
            raise InputError(f"The new {name} has no rules, so the list is left as it was.")
        self._active.current()
        with self._database.read() if dry_run else self._database.write() as connection:
            change = _Change(author, self._clock.now(), name)
            kept = [change.add_listed(*pair) for pair in self._with_same(connection, listed.rules)]
            if refresh:
                ids = {rule.id for rule in kept if rule}
                change.take_back(
                    r for r in rules.of_list(connection, name, change.now) if r.id not in ids
                )
            if not dry_run:
                change.store(connection)
        return ListImport(
            name,
            added=len(change.new),
            known=len(listed.rules) - len(change.new),
            removed=len(change.removed),
            skipped=listed.skipped,
            passed_over=listed.passed_over,
            pages=sum("/" in rule.conditions.get("domain", "") for rule in {*listed.rules}),
            examples=tuple(
                in_words(r.action, r.conditions, r.per_hour) for r in change.new[:_EXAMPLES]
            ),
        )

    def remove_list(self, name: str, by: str) -> int:
        with self._database.write() as connection:
            change = _Change(by, self._clock.now(), name)
            if not (found := rules.of_list(connection, name, change.now)):
                raise NotFoundError(f"No list is named {name[:80]!r}. See `spamloop rules lists`.")
            change.take_back(found)
            change.store(connection)
        return len(change.removed)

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
            ((_, same),) = self._with_same(connection, [new])
        about = new.conditions, _warning(new), tuple(same)
        if not recent:
            return RulePreview(0, 0, 0, (), *about)
        ids, texts, senders, accounts, recipients, contacts, arrivals, route, categories = zip(
            *recent, strict=True
        )
        canonical = canonical_senders(senders, self._region)
        compared = Compared(texts, canonical, accounts, recipients, [c or "" for c in contacts])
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
            len(ids), matched, len(changed), tuple(ids[i] for i in changed[:_EXAMPLES]), *about
        )

    def _with_same(
        self, connection: Connection, checked: Sequence[NewRule]
    ) -> list[tuple[NewRule, list[Rule]]]:
        """The distinct ones, each with the rules in force that have its action and conditions."""
        known, now = self._active.catch_up(connection), self._clock.now()
        distinct = {(rule.action, known.keys(rule.values)): rule for rule in checked}
        same = [known.same(action, keys, now) for action, keys in distinct]
        found = rules.get(connection, [id for ids in same for id in ids])
        pairs = zip(distinct.values(), same, strict=True)
        return [(new, [found[id] for id in ids]) for new, ids in pairs]


@dataclass
class _Change:
    """What one person does in one step, by hand or for the list `name`."""

    author: str
    now: float
    name: str | None = None
    new: list[NewRule] = field(default_factory=list)
    replaced: list[int | None] = field(default_factory=list)
    amended: list[Rule] = field(default_factory=list)
    removed: list[int] = field(default_factory=list)

    def add_own(self, new: NewRule, same: Sequence[Rule], replace: bool) -> Rule | None:
        """Returns the rule that does its job already, if any."""
        by_hand = [rule for rule in same if not rule.lists]
        own = [rule for rule in by_hand if replace or rule.author == self.author]
        if kept := next((rule for rule in (*by_hand, *same) if _is_alike(rule, new)), None):
            # It is now somebody's own, and must outlive its lists.
            self._amend(kept, kept.expires, ())
        elif not own:
            kept = next((rule for rule in by_hand if _outlasts(rule, new)), None)
        self.removed += [rule.id for rule in own if rule is not kept]
        if not kept:
            self._add(new, own[0].id if own else None)
        return kept

    def add_listed(self, new: NewRule, same: Sequence[Rule]) -> Rule | None:
        """A list renews its own rules, and shortens nobody else's."""
        name = str(self.name)
        for rule in same:
            if rule.lists and rule.per_hour == new.per_hour:
                keeps_expiry = rule.lists != (name,) and _outlasts(rule, new)
                lists = tuple(sorted({*rule.lists, name}))
                self._amend(rule, rule.expires if keeps_expiry else new.expires, lists)
                return rule
        if not (kept := next((rule for rule in same if _outlasts(rule, new)), None)):
            self._add(new, None)
        return kept

    def take_back(self, listed: Iterable[Rule]) -> None:
        for rule in listed:
            if others := tuple(name for name in rule.lists if name != self.name):
                self._amend(rule, rule.expires, others)
            else:
                self.removed.append(rule.id)

    def store(self, connection: Connection) -> Sequence[int]:
        """Returns the ids of the new rules."""
        ids: Sequence[int] = ()
        if self.new:
            actions, values, per_hour, expires, notes = zip(*self.new, strict=True)
            columns: dict[str, Sequence[Any]] = {
                **dict(zip(CONDITIONS, zip(*values, strict=True), strict=True)),
                "action": actions,
                "per_hour": per_hour,
                "expires": expires,
                "note": notes,
                "replaces": self.replaced,
                "lists": [self.name] * len(actions),
            }
            ids = rules.add(connection, columns, self.author, self.now)
            for old, new, limit in zip(self.replaced, ids, per_hour, strict=True):
                if old and limit:
                    rules.hand_on_passed(connection, old, new)
        if self.amended:
            rules.amend(connection, self.amended)
        if self.removed:
            rules.remove(connection, self.removed, self.author, self.now)
        return ids

    def _add(self, new: NewRule, replaces: int | None) -> None:
        self.new.append(new)
        self.replaced.append(replaces)

    def _amend(self, rule: Rule, expires: float | None, lists: tuple[str, ...]) -> None:
        if (rule.expires, rule.lists) != (expires, lists):
            self.amended.append(dataclasses.replace(rule, expires=expires, lists=lists))


def _warning(new: NewRule) -> str | None:
    conditions = new.conditions
    domain = conditions.get("domain") or conditions.get("sender", "").partition("*@")[2]
    return too_wide(domain) if domain and new.action in ("block", "hold") else None


def _is_alike(rule: Rule, new: NewRule) -> bool:
    return (rule.expires, rule.per_hour) == (new.expires, new.per_hour)


def _outlasts(rule: Rule, new: NewRule) -> bool:
    return rule.per_hour == new.per_hour and (rule.expires or inf) >= (new.expires or inf)
