"""Value types that pass between the parts."""

from dataclasses import dataclass
from enum import IntFlag
from typing import Literal, NamedTuple, Self, get_args

from spamloop.plural import counted

Label = Literal["ham", "spam"]
Route = Literal["inbox", "spam", "review"]
Folder = Literal["inbox", "spam"]
Scope = Literal["message", "source", "campaign"]
# From the narrowest to the widest.
SCOPES: tuple[Scope, ...] = get_args(Scope)
QueueReason = Literal["uncertain", "audit", "reported"]
ReportState = Literal["queued", "pending", "labelled", "expired"]
CauseKind = Literal["score", "label", "rule", "code", "suspect"]
Category = Literal["personal", "code", "transaction", "promotion"]
# A category is stored as its position here.
CATEGORIES: tuple[Category, ...] = get_args(Category)
ROUTED: dict[Route, str] = {"inbox": "delivered", "spam": "blocked", "review": "held"}
SCORE_DETAIL = "The model gave it P(spam) %.3f."
_ACCOUNTS_NAMED = 5


class Message(NamedTuple):
    """A text to judge. It has no label: the truth comes later, from a reviewer."""

    text: str
    id: str | None = None
    sender: str | None = None
    sent_at: float | None = None
    account: str | None = None
    recipient: str | None = None


@dataclass(frozen=True, slots=True)
class Cause:
    """Why a message took its route. `detail` says it in one sentence.

    For a label, `message_id` and `reviewer` say which message has it and who gave it.
    """

    kind: CauseKind
    detail: str
    message_id: str | None = None
    reviewer: str | None = None
    rule_id: int | None = None

    @classmethod
    def of_score(cls, p_spam: float) -> Self:
        return cls("score", SCORE_DETAIL % p_spam)


class Decision(NamedTuple):
    """Where a message went on arrival. It never changes.

    `shadow_route` is the route it would have taken outside shadow mode. `conflict` says that
    another message had the id it came with, so that it is stored under this `id` instead.
    """

    id: str
    route: Route
    p_spam: float
    model_version: int
    category: Category | None = None
    shadow_route: Route | None = None
    held_until: float | None = None
    other_cause: Cause | None = None
    conflict: bool = False

    @property
    def cause(self) -> Cause:
        return self.other_cause or Cause.of_score(self.p_spam)


class Disguise(IntFlag):
    """Ways of hiding words or a means to respond. The values are stored: only add to them."""

    LEET = 1
    LOOK_ALIKE = 2
    INVISIBLE = 4
    STYLED = 8
    SPLIT_WORD = 16
    HIDDEN_NUMBER = 32
    HIDDEN_LINK = 64
    PICTURE = 128

    def in_words(self) -> list[str]:
        """
        >>> (Disguise.LEET | Disguise.SPLIT_WORD).in_words()
        ['leet', 'split word']
        """
        return [str(kind.name).lower().replace("_", " ") for kind in self]


@dataclass(frozen=True, slots=True)
class Reason:
    """Evidence from `text`, the span [start, end) of the message, in log-odds towards spam.

    Evidence about the message as a whole has an empty span, and `reads_as` describes it.
    """

    start: int
    end: int
    text: str
    reads_as: str
    weight: float


@dataclass(frozen=True, slots=True)
class Explanation:
    """`baseline` plus the weights of all `reasons`, strongest first, is `log_odds`.

    `route` is the one that the message would take now, if there were room to hold it. `cause` is
    given unless the score decides.
    """

    route: Route
    p_spam: float
    log_odds: float
    baseline: float
    reasons: tuple[Reason, ...]
    disguises: Disguise
    rule_id: int | None = None
    category: Category | None = None
    cause: Cause | None = None
    model_version: int = 0


class Flag(IntFlag):
    """Noted on arrival, in one stored integer with the `Disguise` bits. Only add to them."""

    NOVEL = 1 << 16
    AMBIGUOUS = 1 << 17
    SPAM_LIKE = 1 << 18
    FOLLOWED_LABEL = 1 << 19
    SHADOW = 1 << 20
    LONG = 1 << 21
    # Where the message goes with no label, once it waits for none.
    FALLS_TO_SPAM = 1 << 22
    # Its scorer had not met this spelling of its campaign, so other scorers must learn it.
    NEW_WORDING = 1 << 23


