"""Settings, read from `config.toml`. docs/configuration.md describes each key."""

import difflib
import math
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    StrictBool,
    ValidationError,
    model_validator,
)

from spamloop.clock import DAY, HOUR, next_cron_time
from spamloop.dialling import plans
from spamloop.errors import ConfigError

DEFAULT_FILE = Path("config.toml")

Number = Annotated[float, Field(strict=True)]
Positive = Annotated[Number, Field(gt=0)]
Share = Annotated[Number, Field(ge=0, le=1)]
InnerShare = Annotated[Number, Field(gt=0, lt=1)]
WholeNumber = Annotated[int, Field(strict=True, ge=0, lt=2**31)]
ModelKind = Literal["default", "eight", "bayes"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Costs(Section):
    blocked_ham: Positive = 20.0
    missed_spam: Positive = 1.0
    review: Annotated[Number, Field(ge=0)] = 0.2
    delayed_ham: Positive = 2.0


class Routing(Section):
    band: tuple[Share, Share] | None = None
    max_blocked_ham: InnerShare | None = None
    spam_rate: InnerShare | None = None
    shadow: bool = False

    @model_validator(mode="after")
    def _band_is_usable(self) -> Self:
        if self.band and self.band[0] > self.band[1]:
            raise ValueError("band must be [low, high], with low no greater than high")
        if self.band and self.max_blocked_ham:
            raise ValueError("band and max_blocked_ham both set the thresholds; keep one")
        return self


class Review(Section):
    budget: Share | None = None
    per_day: Annotated[Number, Field(ge=0)] | None = None
    allowance: WholeNumber = 10
    audit_share: Share = 0.3
    even_audit: bool = False
    hold_hours: Positive = 24.0
    max_held: Share | None = None

    @property
    def share(self) -> float:
        """The most items for each message."""
        if self.budget is not None:
            return self.budget
        return 0.05 if self.per_day is None else 1.0

    @property
    def held_share(self) -> float:
        """Unless it is set, the cap leaves room for one message under each item of the budget."""
        return max(0.05, self.budget or 0) if self.max_held is None else self.max_held


class ModelSettings(Section):
    kind: ModelKind = "default"
    starter: StrictBool | Annotated[str, Field(min_length=1)] = True
    recalibrate: bool = True
    smoothing: Positive = 1.0
    prior: InnerShare | None = None


class Schedule(Section):
    interval_minutes: Positive = 60.0
    cron: str | None = None
    after_labels: WholeNumber = 25

    @model_validator(mode="after")
    def _cron_parses(self) -> Self:
        if self.cron is not None:
            next_cron_time(self.cron, 0.0)
        return self


class CorpusSettings(Section):
    folders: tuple[str, ...] = ("data",)


class Privacy(Section):
    retention_days: Positive | None = None
    labelled_days: Positive | None = None


class Storage(Section):
    keep_versions: Annotated[WholeNumber, Field(ge=1)] = 48
    keep_days: Positive | None = None


class Notify(Section):
    addresses: tuple[str, ...] = Field(default=(), repr=False)
    queue_hours: Positive | None = None


TOKENS = ("submit_token", "review_token", "twilio_token")


class Server(Section):
    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"
    port: Annotated[WholeNumber, Field(le=65_535)] = 8000
    public_url: Annotated[str, Field(pattern=r"^https?://[\w.:\[\]-]+(/[^?#\s]*)?$")] | None = None
    allowed_hosts: tuple[str, ...] = ()
    submit_token: SecretStr | None = None
    review_token: SecretStr | None = None
    twilio_token: SecretStr | None = None
    twilio_redirect: Annotated[str, Field(pattern=r"^https?://[!-~]+$")] | None = None
    twilio_held: Literal["pass", "keep"] = "pass"


# SMPP's strings are bytes. Its own limits, 15 and 8, are often exceeded.
SmppName = Annotated[str, Field(pattern=r"^[ -~]{1,64}$")]
SmppPassword = Annotated[SecretStr, Field(min_length=1, max_length=64)]


class Smpp(Section):
    listen: str = "127.0.0.1:2775"
    upstream: str | None = None
    system_id: SmppName | None = None
    password: SecretStr | None = None
    system_type: str = ""
    accounts: dict[SmppName, SmppPassword] = {}
    incoming: dict[str, str] = {}
    judge: tuple[Literal["outgoing", "incoming"], ...] = ("outgoing",)
    spam: Literal["refuse", "accept"] = "refuse"
    binary: Literal["pass", "refuse"] = "pass"
    alphabet: Literal["gsm", "packed", "latin-1"] = "gsm"
    receipt_ids: Literal["same", "decimal", "hex"] = "same"
    window: Annotated[WholeNumber, Field(ge=1, le=1_000)] = 10
    parts_seconds: Positive = 30.0
    certificate: str | None = None
    key: str | None = None
    upstream_tls: StrictBool | str = False

    def __hash__(self) -> int:
        """Settings are keys of caches, and a table has no hash."""
        return hash((self.listen, self.upstream))

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        if unknown := set(self.incoming.values()) - set(self.accounts):
            raise ValueError(f"incoming names {min(unknown)}, which is not under accounts")
        if self.key and not self.certificate:
            raise ValueError("key needs certificate")
        return self


def _known_region(region: str) -> str:
    if not region.isalpha() or region.upper() not in plans():
        raise ValueError(f"{region!r} is not a two-letter country code, such as GB or US")
    return region.upper()


class Config(Section):
    database: Annotated[str, Field(min_length=1)] = "spamloop.db"
    seed: WholeNumber = 0
    region: Annotated[str, AfterValidator(_known_region)] | None = None
    costs: Costs = Costs()
    routing: Routing = Routing()
    review: Review = Review()
    model: ModelSettings = ModelSettings()
    schedule: Schedule = Schedule()
    corpus: CorpusSettings = CorpusSettings()
    privacy: Privacy = Privacy()
    storage: Storage = Storage()
    notify: Notify = Notify()
    server: Server = Server()
    smpp: Smpp = Smpp()

    @property
    def text_days(self) -> float | None:
        """How long an unlabelled text is kept: the shortest of the limits that are set."""
        limits = self.privacy.retention_days, self.privacy.labelled_days, self.storage.keep_days
        return min(filter(None, limits), default=None)

    @property
    def hold_seconds(self) -> float:
        """The longest that a message is held. No hold outlasts its text."""
        return min(self.review.hold_hours * HOUR, (self.text_days or math.inf) * DAY)

    @property
    def queue_seconds(self) -> float:
        """How long an item waits for a label: a weekend longer than its message can."""
        return min(self.hold_seconds + 3 * DAY, (self.text_days or math.inf) * DAY)

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None) -> "Config":
        """Read `path`, else `config.toml` in the working folder, else use the defaults."""
        if path is None and not DEFAULT_FILE.is_file():
            return cls()
        source = Path(path or DEFAULT_FILE)
        return validate(cls, read_toml(source), str(source))

    def updated(self, changes: Mapping[str, Any]) -> "Config":
        """A copy with `changes`, shaped like the file, laid over it.

        >>> Config().updated({"review": {"budget": 0.1}}).review.budget
        0.1
        """
        values = self.model_dump()
        for key, value in changes.items():
            both_tables = isinstance(value, Mapping) and isinstance(values.get(key), dict)
            values[key] = {**values[key], **value} if both_tables else value
        return validate(Config, values, "settings")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ConfigError(f"{path} is not valid TOML in UTF-8: {error}.") from None


_S = TypeVar("_S", bound=Section)


def validate(shape: type[_S], values: Mapping[str, Any], source: str) -> _S:
    """Build `shape` from `values`, or refuse by naming each key at fault."""
    try:
        return shape.model_validate(values)
    except ValidationError as error:
        faults = "; ".join(_describe(shape, fault) for fault in error.errors())
        raise ConfigError(f"{source}: {faults}.") from None


def _describe(shape: type[Section], fault: Mapping[str, Any]) -> str:
    key = ".".join(str(part) for part in fault["loc"])
    if fault["type"] != "extra_forbidden":
        cause = str(fault["msg"]).removeprefix("Value error, ")
        return f"{key}: {cause}" if key else cause
    schema = shape.model_json_schema()
    tables = (schema, *schema.get("$defs", {}).values())
    known = [name for table in tables for name in table.get("properties", ())]
    name = str(fault["loc"][-1])
    if name in known:
        return f"unknown key {key} ({name} belongs in another table)"
    close = difflib.get_close_matches(name, known, n=1)
    return f"unknown key {key}" + (f" (did you mean {close[0]}?)" if close else "")
