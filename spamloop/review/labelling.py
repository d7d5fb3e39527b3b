"""Giving labels, previewing them and taking them back."""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

from spamloop.campaigns.reach import Reach, default_scope, read_reach
from spamloop.clock import Clock
from spamloop.config import Config
from spamloop.errors import InputError, NotFoundError
from spamloop.records import SCOPES, Label, LabelPreview, Scope
from spamloop.review import moves
from spamloop.storage import campaigns, erasure, labels, ledger, messages, queue, unsettled
from spamloop.storage.campaigns import Origin
from spamloop.storage.database import Connection, Database
from spamloop.storage.labels import Given

_CAMPAIGNS_PER_STEP = 50
# Another process polls for SQLite's lock ten times a second, and must find it free.
_PAUSE_SECONDS = 0.1

# One scope for all messages, or one for each id. None is the default.
Scopes = Scope | Mapping[str, Scope | None] | None


class LabelsGiven(NamedTuple):
    """The label events that were stored, and the labels that stood in the way of the others."""

    events: list[int]
    conflicts: dict[str, Given]


class Labeller:
    """Each `as_of` is what `last_event` gave before a screen was drawn."""

    def __init__(self, database: Database, config: Config, clock: Clock) -> None:
        self._database, self._config, self._clock = database, config, clock

    def last_event(self) -> int:
        with self._database.read() as connection:
            return labels.last_label_id(connection)

    def give(
        self,
        given: Mapping[str, str],
        reviewer: str,
        scope: Scopes = None,
        as_of: int | None = None,
    ) -> LabelsGiven:
        """Label messages by id. With `as_of`, none that a label since then has reached."""
        with self._database.write() as connection:
            conflicts, free = {}, []
            for id, (origin, label, own_scope) in zip(
                given, _aimed(connection, given, scope), strict=True
            ):
                held = None if as_of is None else _in_force(connection, origin)
                if (
                    held
                    and held.event > (as_of or 0)
                    and (held.reviewer != reviewer or held.seq == origin.seq)
                ):
                    conflicts[id] = held
                else:
                    free.append((origin, label, own_scope))
            events = self._store(connection, free, reviewer)
            left = self._begin(connection, events)
        if left:
            self.settle()
        return LabelsGiven(events, conflicts)

    def preview(self, given: Mapping[str, str], reviewer: str, scope: Scopes) -> LabelPreview:
        with self._database.read() as connection:
            return preview(
                connection, _aimed(connection, given, scope), reviewer, self._clock.now()
            )

    def current(self, id: str) -> Given | None:
        """The label that reaches a message, which may be another's."""
        with self._database.read() as connection:
            return _in_force(
                connection, *campaigns.origins(connection, messages.require(connection, [id]))
            )

    def overruled(self, reviewer: str, as_of: int) -> dict[str, Given]:
        """By id, the labels with which colleagues have since overruled those of `reviewer`."""
        with self._database.read() as connection:
            found = read_reach(connection, labels.labelled_campaigns(connection, as_of))
        overruled = {}
        for reach in found.values():
            own = reach.labels.values()
            for mine in {label.seq: label for label in own if label.reviewer == reviewer}.values():
                theirs = reach.of_message(mine.seq, mine.source) or mine
                if (
                    theirs.event > as_of
                    and theirs.reviewer != reviewer
                    and theirs.label != mine.label
                ):
                    overruled[mine.id] = theirs
        return overruled

    def undo(self, id: str | None, reviewer: str | None, unnamed: str = "local") -> str:
        """A reviewer who is named takes back only a label of their own."""
        by = reviewer or unnamed
        with self._database.write() as connection:
            if id is None:
                latest = labels.standing(connection, reviewer=by, traffic_only=True, limit=1)
                whose = f"The reviewer {by!r} has no label"
            else:
                seq = messages.require_one(connection, id)
                latest = labels.standing(connection, seq=seq, reviewer=reviewer, limit=1)
                whose = f"The message {id!r} has no label" + (f" by {by!r}" if reviewer else "")
            if not latest:
                raise NotFoundError(f"{whose} to undo.")
            left = self._withdraw(connection, latest, "undo", by)
        if left:
            self.settle()
        return latest[0].id

    def take_back(self, events: Sequence[int], by: str) -> list[labels.Standing]:
        """Withdraw those of the events that `by` gave and that no later label has replaced."""
        with self._database.write() as connection:
            found = labels.still_current(connection, events, by)
            left = self._withdraw(connection, found, "undo", by)
        if left:
            self.settle()
        return found

    def retract(
        self, reviewer: str | None, since: float | None, until: float | None, by: str
    ) -> int:
        if reviewer is None and since is None and until is None:
            raise InputError("Name a reviewer or a period whose labels to retract.")
        with self._database.write() as connection:
            found = to_retract(connection, reviewer, since, until)
            left = self._withdraw(connection, found, "retraction", by)
        if left:
            self.settle()
        return len(found)

    def settle(self) -> None:
        """Finish every move that is left, in short transactions between which traffic goes on."""
        with self._database.read() as connection:
            work = _by_campaign(labels.changes(connection, unsettled.events(connection)))
        steps: list[list[int]] = []
        while work:
            time.sleep(_PAUSE_SECONDS)
            with self._database.write() as connection:
                for _ in range(min(len(work), _CAMPAIGNS_PER_STEP)):
                    if steps:
                        moves.take_step(
                            connection, work[-1], steps, self._config, self._clock.now()
                        )
                    else:
                        steps = moves.settle(connection, work[-1], self._config, self._clock.now())
                    if steps:
                        break
                    unsettled.remove(connection, [change.event for change in work.pop()])

    def _store(
        self, connection: Connection, given: Sequence[tuple[Origin, str, Scope]], reviewer: str
    ) -> list[int]:
        chances = queue.chances(connection, [origin.seq for origin, _, _ in given])
        columns = defaultdict(list)
        for origin, label, scope in given:
            is_example = origin.p_spam is None
            kind = "import" if is_example else "review" if origin.seq in chances else "correction"
            row = {
                "seq": origin.seq,
                "label": label,
                "origin": kind,
                "chance": chances.get(origin.seq),
            }
            row |= (
                {"scope": None, "campaign": None}
                if is_example
                else {"scope": scope, "campaign": _campaign(origin)}
            )
            for name, value in row.items():
                columns[name].append(value)
        last = ledger.read(connection).messages
        constants = {"reviewer": reviewer, "at": self._clock.now(), "last_message": last}
        return list(labels.append(connection, columns, constants)) if given else []

    def _withdraw(
        self, connection: Connection, found: Sequence[labels.Standing], origin: str, by: str
    ) -> bool:
        columns = {"seq": [one.seq for one in found], "cancels": [one.event for one in found]}
        events = labels.append(
            connection,
            {**columns, "campaign": [one.campaign for one in found]},
            {"reviewer": by, "at": self._clock.now(), "origin": origin},
        )
        if traffic := [one.seq for one in found if one.seq > 0]:
            erasure.reconsider(connection, min(traffic))
        return self._begin(connection, events)

    def _begin(self, connection: Connection, events: Sequence[int]) -> bool:
        """Make the moves that fit in this transaction. Returns whether others are left."""
        work, now = _by_campaign(labels.changes(connection, events)), self._clock.now()
        left = work[_CAMPAIGNS_PER_STEP:] + [
            changes
            for changes in work[:_CAMPAIGNS_PER_STEP]
            if moves.settle(connection, changes, self._config, now)
        ]
        unsettled.add(connection, [change.event for changes in left for change in changes])
        return bool(left)