ANY_DISGUISE = (1 << 16) - 1
# The drift signals that are noted on arrival, and the flag bits of each.
FLAG_SIGNALS = {
    "disguises": ANY_DISGUISE,
    "novel words": int(Flag.NOVEL),
    "long messages": int(Flag.LONG),
    "ambiguous scores": int(Flag.AMBIGUOUS),
    "spam-like scores": int(Flag.SPAM_LIKE),
}


@dataclass(frozen=True, slots=True)
class QueueItem:
    """One message to label, standing for `count` copies. `held` of them wait for the label, the
    first until `held_until`."""

    id: str
    text: str
    reason: QueueReason
    p_spam: float
    route: Route
    count: int
    queued_at: float
    sender: str | None
    reporters: int = 0
    account: str | None = None
    recipient: str | None = None
    held: int = 0
    held_until: float | None = None


@dataclass(frozen=True, slots=True)
class UserReport:
    """`id` is the message that was `matched`, or else kept. The rest is about its campaign."""

    id: str
    matched: bool
    reporters: int
    state: ReportState


@dataclass(frozen=True, slots=True)
class Template:
    """A wording that `count` messages share, shown by one of them. `p_spam` is their mean."""

    id: str
    text: str
    sender: str | None
    count: int
    share: float
    p_spam: float


@dataclass(frozen=True, slots=True)
class Templates:
    """Labels cover `covered` of the latest `messages`. `templates` are of the others."""

    messages: int
    covered: int
    share: float
    templates: tuple[Template, ...]


@dataclass(frozen=True, slots=True)
class StoredMessage:
    """`route` is the decision on arrival; `folder` is where the message is now, None while held.

    A training example has no `route`, `p_spam` or `cause`. An erased message has no `text`.
    """

    id: str
    text: str | None
    sender: str | None
    received_at: float
    p_spam: float | None
    route: Route | None
    model_version: int | None
    folder: Folder | None
    label: Label | None
    waiting: bool
    reason: QueueReason | None
    count: int
    shadow_route: Route | None
    cause: Cause | None = None
    category: Category | None = None
    account: str | None = None
    recipient: str | None = None
    sent_at: float | None = None
    held_until: float | None = None


@dataclass(frozen=True, slots=True)
class LabelEvent:
    """A label, or with `label` None the withdrawal or restoring of one.

    `chance` is that of being queued.
    """

    label: Label | None
    reviewer: str
    at: float
    origin: Literal[
        "import", "review", "correction", "campaign", "undo", "retraction", "rollback", "restore"
    ]
    chance: float | None
    scope: Scope | None = None


@dataclass(frozen=True, slots=True)
class LabelPreview:
    """A label of this `scope` would change the folder of `moves` stored messages. `accounts`
    counts them by account, most first, with "" for none."""

    scope: Scope
    moves: int
    accounts: dict[str, int]

    def in_words(self) -> str:
        """
        >>> LabelPreview("source", 1203, {"acme": 1200, "": 3}).in_words()
        'moves 1,203 messages: 1,200 of acme, 3 with no account'
        """
        whose = [
            f"{count:,} of {account}" if account else f"{count:,} with no account"
            for account, count in list(self.accounts.items())[:_ACCOUNTS_NAMED]
        ]
        if (left := len(self.accounts) - len(whose)) > 0:
            whose.append(f"and those of {left:,} more")
        named = f": {', '.join(whose)}"
        if len(self.accounts) < 2:
            named = "".join(f" of {account}" for account in self.accounts if account)
        return f"moves {counted(self.moves, 'message')}{named}"


@dataclass(frozen=True, slots=True)
class Event:
    """One step of a message's timeline. `message_id` is the other message that `detail` names."""

    at: float
    kind: str
    detail: str
    message_id: str | None = None


@dataclass(frozen=True, slots=True)
class Outcome:
    """A held message was released, or a label moved one. The latest for an id holds.

    With `held`, an undo has put it back in the queue, and it has no `folder`.
    """

    cursor: int
    id: str
    folder: Folder | None
    cause: Literal["label", "undo", "expiry"]
    at: float
    held: bool = False


