"""Every figure of the drift report, from the database alone. Messages are numbered from 1."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from spamloop.clock import DAY, MONDAY, WEEK
from spamloop.config import Config
from spamloop.model.costs import Thresholds
from spamloop.model.metrics import ReliabilityBin, calibration_error, reliability
from spamloop.monitor import health, scan, trends
from spamloop.monitor.accounts import sent
from spamloop.monitor.episodes import Episode, activations, details, grouped
from spamloop.monitor.estimates import Census, Period, table
from spamloop.records import CATEGORIES, FLAG_SIGNALS, Status
from spamloop.storage import alarms, folders, messages, models, reviews, totals, traffic
from spamloop.storage.accounts import MILLION
from spamloop.storage.database import Connection, Database
from spamloop.storage.labels import contradicted_rules
from spamloop.storage.messages import INBOX, REVIEW, SPAM
from spamloop.storage.totals import Count, Span

FEWEST_LABELS = 20
# A baseline, and one window to compare with it.
FEWEST_MESSAGES = scan.SHORTEST_BASELINE + 100

# An episode that ended so many messages ago, and so long ago, no longer sets the state.
_OLD_MESSAGES, _OLD_SECONDS = 5_000, WEEK
_MOST_LISTED, _MOST_EPISODES, _MOST_MISTAKES, _MOST_ACCOUNTS, _MOST_IMITATIONS = 200, 12, 8, 50, 12
_MOST_STRETCHES, _SHORTEST_STRETCH, _LABELS_PER_PERIOD = 48, 100, 25
_MOST_WEEKS, _SCORE_BINS = 26, 20

_all, _blocked, _held = pl.col("messages"), pl.col("blocked"), pl.col("held")
_SUMS = pl.col(*Count._fields[4:], "blocked", "held").sum()
_ROUTES = {
    "inbox": _all - _blocked - _held,
    "blocked": _blocked,
    "held": _held,
    "mean_p_spam": pl.col("score_sum") / MILLION / _all,
}
_closed, _audit, _answered = pl.col("closed_at"), pl.col("audit") > 0, pl.col("answered") > 0
_QUEUE = {
    "uncertain": (~_audit).sum(),
    "audit": _audit.sum(),
    "answered": (_closed.is_not_null() & _answered).sum(),
    "expired": (_closed.is_not_null() & ~_answered).sum(),
    "waiting": _closed.is_null().sum(),
    "median_wait_seconds": (_closed - pl.col("queued_at")).filter(_answered).median(),
}


class Overview:
    """Of the messages from number `first` on that arrived from `since` and before `until`.

    Its attributes are the keys of summary.json, and lists over time are oldest first. `episode` is
    the one of `episodes` that sets the state. `earlier` is the traffic before it, and `recent` that
    from its start, or from its end once it is over. Without one they are the two halves.
    """

    def __init__(
        self,
        database: Database,
        config: Config,
        now: float,
        status: Status,
        thresholds: Thresholds | None,
        since: float | None = None,
        until: float | None = None,
        first: int = 1,
    ) -> None:
        self.generated_at, self.since, self.until = now, since, until
        self.status, self.costs, self.thresholds = status, config.costs, thresholds
        runs = health.recent_runs(database, None)[::-1]
        self.runs = [run for run in runs if until is None or run.at < until][-_MOST_LISTED:]
        with database.read() as connection:
            lowest, last = totals.between(connection, since, until)
            self.first, self.last = first, last = min(max(first, lowest), last + 1), last
            self.models = models.summaries(connection)
            self.activations = activations(connection, self.models, runs)
            self.contradicted_rules = contradicted_rules(connection, now)
            found = _episodes_within(connection, first, last)
            current = _current(connection, found[-_MOST_EPISODES:], last)
            start = max(current.first, first) if current else (first + last + 1) // 2
            end = current.last if current and current.status == "over" else last
            recent = end + 1 if end < last else start

            spans = _stretches(connection, first, last, start, recent)
            weeks = _weeks(connection, first, last)
            told = {e: totals.widened(connection, e.first, e.last) for e in found[-_MOST_EPISODES:]}
            census = Census(connection, [(first, last), *spans, *weeks, *told.values()], self.costs)
            self.weeks = [{"starts_at": at, "period": census.period(*s)} for s, at in weeks.items()]
            self.episodes = [
                details(connection, one, census.period(*span), self.activations)
                for one, span in told.items()
            ]
            self._estimate(census, spans, start, recent)
            self._count(connection, census, spans)
            self._compare(connection, start, end, recent)
            self._quote(connection, (first, last))
        self.episode = self.episodes[list(told).index(current)] if current else None
        self.changed, self.changed_at = bool(current), self.episode and self.episode.started_at
        self.episodes_left_out = len(found) - len(told)
        raised = (alarm for one in found for alarm in one.alarms)
        self.alarms = sorted(raised, key=lambda alarm: alarm.message)[-_MOST_LISTED:]
        enough = last >= FEWEST_MESSAGES and last - first + 1 >= scan.LOOK_EVERY
        self.state = "steady" if enough else "too few"
        if current:
            self.state = "recovered" if current.status == "over" else "changed"

    def _estimate(self, census: Census, spans: list[Span], start: int, recent: int) -> None:
        def whole(some: Sequence[Span]) -> Period | None:
            return census.period(some[0][0], some[-1][1]) if some else None

        self.overall = overall = whole(spans)
        self.earlier = whole([span for span in spans if span[1] < start])
        self.recent = whole([span for span in spans if span[1] >= recent])
        self.outcomes = overall.outcomes if overall else None
        self.periods = _periods(census, spans, overall.labels) if overall else []
        self.enough_labels = overall is not None and overall.labels >= FEWEST_LABELS
        self.reliability: list[ReliabilityBin] = []
        self.calibration_error = None
        if overall and self.enough_labels:
            # Weights are 1/chance, scaled to each route's size to make up for unanswered items.
            drawn = [one for one in census.answers if self.first <= one.seq <= self.last]
            answers = table(reviews.Answer, drawn)
            routes, weights = answers.route.astype(int), 1 / answers.chance
            sizes = np.array([overall.inbox, overall.blocked, overall.held])
            weights *= sizes[routes] / np.bincount(routes, weights, 3)[routes]
            labelled = answers.p_spam, answers.is_spam > 0, weights
            self.reliability = reliability(*labelled)
            self.calibration_error = calibration_error(*labelled)

    def _count(self, connection: Connection, census: Census, spans: list[Span]) -> None:
        """What needs no labels: routes on arrival by stretch, category and account; the queue."""
        span, route = (self.first, self.last), pl.col("route")
        rows = [(end, *one) for end, piece in census.counts.items() for one in piece]
        counts = (
            pl.DataFrame(rows, dict.fromkeys(["end", *Count._fields], pl.Int64), orient="row")
            .with_columns(blocked=_all * (route == SPAM), held=_all * (route == REVIEW))
            .filter(pl.col("end").is_between(*span))
        )
        name = pl.col("category").replace_strict(dict(enumerate(CATEGORIES)), default=None)
        categories = counts.group_by("category").agg(_SUMS).filter(_all > 0)
        self.categories = _groups(categories.sort("category", nulls_last=True), name)
        accounts = sent(connection, *span).sort(-_blocked - _held, -_all, "account")
        self.accounts = _groups(accounts[:_MOST_ACCOUNTS], pl.col("account").replace("", None))
        self.imitation_count = int(accounts["imitations"].sum())

        queued = reviews.read(connection, reviews.Wait, *span)
        waits = pl.DataFrame(queued, dict.fromkeys(reviews.Wait._fields, pl.Float64), orient="row")
        self.queue = waits.select(**_QUEUE).row(0, named=True)
        seq, closed = waits["seq"].to_numpy(), waits["closed_at"].fill_null(np.inf).to_numpy()
        ended = [(*one, totals.arrival_time(connection, one[1])) for one in spans]
        stretches = pl.DataFrame(
            [(*one, int(np.sum((seq <= one[1]) & (closed >= one[2])))) for one in ended],
            {"first": pl.Int64, "last": pl.Int64, "ended_at": pl.Float64, "waiting": pl.Int64},
            orient="row",
        )
        signals = pl.struct(pl.col(Count._fields[6:]) / _all).struct.rename_fields([*FLAG_SIGNALS])
        self.stretches = (
            counts.join_asof(stretches, left_on="end", right_on="last", strategy="forward")
            .group_by(stretches.columns, maintain_order=True)
            .agg(_SUMS)
            .select(*stretches.columns, **_ROUTES, signals=signals)
            .to_dicts()
        )

    def _compare(self, connection: Connection, start: int, end: int, recent: int) -> None:
        """From samples of the traffic: its words and disguises, and histograms of its scores."""
        before = traffic.sample(connection, self.first if start > self.first else 1, start - 1)
        during = traffic.sample(connection, start, end)
        lately = during if recent == start else traffic.sample(connection, recent, self.last)
        self.earlier_scores, self.recent_scores = (
            np.histogram([row.p_spam or 0.0 for row in rows], _SCORE_BINS, (0, 1))[0].tolist()
            for rows in (before if self.earlier else [], lately)
        )
        if start <= 1:
            before = traffic.sample(connection, messages.lowest_number(connection), -1)
        self.rising_words = trends.rising_words(before, during)
        self.disguises = trends.disguise_trends(before, during)
        delays = [totals.arrival_time(connection, row.seq) - row.at for row in lately[::100]]
        self.is_old_log = bool(delays and np.median(delays) > DAY)

    def _quote(self, connection: Connection, span: Span) -> None:
        """The latest mistakes, and each account's or sender's copies of another's wording."""
        self.missed_spam, self.blocked_ham = (
            [
                # Scripts know a message's flags by their released name.
                {"seq": r.seq, "id": r.id, "text": r.masked, "p_spam": r.p_spam, "marks": r.flags}
                for r in traffic.mistaken(connection, span, route, label, _MOST_MISTAKES)
            ]
            for route, label in ((INBOX, "spam"), (SPAM, "ham"))
        )
        self.imitations: list[dict[str, Any]] = []
        for row in traffic.imitations(connection, span, _MOST_IMITATIONS):
            by = row.account or row.sender
            copies = trends.contributor(
                connection, span, row, "campaign", "account" if row.account else "sender"
            )
            reason = cause.detail if (cause := folders.get(connection, row.id).cause) else ""
            self.imitations.append({"by": by, "reason": reason, "copies": copies})
        self.imitations.sort(key=lambda one: -one["copies"].messages)


