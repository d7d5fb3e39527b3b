"""What only a replay knows, in the form the drift report draws it.

`summary.json` holds a `Truth` under the key "simulation", and a `Backtest`, which needs no labels,
under "backtest". Messages are numbered from 1 in order of arrival, and ranges include both ends.
Shares lie in [0, 1], and are None where there is nothing to count.
"""

from dataclasses import dataclass, field

WHOLE_RUN = "whole run"
# What arms are compared by. All are shares but the last two.
MEASURES = {
    "spam_stopped": "Spam stopped",
    "ham_lost": "Ham lost",
    "ham_late": "Ham late",
    "cost": "Cost per 1,000",
    "labels": "Labels",
}


@dataclass(frozen=True, slots=True)
class TrueOutcomes:
    """A spam is stopped if it never reached the inbox. A ham is lost if it never did, and late
    after two hours. The waits, in seconds, are of the `ham_waited` that were delivered later."""

    spam: int
    ham: int
    spam_stopped: float | None
    ham_lost: float | None
    ham_late: float | None
    ham_waited: int
    median_wait: float | None
    p95_wait: float | None

    @property
    def spam_delivered(self) -> int:
        return round(self.spam * (1 - (self.spam_stopped or 0)))


@dataclass(frozen=True, slots=True)
class PhaseSpan:
    name: str
    first: int
    last: int
    description: str = ""


@dataclass(frozen=True, slots=True)
class ArmScores:
    """How one arm did on messages `first` to `last`, of which `spam` and `ham` were counted.

    `spam_blocked` and `spam_held` are separate shares of the spam, on arrival. `precision` is the
    share of blocked messages that were spam. `cost` is per 1,000 messages, reviews included.
    """

    first: int
    last: int
    spam: int
    ham: int
    spam_blocked: float | None
    spam_held: float | None
    ham_blocked: float | None
    precision: float | None
    spam_rate: float | None
    cost: float
    calibration_error: float | None = None
    ham_held: float | None = None
    spam_stopped: float | None = None
    ham_lost: float | None = None
    ham_late: float | None = None


@dataclass(frozen=True, slots=True)
class ArmResults:
    """One way of filtering the stream, under a name fit to print, such as "frozen model".

    `series` is drawn at the middle of each window; windows may overlap. About 300 messages wide
    and 30 to 100 in all reads well. `phases` has one entry for each of `Truth.phases`.
    """

    name: str
    series: tuple[ArmScores, ...]
    phases: tuple[ArmScores, ...]
    overall: ArmScores


@dataclass(frozen=True, slots=True)
class Mean:
    """A mean over seeds. With one seed there is no 95% interval."""

    value: float | None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, slots=True)
class ResultsRow:
    """One arm over one `part` of the stream, such as a phase or "second half"."""

    arm: str
    part: str
    spam_blocked: Mean
    spam_held: Mean
    ham_blocked: Mean
    cost: Mean
    calibration_error: Mean
    spam_stopped: Mean
    ham_lost: Mean
    ham_late: Mean


@dataclass(frozen=True, slots=True)
class ResultsTable:
    """Further results, such as "Pooled over 20 seeds" or "Review strategies compared"."""

    title: str
    rows: tuple[ResultsRow, ...]
    note: str = ""


@dataclass(frozen=True, slots=True)
class Escape:
    """A spam that reached the inbox of the live loop."""

    number: int
    phase: str
    text: str
    p_spam: float


@dataclass(frozen=True, slots=True)
class Contender:
    """An arm's `means` over the seeds, and its paired `differences` from the arm `against`.

    Both are by measure. Arms of one `series` differ only in the `value` of the first varied key.
    """

    name: str
    series: str
    value: str
    means: dict[str, Mean]
    against: str | None
    differences: dict[str, Mean]
    verdict: str


@dataclass(frozen=True, slots=True)
class Comparison:
    key: str | None
    note: str
    contenders: tuple[Contender, ...]


@dataclass(frozen=True, slots=True)
class Truth:
    """`arms` starts with the live loop, then the same model frozen, then any others.

    `notice` is a warning shown above everything, such as that the corpus is the built-in one.
    `live_with_repeats` counts all messages, as the filter's own estimates do.
    `escapes` are a sample of the `missed_spam`, which counts repeats too. So do `outcomes`, those
    of the `frozen` model and with `no_reviewer`, and those of `episodes`, by their first message.
    """

    scenario: str
    description: str
    seed: int
    corpus: str
    phases: tuple[PhaseSpan, ...]
    arms: tuple[ArmResults, ...]
    escapes: tuple[Escape, ...] = ()
    tables: tuple[ResultsTable, ...] = ()
    notice: str | None = None
    live_with_repeats: ArmResults | None = None
    missed_spam: int = 0
    outcomes: TrueOutcomes | None = None
    frozen: TrueOutcomes | None = None
    no_reviewer: TrueOutcomes | None = None
    episodes: dict[int, TrueOutcomes] = field(default_factory=dict)
    comparison: Comparison | None = None

    @property
    def escapes_title(self) -> str:
        if len(self.escapes) >= self.missed_spam:
            return "Spam that reached the inbox"
        return (
            f"A sample: {len(self.escapes)} of the {self.missed_spam:,} spam that reached the inbox"
        )


@dataclass(frozen=True, slots=True)
class Tally:
    """Where some messages went on arrival, and what became of those that the file calls `spam`
    and `ham`. `missed_spam` reached the inbox. `imitations` are what the filter took for such."""

    messages: int
    inbox: int
    held: int
    blocked: int
    reviews: int
    spam: int
    ham: int
    missed_spam: int
    blocked_ham: int
    lost_ham: int
    late_ham: int
    imitations: int
    delivered: int
    late: int


@dataclass(frozen=True, slots=True)
class TopCampaign:
    """Messages of nearly one wording. `first` and `last` are dates, or else message numbers."""

    example: str
    senders: int
    first: str
    last: str
    tally: Tally


@dataclass(frozen=True, slots=True)
class Imitation:
    """What one account sent in another's wording. `reason` names the owner."""

    example: str
    account: str | None
    reason: str
    tally: Tally


@dataclass(frozen=True, slots=True)
class Backtest:
    """`span` is the log's dates, None if it has no times. `notes` say how it was replayed.

    `accounts` are those of `account_count` that most deserve a look, and `imitations` the largest.
    Only an assembled log knows its `true_imitations`.
    """

    source: str
    span: str | None
    notes: tuple[str, ...]
    total: Tally
    periods: dict[str, Tally]
    campaigns: tuple[TopCampaign, ...]
    accounts: dict[str, Tally]
    account_count: int
    imitations: tuple[Imitation, ...]
    true_imitations: Tally | None
