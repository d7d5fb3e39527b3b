"""Giving labels, previewing them and taking them back."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, cast

from spamloop.campaigns.reach import Reach, default_scope, folder_of, read_reach
from spamloop.clock import Clock
from spamloop.config import Config
from spamloop.errors import InputError, NotFoundError, StorageUnavailableError
from spamloop.records import SCOPES, Label, LabelPreview, Scope
from spamloop.review import moves
from spamloop.storage import campaigns, erasure, labels, ledger, messages, queue, tallies
from spamloop.storage.campaigns import Origin
from spamloop.storage.database import PAUSE_SECONDS, Connection, Database
from spamloop.storage.labels import Given

_CAMPAIGNS_PER_STEP = 50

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
        return self._database.ask(labels.last_label_id)

    def give(
        self,
        given: Mapping[str, str],
        reviewer: str,
        scope: Scopes = None,
        as_of: int | None = None,
    ) -> LabelsGiven:
        """Label messages by id. With `as_of`, none that a label since then has reached."""
        conflicts, columns = {}, defaultdict[str, list[Any]](list, seq=[])
        with self._changing() as connection:
            new = proposed(connection, given, reviewer, scope)
            chances = queue.chances(connection, [one.seq for one in new])
            for id, one in zip(given, new, strict=True):
                held = None if as_of is None else _in_force(connection, one)
                is_news = held and (held.reviewer != reviewer or held.seq == one.seq)
                if held and is_news and held.event > (as_of or 0):
                    conflicts[id] = held
                    continue
                row = {name: getattr(one, name) for name in ("seq", "label", "scope", "campaign")}
                row["origin"] = "review" if one.seq in chances else "correction"
                row["chance"] = chances.get(one.seq)
                if not one.campaign:
                    row |= {"origin": "import", "scope": None, "campaign": None}
                for name, value in row.items():
                    columns[name].append(value)
            last = ledger.read(connection).messages
            constants = {"reviewer": reviewer, "at": self._clock.now(), "last_message": last}
            return LabelsGiven(list(labels.append(connection, columns, constants)), conflicts)

    def preview(self, given: Mapping[str, str], reviewer: str, scope: Scopes) -> LabelPreview:
        now = self._clock.now()
        for shift in self._database.ask(lambda c: _shifts(c, proposed(c, given, reviewer, scope))):
            if shift.others:
                with suppress(StorageUnavailableError):  # A preview works on a full disk too.
                    tallies.catch_up(self._database, now, shift.others)
        return self._database.ask(lambda c: preview(c, proposed(c, given, reviewer, scope), now))

    def current(self, id: str) -> Given | None:
        """The label that reaches a message, which may be another's."""
        with self._database.read() as connection:
            return _in_force(connection, *proposed(connection, {id: "ham"}, "", None))

    def overruled(self, reviewer: str, as_of: int) -> dict[str, Given]:
        """By id, the labels with which colleagues have since overruled those of `reviewer`."""
        with self._database.read() as connection:
            found = read_reach(connection, labels.labelled_campaigns(connection, as_of))
        return {
            mine.id: theirs
            for reach in found.values()
            for mine in {g.seq: g for g in reach.labels.values() if g.reviewer == reviewer}.values()
            if (theirs := reach.of_message(mine.seq, mine.source))
            if theirs.event > as_of and theirs.reviewer != reviewer and theirs.label != mine.label
        }

    def undo(self, id: str | None, reviewer: str | None, unnamed: str = "local") -> str:
        """A reviewer who is named takes back only a label of their own."""
        by = reviewer or unnamed
        with self._changing() as connection:
            if id is None:
                latest = labels.standing(connection, by, traffic_only=True, limit=1)
                whose = f"The reviewer {by!r} has no label"
            else:
                seq = messages.require_one(connection, id)
                latest = labels.standing(connection, reviewer, seq=seq, limit=1)
                whose = f"The message {id!r} has no label" + (f" by {by!r}" if reviewer else "")
            if not latest:
                raise NotFoundError(f"{whose} to undo.")
            return self._withdraw(connection, latest, "undo", by)[0].id

    def take_back(self, events: Sequence[int], by: str) -> list[Given]:
        """Withdraw those of the events that `by` gave and that no later label has replaced."""
        with self._changing() as connection:
            found = labels.still_current(connection, events, by)
            return self._withdraw(connection, found, "undo", by)

    def retract(
        self, reviewer: str | None, since: float | None, until: float | None, by: str
    ) -> int:
        if reviewer is None and since is None and until is None:
            raise InputError("Name a reviewer or a period whose labels to retract.")
        with self._changing() as connection:
            found = to_retract(connection, reviewer, since, until)
            return len(self._withdraw(connection, found, "retraction", by))

    def settle(self) -> None:
        """Finish every move that is left, in short transactions between which traffic goes on."""
        work, steps = self._database.ask(labels.changes), list[list[int]]()
        while work:
            time.sleep(PAUSE_SECONDS)
            with self._database.write() as connection:
                for _ in range(min(len(work), _CAMPAIGNS_PER_STEP)):
                    now = self._clock.now()
                    if steps := moves.advance(connection, work[-1], steps, self._config, now):
                        break
                    labels.settle(connection, [change.event for change in work.pop()])

    @contextmanager
    def _changing(self) -> Iterator[Connection]:
        """A transaction whose label events take effect: within it if their moves are few."""
        with self._database.write() as connection:
            last = labels.last_label_id(connection)
            yield connection
            work, now = labels.changes(connection, last), self._clock.now()
            left = work[_CAMPAIGNS_PER_STEP:] + [
                changes
                for changes in work[:_CAMPAIGNS_PER_STEP]
                if moves.advance(connection, changes, [], self._config, now)
            ]
            labels.unsettle(connection, [change.event for changes in left for change in changes])
        if left:
            self.settle()

    def _withdraw(
        self, connection: Connection, found: list[Given], origin: str, by: str
    ) -> list[Given]:
        columns = {"seq": [one.seq for one in found], "cancels": [one.event for one in found]}
        columns["campaign"] = [one.campaign for one in found]
        constants = {"reviewer": by, "at": self._clock.now(), "origin": origin}
        labels.append(connection, columns, constants)
        if traffic := [one.seq for one in found if one.seq > 0]:
            erasure.reconsider(connection, min(traffic))
        return found


