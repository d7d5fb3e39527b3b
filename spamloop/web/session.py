"""What the server remembers of one browser. Losing it loses no label."""

from collections import deque
from dataclasses import dataclass, field


@dataclass(slots=True)
class SessionState:
    """`labelled` holds the ids of each action, latest last, for undo. `news` is shown once."""

    holder: str
    skipped: deque[str] = field(default_factory=lambda: deque(maxlen=500))
    labelled: deque[list[str]] = field(default_factory=lambda: deque(maxlen=100))
    showing: str | None = None
    news: str = ""
