"""What a back-test adds to the drift report. It needs no labels.

`summary.json` holds a `Backtest` as it is, under the key "backtest". Times are Unix seconds.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Tally:
    """Where some messages went on arrival. `spam` and `ham` count the file's labels."""

    messages: int
    inbox: int
    held: int
    blocked: int
    reviews: int
    spam: int
    ham: int
    missed_spam: int
    blocked_ham: int


@dataclass(frozen=True, slots=True)
class TopCampaign:
    """Messages of nearly one wording. `first` and `last` are dates, or else message numbers."""

    example: str
    senders: int
    first: str
    last: str
    tally: Tally


@dataclass(frozen=True, slots=True)
class Backtest:
    """`span` is the log's dates, None if it has no times. `notes` say how it was replayed."""

    source: str
    span: str | None
    notes: tuple[str, ...]
    total: Tally
    periods: dict[str, Tally]
    campaigns: tuple[TopCampaign, ...]
