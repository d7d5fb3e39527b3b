"""Changes to the rules, and what a change would have done."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace as changed
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np

from spamloop.arrays import Integers
from spamloop.clock import Clock
from spamloop.errors import InputError, NotFoundError
from spamloop.inert import MAX_ID_LENGTH, clean
from spamloop.model.categories import CODE
from spamloop.model.costs import Thresholds
from spamloop.rule import CONDITIONS, ListImport, Rule, RulePreview
from spamloop.rules.checking import UNSTORED_ID, Expiry, checked_rule
from spamloop.rules.domains import too_wide
from spamloop.storage import rules
from spamloop.storage.database import Connection, Database
from spamloop.stream.decide import decide
from spamloop.stream.rules import ActiveRules, Compared, RuleSet
from spamloop.text.contacts.senders import canonical_senders

if TYPE_CHECKING:
    from spamloop.files import ReadOptions

PREVIEW_MESSAGES = 10_000
_EXAMPLES = 5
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
        with self._changing(author) as change:
            ((_, same),) = change.with_same([new])
            for rule in same:
                if not (replace or rule.lists or rule.author == author or _is_alike(rule, new)):
                    raise InputError(
                        f"{rule.author} has added that already, as rule {rule.id}: "
                        f"{rule.in_words()}, {rule.until()}. To change it, say so with --replace."
                    )
            kept = change.add_own(new, same, replace)
        stamp: dict[str, Any] = {"author": author, "created_at": change.now}
        return kept or changed(change.new[0], id=change.ids[0], **stamp)

    def add_many(self, given: Iterable[Mapping[str, Any]], author: str) -> int:
        now, checked = self._clock.now(), []
        for position, rule in enumerate(given):
            try:
                checked.append(checked_rule(rule, self._region, now))
            except InputError as error:
                raise InputError(f"The rule at position {position}: {error}") from None
        self._active.current()  # Reading all rules can take a second, so not under the lock.
        with self._changing(author) as change:
            for new, same in change.with_same(checked):
                change.add_own(new, same, replace=False)
        return len(change.new)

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
        before = self._database.ask(rules.of_list, name, now) if refresh else []
        listed = read_list(source, name, options, self._region, now, before)
        if refresh and not listed.rules:
            raise InputError(f"The new {name} has no rules, so the list is left as it was.")
        self._active.current()
        with self._changing(author, name, bool(dry_run)) as change:
            kept = {change.add_listed(*pair) for pair in change.with_same(listed.rules)}
            if refresh:
                change.take_back(kept)
        return ListImport(
            name,
            added=len(change.new),
            known=len(listed.rules) - len(change.new),
            removed=len(change.removed),
            skipped=listed.skipped,
            passed_over=listed.passed_over,
            pages=sum("/" in (rule.domain or "") for rule in {*listed.rules}),
            examples=tuple(rule.in_words() for rule in change.new[:_EXAMPLES]),
        )

    def remove_list(self, name: str, by: str) -> int:
        with self._changing(by, name) as change:
            change.take_back()
        if not (change.amended or change.removed):
            raise NotFoundError(f"No list is named {name[:80]!r}. See `spamloop rules lists`.")
        return len(change.removed)

    def remove(self, ids: Sequence[int], by: str) -> list[Rule]:
        numbers = [int(id) if str(id).isdecimal() and int(id) < UNSTORED_ID else 0 for id in ids]
        with self._changing(by) as change:
            found = rules.get(change.connection, numbers)
            for id, number in zip(ids, numbers, strict=True):
                if number not in found or found[number].removed_at is not None:
                    state = "was removed already" if number in found else "does not exist"
                    raise NotFoundError(f"Rule {str(id)[:40]} {state}. See `spamloop rules list`.")
            change.removed += found
        return [changed(rule, removed_at=change.now, removed_by=by) for rule in found.values()]

    def preview(self, given: Mapping[str, Any]) -> RulePreview:
        """Compares the rules in force with those and this one, on the routes of arrival."""
        new = checked_rule(given, self._region, self._clock.now())
        with self._changing("", dry_run=True) as change:
            ((_, same),), before, now = change.with_same([new]), change.known, change.now
            recent = rules.recent_traffic(change.connection, PREVIEW_MESSAGES)
        domain = new.domain or (new.sender or "").partition("*@")[2]
        warning = too_wide(domain) if domain and new.action in ("block", "hold") else None
        about = new.conditions, warning, tuple(same)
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
            return routes.route, len(matched.hits.get(new.id, ()))

        row = new.id, new.action, None, new.per_hour, False, *map(new.conditions.get, CONDITIONS)
        (without, _), (with_it, matched) = routed(before), routed(before.updated([row], 0))
        moved = [ids[at] for at in np.flatnonzero((with_it != without) & (with_it != route))[::-1]]
        return RulePreview(len(ids), matched, len(moved), tuple(moved[:_EXAMPLES]), *about)

    @contextmanager
    def _changing(self, author: str, name: str = "", dry_run: bool = False) -> Iterator["_Change"]:
        with self._database.read() if dry_run else self._database.write() as connection:
            yield (change := _Change(connection, self._active, author, name, self._clock.now()))
            if not dry_run and any(parts := (change.new, change.amended, change.removed)):
                change.ids = rules.store(connection, *parts, author, name, change.now)


class _Change:
    """What one person does in one step, by hand or for the list `name`.

    Once it is stored, `ids` are those of the `new` rules.
    """

    def __init__(
        self, connection: Connection, active: ActiveRules, author: str, name: str, now: float
    ) -> None:
        self.connection, self._active, self._author = connection, active, author
        self._name, self.now, self.ids = name, now, range(0)
        self.new, self.amended, self.removed = list[Rule](), list[Rule](), list[int]()

    def with_same(self, checked: Sequence[Rule]) -> list[tuple[Rule, list[Rule]]]:
        """The distinct ones, each with the rules in force that have its action and conditions."""
        self.known = self._active.catch_up(self.connection)
        distinct = {(new.action, self.known.keys(new.conditions.items())): new for new in checked}
        same = {key: self.known.same(*key, self.now) for key in distinct}
        found = rules.get(self.connection, [id for ids in same.values() for id in ids])
        return [(new, [found[id] for id in same[key]]) for key, new in distinct.items()]

    def add_own(self, new: Rule, same: Sequence[Rule], replace: bool) -> Rule | None:
        """Returns the rule that does its job already, if any."""
        by_hand = [rule for rule in same if not rule.lists]
        own = [rule for rule in by_hand if replace or rule.author == self._author]
        if kept := next((rule for rule in (*by_hand, *same) if _is_alike(rule, new)), None):
            # It is now somebody's own, and must outlive its lists.
            kept = self._amend(kept, kept.expires, set())
        elif not own:
            kept = next((rule for rule in by_hand if _outlasts(rule, new)), None)
        self.removed += [rule.id for rule in own if rule is not kept]
        if not kept:
            self.new.append(changed(new, replaces=own[0].id) if own else new)
        return kept

    def add_listed(self, new: Rule, same: Sequence[Rule]) -> int | None:
        """A list renews its own rules, and shortens nobody else's. Returns the id of one kept."""
        for rule in same:
            if rule.lists and rule.per_hour == new.per_hour:
                lists = {*rule.lists, self._name}
                expires = rule.expires if len(lists) > 1 and _outlasts(rule, new) else new.expires
                return self._amend(rule, expires, lists).id
        if not (kept := next((rule.id for rule in same if _outlasts(rule, new)), None)):
            self.new.append(new)
        return kept

    def take_back(self, kept: Container[int | None] = ()) -> None:
        for rule in rules.of_list(self.connection, self._name, self.now):
            if rule.id not in kept and rule.lists == (self._name,):
                self.removed.append(rule.id)
            elif rule.id not in kept:
                self._amend(rule, rule.expires, {*rule.lists} - {self._name})

    def _amend(self, rule: Rule, expires: float | None, lists: set[str]) -> Rule:
        if (rule.expires, {*rule.lists}) != (expires, lists):
            self.amended.append(rule := changed(rule, expires=expires, lists=(*sorted(lists),)))
        return rule


def _is_alike(rule: Rule, new: Rule) -> bool:
    return (rule.expires, rule.per_hour) == (new.expires, new.per_hour)


def _outlasts(rule: Rule, new: Rule) -> bool:
    return rule.per_hour == new.per_hour and (rule.expires or inf) >= (new.expires or inf)
