"""Finds labels that contradict the scores more often than the scores promised."""

import math


class ErrorCusum:
    """Page's CUSUM (1954) of the log-likelihood ratio of "drifted" against "calibrated".

    >>> cusum = ErrorCusum()
    >>> [cusum.update(p_spam=0.01, is_spam=True) for _ in range(3)]
    [False, False, True]
    """

    signal = "errors"

    def __init__(self, *, limit: float = 7.0, slack: float = 0.02, drift: float = 0.3) -> None:
        """
        limit: With calibrated scores a false alarm takes at least e^limit labels on average.
        slack: The share of mistakes allowed to any score, since reviewers slip too.
        drift: The share of right answers that the alternative turns wrong.
        """
        self.limit, self.slack, self.drift = limit, slack, drift
        self.total = 0.0

    def expected(self, p_spam: float) -> float:
        """The chance of a mistake at this score."""
        return max(min(p_spam, 1 - p_spam), self.slack)

    def update(self, p_spam: float, is_spam: bool) -> bool:
        """Take one label, and tell whether the evidence has passed the limit."""
        expected = self.expected(p_spam)
        drifted = expected + self.drift * (1 - expected)
        wrong = is_spam != (p_spam >= 0.5)
        step = math.log(drifted / expected if wrong else 1 - self.drift)
        self.total = max(self.total + step, 0.0)
        return self.total > self.limit
