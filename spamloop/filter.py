"""`Filter`, the public object, and the only place that wires the parts together."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack, get_args

from spamloop import arguments as check
from spamloop import records
from spamloop.active import ActiveModel, OutdatedModelError
from spamloop.arrays import Floats
from spamloop.clock import Clock, SystemClock
from spamloop.config import Config
from spamloop.errors import NoModelError, TrainingError
from spamloop.model.calibration import sigmoid
from spamloop.monitor import drift, health
from spamloop.monitor.estimates import Period, estimate_stored
from spamloop.monitor.notices import Notifier
from spamloop.records import Category, Message, QueueReason, Scope
from spamloop.retrain import schedule, set_aside
from spamloop.retrain.categories import learn_categories
from spamloop.retrain.examples import require_both_classes
from spamloop.retrain.retrainer import Retrainer
from spamloop.review import browsing, items, reports, timeline, upkeep
from spamloop.review.labelling import Labeller
from spamloop.rule import Conditions, Contradiction, ListImport, Rule, RuleList, RulePreview
from spamloop.rules.book import ListOptions, RuleBook
from spamloop.rules.checking import Expiry
from spamloop.storage import categories as category_store
from spamloop.storage import folders, messages, models, outcomes, queue, tallies, totals
from spamloop.storage import labels as label_store
from spamloop.storage import rules as rule_store
from spamloop.storage.database import Database
from spamloop.stream import intake
from spamloop.stream.pipeline import Pipeline

if TYPE_CHECKING:
    from spamloop.monitor.accounts import AccountView
    from spamloop.monitor.overview import Overview

_T = TypeVar("_T")


class Filter:
    """A spam filter and its database. Threads may share one, and processes its database."""

    def __init__(self, database: Database, config: Config, clock: Clock) -> None:
        self.config, self._clock = config, clock
        # These three serve the service and the commands, and are not part of the public contract.
        self.database = database
        self.labeller = Labeller(database, config, clock)
        self.previews = browsing.Previews(database, clock)
        self._active = ActiveModel(database, config)
        self._pipeline = Pipeline(database, config, clock, self._active)
        self._rules = RuleBook(database, config.region, clock, self._pipeline.rules)
        self._retrainer = Retrainer(database, config, clock)
        self._notifier = Notifier(database, config, clock)
        self._monitors, self._latest = drift.Monitors(database), health.Latest()

    @classmethod
    def open(
        cls,
        database: str | os.PathLike[str] | None = None,
        config: Config | Mapping[str, Any] | str | os.PathLike[str] | None = None,
        *,
        clock: Clock | None = None,
        create: bool = True,
        lock_timeout: float = 60.0,
    ) -> Self:
        """Open a path or SQLAlchemy URL, by default the configured one.

        `config` is a `Config`, a mapping shaped like `config.toml`, or the path of such a file.
        Without it the defaults apply, and no file is read.
        """
        if isinstance(config, str | os.PathLike):
            config = Config.load(config)
        elif not isinstance(config, Config):
            config = Config().updated(config or {})
        address = database or config.database
        opened = Database(address, create=create, lock_timeout=lock_timeout, config=config)
        return cls(opened, config, clock or SystemClock())

    def close(self) -> None:
        self._notifier.finish()
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Scoring

    def probabilities(self, texts: Iterable[str]) -> Floats:
        """P(spam) for each text, as if it came with no sender. Stores nothing."""
        checked, model = check.texts(texts), self._rebuilding(self._active.current)
        return sigmoid(model.text_log_odds(checked))

    def categories(self, texts: Iterable[str]) -> list[Category]:
        """The mailbox category of each text, were it wanted mail. Stores nothing."""
        return self._pipeline.categories(check.texts(texts))

    def explain(
        self,
        text: str,
        sender: str | None = None,
        account: str | None = None,
        recipient: str | None = None,
    ) -> records.Explanation:
        """The probability, with reasons that add up to its log-odds. Stores nothing."""
        batch = intake.checked_batch([Message(text, None, sender, None, account, recipient)])
        return self._rebuilding(lambda: self._pipeline.explain(batch))

    def thresholds(self) -> tuple[float, float, float]:
        """(low, block, high): review between low and high, and otherwise spam from block up."""
        now = self._rebuilding(self._active.current).thresholds
        return now.low, now.block, now.high

    def process(self, messages: Iterable[Message]) -> list[records.Decision]:
        """Route and store, durably. A message that is stored already gets its first decision."""
        if not (given := intake.as_list(messages, "messages")):
            return []
        batch = intake.checked_batch(given)
        decisions = self._rebuilding(lambda: self._pipeline.process(batch))
        self._monitors.keep_up(len(given), self._clock.now())
        return decisions

    # Reviewing

    def queue(
        self,
        limit: int | None = None,
        *,
        reason: QueueReason | None = None,
        search: str | None = None,
        order: queue.Order = "useful",
        offset: int = 0,
        category: Category | None = None,
        account: str | None = None,
    ) -> list[records.QueueItem]:
        """What waits for a label, most useful first or in `order`, with the audit spread in."""
        check.require_choice("order", order, get_args(queue.Order))
        check.require_choice("reason", reason or "audit", get_args(QueueReason))
        wanted = check.wanted(search, category, account, self.config.region)
        page = check.count(limit), check.count(offset) or 0
        return self.database.ask(items.waiting, self.config, wanted, *page, reason, order)

    def claim(
        self, holder: str, skip: Sequence[str] = (), *, prefer: str | None = None
    ) -> records.QueueItem | None:
        """The item `prefer` or the next not in `skip`, kept from other holders for five minutes
        or until the holder's next claim."""
        now, skip = self._clock.now(), intake.checked_strings(skip, "id")
        return self.database.do(items.claim, self.config, check.name(holder), skip, prefer, now)

    def release(self, holder: str) -> None:
        """Give back the item that `holder` claimed."""
        self.database.do(queue.release, check.name(holder))

    def label(
        self, id: str, label: str, reviewer: str = "local", *, scope: Scope | None = None
    ) -> None:
        """Label any stored message, and with it the stored and future copies in `scope`."""
        self.label_many({id: label}, reviewer, scope=scope)

    def label_many(
        self, labels: Mapping[str, str], reviewer: str = "local", *, scope: Scope | None = None
    ) -> None:
        """Label messages by id: all of them, or on an error none."""
        names = {id: intake.checked_label(label) for id, label in labels.items()}
        self.labeller.give(names, check.name(reviewer), check.scope(scope))

    def preview_label(
        self, id: str, label: str, reviewer: str = "local", *, scope: Scope | None = None
    ) -> records.LabelPreview:
        """The scope that `label` would use, and how many stored messages it would move."""
        name = intake.checked_label(label)
        return self.labeller.preview({id: name}, check.name(reviewer), check.scope(scope))

    def set_category(self, id: str, category: Category, reviewer: str = "local") -> None:
        """Correct a stored message's category, and that of its campaign's later messages."""
        self.set_categories({id: category}, reviewer)

    def set_categories(self, categories: Mapping[str, Category], reviewer: str = "local") -> None:
        """Correct categories by id: all of them, or on an error none."""
        given = [check.category_number(category) for category in categories.values()]
        with self.database.write() as connection:
            seqs = messages.require(connection, list(categories))
            category_store.correct(connection, seqs, given, check.name(reviewer), self._clock.now())

    def campaign(self, id: str, reviewer: str = "local") -> records.Campaign:
        """How many messages, accounts, senders and hosts this message's campaign has."""
        found = self.database.ask(browsing.spread, id, self.config.region, most_read=None)

        def rest(label: str) -> int:
            whole = self.preview_label(id, label, reviewer, scope="campaign")
            return whole.moves - self.preview_label(id, label, reviewer, scope="message").moves

        return records.Campaign(**asdict(found), rest_ham=rest("ham"), rest_spam=rest("spam"))

    def label_campaign(self, id: str, label: str, reviewer: str = "local") -> None:
        """Label with the scope `campaign`."""
        self.label(id, label, reviewer, scope="campaign")

    def undo(self, id: str | None = None, reviewer: str | None = None) -> str:
        """Take back a message's latest label, or else the reviewer's. Returns the message's id.

        A reviewer who is named takes back only a label of their own.
        """
        return self.labeller.undo(id, reviewer and check.name(reviewer))

    def retract(
        self,
        reviewer: str | None = None,
        since: float | None = None,
        until: float | None = None,
        *,
        by: str = "local",
    ) -> int:
        """Take back all labels of a reviewer, a period or both. Returns how many."""
        reviewer = reviewer and check.name(reviewer)
        count = self.labeller.retract(reviewer, since, until, check.name(by))
        self.database.do(drift.withdraw_unfounded)
        return count

    def report_spam(
        self, text: str, reporter: str | None = None, sender: str | None = None
    ) -> records.UserReport:
        """Take a text that a recipient forwarded. Its campaign is queued; nothing is labelled."""
        batch, reporter = check.report(text, reporter, sender, self.config.region)
        forwarded = self._rebuilding(lambda: self._pipeline.forwarded(batch))
        upkeep.expire_overdue(self.database, self.config, self._clock.now())
        return reports.report(self.database, self.config, forwarded, reporter, self._clock.now())

    def templates(self, limit: int | None = 20, *, account: str | None = None) -> records.Templates:
        """How much recent traffic the labels cover, and the wordings most worth labelling next."""
        from spamloop.review.templates import templates  # Importing polars is slow.

        return self.database.ask(templates, check.count(limit), account and check.name(account))

    # Rules

    def add_rule(
        self,
        action: str,
        *,
        per_hour: int | None = None,
        expires: Expiry = None,
        note: str | None = None,
        author: str = "local",
        replace: bool = False,
        **conditions: Unpack[Conditions],
    ) -> Rule:
        """Allow, block, hold, never_hold or limit what meets all the conditions."""
        given = {"action": action, "per_hour": per_hour, "expires": expires, "note": note}
        return self._rules.add({**given, **conditions}, check.name(author), replace)

    def add_rules(self, rules: Iterable[Mapping[str, Any]], author: str = "local") -> int:
        """Add rules shaped like `add_rule`'s arguments, all or none. Returns how many are new."""
        return self._rules.add_many(rules, check.name(author))

    def import_rules(
        self,
        source: str | os.PathLike[str] | bytes,
        author: str = "local",
        **options: Unpack[ListOptions],
    ) -> ListImport:
        """Add the rules of a file, or of its bytes, as one named list: all or none."""
        given = source if isinstance(source, bytes) else Path(source)
        return self._rules.import_list(given, check.name(author), **options)

    def rule_lists(self) -> list[RuleList]:
        return self.database.ask(rule_store.lists, self._clock.now())

    def remove_rule_list(self, name: str, by: str = "local") -> int:
        """Take back a list's rules, but those that another list has. Returns how many."""
        return self._rules.remove_list(check.name(name), check.name(by))

    def preview_rule(
        self, action: str, *, per_hour: int | None = None, **conditions: Unpack[Conditions]
    ) -> RulePreview:
        """How many recent messages a rule would have routed otherwise. Adds nothing."""
        return self._rules.preview({"action": action, "per_hour": per_hour, **conditions})

    def rules(
        self,
        limit: int | None = None,
        *,
        search: str | None = None,
        history: bool = False,
        offset: int = 0,
    ) -> list[Rule]:
        """The rules in force, newest first. `history` adds the removed and the expired."""
        now, search = None if history else self._clock.now(), search and check.name(search)
        page = check.count(limit), check.count(offset) or 0
        return self.database.ask(rule_store.browse, now, search, *page)

    def remove_rule(self, id: int, by: str = "local") -> Rule:
        return self.remove_rules([id], by)[0]

    def remove_rules(self, ids: Iterable[int], by: str = "local") -> list[Rule]:
        """Take rules out of force, all or none. They stay in the history."""
        return self._rules.remove(intake.as_list(ids, "ids"), check.name(by))

    def contradicted_rules(self) -> list[Contradiction]:
        """Rules in force that blocked what reviewers call ham, or allowed what they call spam."""
        return self.database.ask(label_store.contradicted_rules, self._clock.now())

    # Looking

    def message(self, id: str) -> records.StoredMessage:
        return self.database.ask(folders.get, id)

    def messages(
        self,
        view: folders.View = "all",
        *,
        search: str | None = None,
        before: str | None = None,
        limit: int | None = 100,
        campaign: str | None = None,
        category: Category | None = None,
        first: int = 1,
        last: int | None = None,
        account: str | None = None,
        rule: int | None = None,
        sender: str | None = None,
        host: str | None = None,
    ) -> list[records.StoredMessage]:
        """Stored traffic by where it is now, newest first, older than the id `before`.

        `campaign` is the id of any member. `first` and `last` count messages from 1.
        `rule` gives that rule's hits.
        """
        check.require_choice("view", view, get_args(folders.View))
        wanted = check.wanted(search, category, account, self.config.region, rule, sender, host)
        with self.database.read() as connection:
            older = messages.require_one(connection, before) - 1 if before else None
            end = min(n for n in (check.count(last), older, 2**63) if n is not None)
            member = messages.require_one(connection, campaign) if campaign else None
            span = check.count(first) or 1, end
            return folders.browse(connection, view, wanted, check.count(limit), span, member)

    def timeline(self, id: str) -> list[records.Event]:
        """What happened to a message and why, oldest first."""
        return self.database.ask(timeline.timeline, id)

    def history(self, id: str) -> list[records.LabelEvent]:
        """A message's label events, oldest first."""
        with self.database.read() as connection:
            return label_store.history(connection, messages.require_one(connection, id))

    def examples(self) -> tuple[list[str], list[str]]:
        """The texts and current labels that the next model will learn from."""
        found = self.database.ask(label_store.examples)
        return [example.text for example in found], [example.label for example in found]

    def outcomes(self, after: int = 0, limit: int = 1000) -> list[records.Outcome]:
        """What became of held and corrected messages. Go on from the last one's `cursor`."""
        return self.database.ask(outcomes.after, check.count(after) or 0, check.count(limit) or 0)

    def unread_outcomes(self, reader: str) -> list[records.Outcome]:
        """The next outcomes after the cursor that the database keeps for `reader`."""
        return self.database.ask(outcomes.unread, check.name(reader))

    def mark_outcomes_read(self, reader: str, cursor: int) -> None:
        """Move the cursor of `reader` on. It never moves back."""
        self.database.do(outcomes.mark_read, check.name(reader), check.count(cursor) or 0)

    def status(self, *, brief: bool = False) -> records.Status:
        """Health at a glance. `brief` reads no traffic, and so leaves out `outcomes`."""
        now = self._clock.now()
        if not brief:
            self._latest = self._latest.renewed(self.database, self.config, now)
        latest = health.Latest() if brief else self._latest
        return health.status(self.database, self.config, now, latest)

    def accounts(
        self, since: float | None = None, until: float | None = None, *, search: str | None = None
    ) -> list[records.Account]:
        """Those that sent from `since` and before `until`. What deserves a look comes first."""
        from spamloop.monitor.accounts import ranked

        now = self._clock.now()
        totals.roll_up(self.database, now, totals.FEW)
        with self.database.read() as connection:
            span = totals.between(connection, since, until)
            return ranked(connection, span, now, check.name(search) if search else "")

    def account(
        self, name: str, since: float | None = None, until: float | None = None
    ) -> "AccountView":
        """One account's figures, its traffic over time, its campaigns and its rules."""
        from spamloop.monitor.accounts import view

        now = self._clock.now()
        totals.roll_up(self.database, now, totals.FEW)
        with self.database.read() as connection:
            return view(connection, check.name(name), totals.between(connection, since, until), now)

    def estimate(self, first: int = 1, last: int | None = None) -> Period:
        """Spam stopped, ham lost, ham late and more, of messages `first` to `last`, from 1."""
        return self.database.ask(estimate_stored, first, last, self.config.costs)

    def overview(
        self, since: float | None = None, until: float | None = None, *, first: int = 1
    ) -> "Overview":
        """The figures of the drift report, after a check of what the monitors have not yet seen.

        They cover the messages from number `first` on that arrived from `since` and before
        `until`. Their shape is not part of the public contract.
        """
        from spamloop.monitor.overview import Overview

        now, thresholds = self._clock.now(), None
        self._monitors.check(now, thorough=True)
        with suppress(NoModelError):
            thresholds = self._active.current().thresholds
        status = self.status()
        return Overview(self.database, self.config, now, status, thresholds, since, until, first)

    # Learning

    def train(
        self, texts: Iterable[str], labels: Iterable[str], reviewer: str = "import"
    ) -> records.RetrainResult:
        """Store labelled texts, then train on all stored labels and activate the model."""
        examples = *check.examples(texts, labels), check.name(reviewer)
        with self.database.write() as connection:
            label_store.add_examples(connection, *examples, self._clock.now())
            require_both_classes(**label_store.counts(connection))
        result = self._retrainer.run("train")
        if not result.promoted:
            raise TrainingError(result.reason)
        return result

    def retrain(self, *, force: bool = False) -> records.RetrainResult:
        """Fold in the labels and recalibrate. `force` confirms labels that the guard doubts."""
        upkeep.expire_overdue(self.database, self.config, self._clock.now())
        self._monitors.check(self._clock.now())
        learn_categories(self.database, again=True)
        try:
            return self._retrainer.run("manual", force=force)
        finally:
            self._notifier.check()

    def tick(self) -> records.RetrainResult | None:
        """Do what is due: end holds, erase old texts, check for drift, retrain and notify."""
        now = self._clock.now()
        self.labeller.settle()
        upkeep.mend_dates(self.database, now)
        upkeep.expire_overdue(self.database, self.config, now)
        reports.requeue_imitations(self.database, self.config, now)
        upkeep.forget_old(self.database, self.config, now)
        tallies.catch_up(self.database, now)
        self._monitors.check(now)
        learn_categories(self.database)
        try:
            self._notifier.check()  # A retraining can take minutes.
            return self._retrainer.run_if_due()
        finally:
            self._notifier.check()

    def scheduler(self) -> AbstractContextManager[None]:
        """Call `tick` in a background thread for the length of a `with` block."""
        return schedule.polling(self.tick)

    def models(self) -> list[records.ModelSummary]:
        """All versions, oldest first, with the thresholds they were stored with."""
        return self.database.ask(models.summaries)

    def runs(self, limit: int | None = 50) -> list[records.Run]:
        """Retrainings and rollbacks with their verdicts, newest first."""
        return health.recent_runs(self.database, check.count(limit))

    def rollback(self, version: int | None = None, *, by: str = "local") -> int:
        """Activate `version`, by default the one that the active one replaced. Returns it.

        No message moves. Going back keeps the labels that came after that version from training.
        """
        return self._retrainer.rollback(version, check.name(by))

    def labels_set_aside(self) -> dict[str, int]:
        """How many labels of each reviewer rollbacks have set aside, largest first."""
        return self.database.ask(set_aside.by_reviewer)

    def restore_labels(self, reviewer: str, *, by: str = "local") -> int:
        """Bring back a reviewer's labels that rollbacks have set aside. Returns how many."""
        names = check.name(reviewer), check.name(by)
        return self.database.do(set_aside.restore, *names, self._clock.now())

    def pin(self, version: int, pinned: bool = True) -> None:
        """Keep a version's weights however old it gets, or stop doing so."""
        self._retrainer.pin(version, pinned)

    # Keeping

    def erase(self, id: str) -> None:
        """Erase a message's text, sender, recipient and contacts. Score, route and label stay."""
        with self.database.write() as connection:
            seq = messages.require_one(connection, id)
            upkeep.erase(connection, seq, self._clock.now(), self.config)
        self.database.scrub()

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Copy an SQLite database to a new file, while it is in use."""
        self.database.backup(Path(path))

    def _rebuilding(self, use_model: Callable[[], _T]) -> _T:
        try:
            return use_model()
        except OutdatedModelError:
            self._retrainer.run("upgrade")
            return use_model()
