"""A scenario: the seed set, the phases of the stream and the reviewer. See docs/scenarios.md."""

import os
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from spamloop.config import (
    Config,
    InnerShare,
    Positive,
    Section,
    Share,
    WholeNumber,
    read_toml,
    validate,
)
from spamloop.datasets.corpus import SECOND_CORPORA
from spamloop.errors import ConfigError
from spamloop.simulate.attacks import ATTACKS
from spamloop.simulate.replay import PER_HOUR
from spamloop.simulate.reviewer import ReviewerSettings

# These replay a log, so they have no file of phases.
INBOX, GATEWAY = "inbox", "gateway"
_FOLDER = Path(__file__).parent / "scenarios"

Length = Annotated[int, Field(strict=True, gt=0, le=1_000_000)]


class SeedSet(Section):
    size: Length = 2000
    spam_rate: InnerShare | None = None
    notices: Annotated[WholeNumber, Field(le=100_000)] = 0


class Phase(Section):
    name: Annotated[str, Field(min_length=1)]
    description: str = ""
    length: Length | None = None
    weight: Positive = 1.0
    spam_rate: Share | None = None
    corpus: str | None = None
    corpus_share: Share = 1.0
    attacks: tuple[tuple[str, ...], ...] = ()
    attacked: Share = 1.0
    ramp: Share = 0.0
    flood: Share = 0.0
    waves: bool = False
    probes: Annotated[WholeNumber, Field(le=100)] = 0
    reviewer_absent: bool = False
    notices: Share = 0.0
    clones: Share = 0.0
    rotate_after: Length | None = None
    bursts: Annotated[WholeNumber, Field(le=1000)] = 0
    burst_size: Length = 50

    @property
    def needs_firms(self) -> bool:
        return bool(self.notices or self.clones or self.bursts)

    @field_validator("attacks", mode="before")
    @classmethod
    def _one_name_is_a_choice_of_one(cls, value: Any) -> Any:
        if not isinstance(value, list | tuple):
            raise ValueError('must be a list, such as ["leet", ["picture", "spelled_numbers"]]')
        return [[entry] if isinstance(entry, str) else entry for entry in value]

    @model_validator(mode="after")
    def _is_playable(self) -> Self:
        for name in (name for choice in self.attacks for name in choice or ("[]",)):
            if name not in ATTACKS:
                raise ValueError(f"unknown attack {name}; choose from {', '.join(ATTACKS)}")
        if self.probes and not self.attacks:
            raise ValueError("probes needs attacks to choose from")
        if self.waves and self.ramp:
            raise ValueError("waves and ramp both set the order of messages; keep one")
        if self.notices + self.clones > 1:
            raise ValueError("notices and clones are shares of the traffic, at most 1 together")
        if self.rotate_after and not (self.clones or self.bursts):
            raise ValueError("rotate_after needs clones or bursts")
        if self.waves and self.needs_firms:
            raise ValueError("waves would reorder the notices, clones and bursts; leave it out")
        return self


class Scenario(Section):
    name: str
    description: str = ""
    messages_per_hour: Annotated[Positive, Field(ge=0.1)] = PER_HOUR
    seed_set: SeedSet = SeedSet()
    reviewer: ReviewerSettings = ReviewerSettings()
    count_repeats: bool = False
    settings: dict[str, Any] = Field(default_factory=dict)
    phases: Annotated[tuple[Phase, ...], Field(min_length=1)]

    @model_validator(mode="after")
    def _phases_differ(self) -> Self:
        if len({phase.name for phase in self.phases}) < len(self.phases):
            raise ValueError("each phase needs a name of its own")
        return self

    def configure(self, config: Config) -> Config:
        """`config` with this scenario's settings laid over it."""
        try:
            return config.updated(self.settings)
        except ConfigError as error:
            raise ConfigError(f"Scenario {self.name}, {error}") from None


def scenario_names() -> list[str]:
    """The built-in scenarios, the default first."""
    return ["default", *sorted({path.stem for path in _FOLDER.glob("*.toml")} - {"default"})]


def describe_scenarios() -> dict[str, str]:
    return {name: load_scenario(name).description for name in scenario_names()} | {
        INBOX: "A back-test on a real Philippine inbox of 2022–26, with its senders and times.",
        GATEWAY: "Four days of a shared gateway: firms' templates, chat, scams and imitations.",
    }


def load_scenario(name_or_path: str | os.PathLike[str]) -> Scenario:
    path = Path(name_or_path)
    if name_or_path in scenario_names():
        path = _FOLDER / f"{name_or_path}.toml"
    elif not path.is_file():
        raise ConfigError(
            f"There is no scenario or file {path}. "
            f"Give a TOML file or one of: {', '.join(describe_scenarios())}."
        )
    scenario = validate(Scenario, {"name": path.stem, **read_toml(path)}, str(path))
    phases = tuple(_with_corpus_from(path.parent, phase) for phase in scenario.phases)
    return scenario.model_copy(update={"phases": phases})


def _with_corpus_from(folder: Path, phase: Phase) -> Phase:
    if phase.corpus is None or phase.corpus in SECOND_CORPORA:
        return phase
    path = folder.absolute() / Path(phase.corpus).expanduser()
    if not path.is_file():
        raise ConfigError(
            f"Phase {phase.name}: there is no corpus {path}. "
            f"Give a labelled file or one of: {', '.join(SECOND_CORPORA)}."
        )
    return phase.model_copy(update={"corpus": str(path)})