def _episodes_within(connection: Connection, first: int, last: int) -> list[Episode]:
    """As they stood at message `last`."""
    found = []
    for one in grouped(alarms.tracked(connection)) if first <= last else ():
        if one.last > last >= one.first:
            share = (last - one.first + 1) / (one.last - one.first + 1)
            found.append(replace(one, last=last, size=round(share * one.size), status="open"))
        elif one.first <= last and (one.last >= first or one.status == "open"):
            found.append(replace(one, last=last) if one.status == "open" else one)
    return found


def _current(connection: Connection, found: Sequence[Episode], last: int) -> Episode | None:
    """The latest that is open, else the latest unless it is old."""
    if not found:
        return None
    latest = max(found, key=lambda one: (one.status == "open", one.last, one.first))
    age = totals.arrival_time(connection, last) - totals.arrival_time(connection, latest.last)
    return None if last - latest.last >= _OLD_MESSAGES and age >= _OLD_SECONDS else latest


def _stretches(connection: Connection, first: int, last: int, *starts: int) -> list[Span]:
    """Messages `first` to `last` in stretches, one of which begins at each of `starts`."""
    length = max(_SHORTEST_STRETCH, (last - first + 1) / _MOST_STRETCHES)
    # Long stretches end with windows of the totals, which spares reading their messages.
    unit = totals.LONGEST if 2 * length >= totals.LONGEST else 1
    edges = {first - 1, last, *(start - 1 for start in starts)}
    for start, stop in pairwise(sorted(edges)):
        even = np.linspace(start, stop, max(round((stop - start) / length), 1) + 1)[1:-1]
        edges.update(at for at in (unit * round(at / unit) for at in even) if start < at < stop)
    edges = set(totals.edges(connection, edges))
    return [(before + 1, end) for before, end in pairwise(sorted(edges))]


