"""What a back-test adds to the drift report. It needs no labels.

`summary.json` holds a `Backtest` as it is, under the key "backtest". Times are Unix seconds.
"""

from dataclasses import dataclass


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
