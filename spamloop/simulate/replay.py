"""Sends a stream through a real `Filter`: live, with a reviewer and a moving clock, or frozen."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from spamloop.clock import ManualClock
from spamloop.config import Config
from spamloop.filter import Filter
from spamloop.records import Decision, Message
from spamloop.simulate.reviewer import Reviewer
from spamloop.simulate.scenario import Scenario
from spamloop.simulate.scoring import Result
from spamloop.simulate.spammer import ProbingSpammer
from spamloop.simulate.traffic import Traffic

IN_MEMORY = "sqlite://"
# The reviewer leaves this many messages before the end, so that the user finds a queue to work.
_UNATTENDED = 200


def message_id(number: int) -> str:
    return f"m{number}"


@dataclass(frozen=True, slots=True)
class Replay:
    """`on_progress` is told of each further number of messages done."""

    scenario: Scenario
    traffic: Traffic
    seed: int
    on_progress: Callable[[int], None] = lambda messages: None

    @property
    def _batch_size(self) -> int:
        return min(max(round(self.scenario.messages_per_hour / 10), 1), 250)

    @property
    def _batch_seconds(self) -> int:
        # Whole seconds add up exactly, so the run does not depend on when its clock starts.
        return max(round(3600 * self._batch_size / self.scenario.messages_per_hour), 1)

    @property
    def duration(self) -> int:
        return len(range(0, len(self.traffic.stream), self._batch_size)) * self._batch_seconds

    def live(
        self, spam_filter: Filter, clock: ManualClock, *, probed: bool = False
    ) -> tuple["Replay", list[Result]]:
        """Also gives the replay of what was sent, which differs if the filter is `probed`."""
        stream = list(self.traffic.stream)
        phases = {phase.name: phase for phase in self.scenario.phases}
        truths = {message_id(n): arrival.truth for n, arrival in enumerate(stream, 1)}
        reviewer = Reviewer(self.scenario.reviewer, truths, clock, self.seed)
        spammer = ProbingSpammer(self.traffic.innocent_texts, self.seed)
        attended = len(stream) - min(_UNATTENDED, len(stream) // 5)
        decisions: list[Decision] = []

        spam_filter.train(self.traffic.seed_texts, self.traffic.seed_labels)
        for start in range(0, len(stream), self._batch_size):
            batch = range(start, min(start + self._batch_size, len(stream)))
            for at in batch:
                phase = phases[stream[at].phase]
                if probed and phase.probes and stream[at].attacked:
                    verdict = partial(_reaches_inbox, spam_filter)
                    text = spammer.write(self.traffic.originals[at], phase, verdict)
                    stream[at] = stream[at]._replace(text=text)
            messages = [Message(stream[at].text, message_id(at + 1)) for at in batch]
            decisions += spam_filter.process(messages)
            clock.advance(self._batch_seconds)
            if batch.stop <= attended and not phase.reviewer_absent:
                reviewer.work(spam_filter, batch.stop)
            spam_filter.tick()
            self.on_progress(len(batch))

        folders = {stored.id: stored.folder for stored in spam_filter.messages(limit=None)}
        results = [
            Result(d.p_spam, d.route, d.model_version, folders[d.id], reviewer.answers.get(d.id))
            for d in decisions
        ]
        return replace(self, traffic=replace(self.traffic, stream=stream)), results

    def frozen(self, config: Config) -> list[Result]:
        """Trained once, with no review: every message goes by the two-way threshold."""
        unreviewed = config.updated({"review": {"budget": 0.0, "allowance": 0}})
        with Filter.open(IN_MEMORY, config=unreviewed, clock=ManualClock()) as spam_filter:
            spam_filter.train(self.traffic.seed_texts, self.traffic.seed_labels)
            stream = enumerate(self.traffic.stream, 1)
            decisions = spam_filter.process([Message(a.text, message_id(n)) for n, a in stream])
        return [
            Result(d.p_spam, d.route, d.model_version, "spam" if d.route == "spam" else "inbox")
            for d in decisions
        ]


def _reaches_inbox(spam_filter: Filter, text: str) -> bool:
    return bool(spam_filter.probabilities([text])[0] < min(spam_filter.thresholds()))