def _weeks(connection: Connection, first: int, last: int) -> dict[Span, float]:
    """The messages and the Monday, 00:00 UTC, of the latest weeks that had traffic."""
    found: dict[Span, float] = {}
    while last >= first and len(found) < _MOST_WEEKS:
        at = totals.arrival_time(connection, last)
        monday = at - (at - MONDAY) % WEEK
        start = min(max(totals.first_from(connection, monday), first), last)
        found[span := totals.widened(connection, start, last)] = monday
        last = span[0] - 1
    return dict(reversed(found.items()))


def _periods(census: Census, spans: Sequence[Span], labels: int) -> list[Period]:
    """As many in a row as so many labels can support."""
    count = min(max(labels // _LABELS_PER_PERIOD, 1), len(spans), _MOST_STRETCHES // 2)
    # Labels fall unevenly on the routes, so lengthen the periods until most have an estimate.
    while True:
        cuts = np.linspace(0, len(spans), count + 1).round().astype(int)
        found = [census.period(spans[at][0], spans[stop - 1][1]) for at, stop in pairwise(cuts)]
        if count <= 2 or sum(one.spam_rate.value is None for one in found) <= count / 3:
            return found
        count = count * 2 // 3


def _groups(sums: pl.DataFrame, name: pl.Expr) -> list[dict[str, Any]]:
    """`name` is None for the messages without an account or category. Empty if all are such."""
    found = sums.select(name.alias("name"), _all, **_ROUTES)
    return found.to_dicts() if found["name"].count() else []