@dataclass(frozen=True, slots=True)
class Spread:
    """Who is behind some stored copies. Unless it has `read_all` there may be more of each, and
    unless it has `counted_all`, more messages."""

    messages: int
    accounts: int
    senders: int
    hosts: int
    top_accounts: tuple[str, ...] = ()
    top_hosts: tuple[str, ...] = ()
    read_all: bool = True
    counted_all: bool = True

    def in_words(self) -> str:
        """
        >>> Spread(30, 0, 1, 2).in_words(), Spread(1200, 1, 9, 0, read_all=False).in_words()
        ('30 messages, 1 sender, 2 hosts', '1,200 messages, 9+ senders')
        """
        counts = [(self.messages, "message", self.counted_all)]
        counts += [
            (getattr(self, f"{n}s"), n, self.read_all) for n in ("account", "sender", "host")
        ]
        return ", ".join(
            counted(n, noun) if exact else f"{n:,}+ {noun}s"
            for n, noun, exact in counts
            if n > (not exact)
        )


@dataclass(frozen=True, slots=True)
class Campaign(Spread):
    """`rest_ham` and `rest_spam` count the others that this label on all of it would move."""

    rest_ham: int = 0
    rest_spam: int = 0


@dataclass(frozen=True, slots=True)
class RetrainResult:
    """`version` is the one active afterwards: the new one if `promoted`."""

    promoted: bool
    version: int | None
    reason: str


RunVerdict = Literal[
    "running",
    "promoted",
    "rejected",
    "refused",
    "skipped",
    "failed",
    "missed",
    "rolled back",
    "activated",
]


@dataclass(frozen=True, slots=True)
class Run:
    """One attempt to change the model. `label_mark` is the last label event it knew of."""

    at: float
    trigger: str
    verdict: RunVerdict
    reason: str
    version: int | None
    label_mark: int


@dataclass(frozen=True, slots=True)
class ModelSummary:
    """A version that is not `kept` has lost its weights, and cannot be activated."""

    version: int
    active: bool
    created_at: float
    first_message: int
    kind: str
    labels: int
    spam_rate: float
    low: float
    block: float
    high: float
    pinned: bool = False
    kept: bool = True


@dataclass(frozen=True, slots=True)
class Alarm:
    """`signal` went from the share `before` to `after`. Messages are numbered from 1."""

    at: float
    message: int
    since_message: int
    signal: str
    before: float
    after: float


@dataclass(frozen=True, slots=True)
class SmppStatus:
    """`spool` counts PDUs by stage, and `events` what the proxy has done since it began."""

    running: bool
    listen: str
    upstream: str
    upstream_bound: bool
    binds: int
    spool: dict[str, int]
    events: dict[str, int]


@dataclass(frozen=True, slots=True)
class Account:
    """What it sent in a period. `blocked` and `held` are routes on arrival, and `reports` and
    `labels` are about those messages. `flood` tells of a flood of codes in the last day."""

    account: str
    first_seen: float
    messages: int
    blocked: int
    held: int
    imitations: int
    codes: int
    reports: int
    labels: int
    spam_labels: int
    flood: bool


@dataclass(frozen=True, slots=True)
class EstimatedOutcomes:
    """What became of messages `first` to `last`, but for the `held` that are held still.

    A share is None with too few `labels`, and its 95% interval in `intervals` holds even so.
    `waited` messages were delivered after a wait. The waits, in seconds, are of the ham among them.
    """

    spam_stopped: float | None
    ham_lost: float | None
    ham_late: float | None
    intervals: dict[str, tuple[float, float]]
    median_wait: float | None
    p95_wait: float | None
    waited: int
    held: int
    has_spam: bool
    labels: int
    first: int
    last: int


@dataclass(frozen=True, slots=True)
class Status:
    """`problems` are sentences: what needs attention now.

    `shadow_blocked` and `shadow_held` were delivered only because of shadow mode. `conflicts` came
    with the id of another message. `outcomes` are those of the latest traffic, if there is any.
    """

    outcomes: EstimatedOutcomes | None
    messages: int
    inbox: int
    blocked: int
    held: int
    waiting: int
    oldest_waiting_at: float | None
    ham_labels: int
    spam_labels: int
    new_labels: int
    review_credit: float
    shadow: bool
    model: ModelSummary | None
    last_run: Run | None
    alarm: Alarm | None
    problems: tuple[str, ...]
    shadow_blocked: int = 0
    shadow_held: int = 0
    conflicts: int = 0
    smpp: SmppStatus | None = None