def proposed(
    connection: Connection, given: Mapping[str, str], reviewer: str, scope: Scopes
) -> list[Given]:
    """Labels by id, as they would be stored now. That of a training example has the campaign 0."""
    first, last = labels.last_label_id(connection) + 1, ledger.read(connection).messages
    scopes = scope if isinstance(scope, Mapping) else dict.fromkeys(given, scope)

    def aimed(event: int, id: str, own: Origin) -> Given:
        # An erased message that has lost its campaign stands alone.
        campaign = 0 if own.p_spam is None else own.campaign or own.seq
        label, wide = cast(Label, given[id]), scopes[id] or default_scope(own, given[id])
        parties = own.source, own.account, own.sender, own.contacts
        return Given(event, own.seq, label, wide, reviewer, last, campaign, id, *parties)

    origins = campaigns.origins(connection, messages.require(connection, list(given)))
    return list(map(aimed, range(first, first + len(given)), given, origins))


def preview(connection: Connection, new: Sequence[Given], now: float) -> LabelPreview:
    """Of these labels together. Its `scope` is the widest."""
    accounts = Counter[str]()
    for shift in _shifts(connection, new):
        groups = [(copy, 1) for copy in campaigns.these(connection, shift.own)]
        groups += tallies.sizes(connection, shift.others, now) if shift.others else []
        for copy, size in groups:
            if (
                shift.reaches(copy)
                and folder_of(copy, shift.after.of_copy(copy), now) != copy.folder
            ):
                accounts[copy.account or ""] += size
    widest = max((one.scope for one in new), key=SCOPES.index, default=SCOPES[0])
    return LabelPreview(widest, accounts.total(), dict(accounts.most_common()))


def to_retract(
    connection: Connection, reviewer: str | None, since: float | None, until: float | None
) -> list[Given]:
    """Training files go only when asked for by name: a period means what was reviewed in it."""
    return labels.standing(connection, reviewer, since, until, traffic_only=reviewer is None)


def _shifts(connection: Connection, new: Sequence[Given]) -> list[moves.Shift]:
    added = defaultdict(list)
    for label in new:
        added[label.campaign].append(label)
    return [
        moves.Shift([*reach.labels.values(), *added[campaign]], added[campaign], [])
        for campaign, reach in read_reach(connection, filter(None, added)).items()
    ]


def _in_force(connection: Connection, on: Given) -> Given | None:
    return Reach(labels.reaching(connection, [on.campaign])).of_message(on.seq, on.source)