def preview(
    connection: Connection, given: Sequence[tuple[Origin, str, Scope]], reviewer: str, now: float
) -> LabelPreview:
    """Of these labels together. Its `scope` is the widest."""
    first, last = labels.last_label_id(connection) + 1, ledger.read(connection).messages
    new, accounts = defaultdict(list), Counter[str]()
    for event, (origin, label, scope) in enumerate(given, first):
        own = origin.seq, cast(Label, label), scope, reviewer, last, _campaign(origin)
        new[_campaign(origin)].append(Given(event, *own, "", *origin[2:6]))
    for campaign, added in new.items():
        standing = labels.reaching(connection, [campaign])
        shift = moves.Shift(campaign, Reach(standing), Reach([*standing, *added]), added, [])
        for step, segments in enumerate(shift.steps(connection) or [[]]):
            for copy, _, folder in shift.moves(connection, segments, now, with_own=not step):
                if folder != copy.folder:
                    accounts[copy.account or ""] += copy.size
    widest = max((scope for _, _, scope in given), key=SCOPES.index, default=SCOPES[0])
    return LabelPreview(widest, accounts.total(), dict(accounts.most_common()))


def _aimed(
    connection: Connection, given: Mapping[str, str], scope: Scopes
) -> list[tuple[Origin, str, Scope]]:
    origins = campaigns.origins(connection, messages.require(connection, list(given)))
    scopes = scope if isinstance(scope, Mapping) else dict.fromkeys(given, scope)
    return [
        (origin, label, scopes[id] or default_scope(origin, label))
        for (id, label), origin in zip(given.items(), origins, strict=True)
    ]


def to_retract(
    connection: Connection, reviewer: str | None, since: float | None, until: float | None
) -> list[labels.Standing]:
    """Training files go only when asked for by name: a period means what was reviewed in it."""
    return labels.standing(
        connection, reviewer=reviewer, since=since, until=until, traffic_only=reviewer is None
    )


def _campaign(origin: Origin) -> int:
    """An erased message that has lost its campaign stands alone."""
    return origin.campaign or origin.seq


def _in_force(connection: Connection, origin: Origin) -> Given | None:
    reach = Reach(labels.reaching(connection, [_campaign(origin)]))
    return reach.of_message(origin.seq, origin.source)


def _by_campaign(changes: Sequence[labels.Change]) -> list[list[labels.Change]]:
    found = defaultdict(list)
    for change in sorted(changes):
        found[change.campaign].append(change)
    return list(found.values())
