"""The tables of shunter.toml, but for the sources, and the kinds of value that they share."""

from pathlib import Path, PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from shunter.shared.config.machine import HttpUrl

Dollars = Annotated[float, Field(gt=0)]

Command = Annotated[str, Field(pattern=r"\S")]

_USUAL_IDLE_SECONDS, _USUAL_LIFETIME_SECONDS = 290, 300


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)


def _absolute(path: str) -> str:
    if not path.startswith(("/", "~/")) or "\0" in path:
        raise ValueError(f"{path!r} must be an absolute path on the OpenCode host")
    return str(PurePosixPath(path))


def _model_name(name: str) -> str:
    if not all(name.partition("/")):
        raise ValueError(f"{name!r} must be written provider/model")
    return name


Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]
VariableName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
HostPath = Annotated[str, AfterValidator(_absolute)]
ModelName = Annotated[str, AfterValidator(_model_name)]


class HostOptions(Section):
    url: HttpUrl | None = None  # without one it is the host of OPENCODE_URL, or the user's own service
    password_env: VariableName | None = None
    max_workers: PositiveInt | None = None
    projects: list[str] | None = None  # without a list it has them all


class Watchdog(Section):
    interval_seconds: Seconds = 60
    stall_seconds: Seconds = 1800
    on_stall: Literal["interrupt", "alert"] = "interrupt"
    approval_seconds: Seconds = 3600
    provider_retry_seconds: Seconds = 300


class Budget(Section):
    ticket_dollars: Dollars = 10
    day_dollars: Dollars = 100
    ticket_tokens: PositiveInt = 20_000_000
    day_tokens: PositiveInt = 200_000_000
    dispatches_per_trigger: PositiveInt = 20
    router_turns_per_trigger: PositiveInt = 30
    subtasks: PositiveInt = 10
    subtask_depth: PositiveInt = 2


class WorkOptions(Section):
    """Set at the top for all work, or in a project for its own."""

    isolation: Literal["worktree", "none"] = "worktree"
    fix_rounds: NonNegativeInt = 2
    review: bool = False
    check_seconds: Seconds = 1800


def _inside_the_project(pattern: str) -> str:
    path = PurePosixPath(pattern)
    if (
        not pattern.strip()
        or pattern.startswith((":", "~"))
        or path.is_absolute()
        or "\n" in pattern
        or "\0" in pattern
    ):
        raise ValueError(f"{pattern!r} must be a path or a pattern, relative to the project's directory")
    return pattern


PathPattern = Annotated[str, AfterValidator(_inside_the_project)]


class Project(WorkOptions):
    directory: HostPath
    base_branch: Annotated[str, Field(pattern=r"^[^\s-]\S*$")] | None = None
    setup: Command | None = None
    setup_files: list[PathPattern] | None = None
    checks: list[Command] = Field(default_factory=list)
    check_files: list[PathPattern] | None = None


class DirectRoute(Section):
    source: str | None = None
    thread: str | None = None
    project: str | None = None
    agent: str | None = None
    model: ModelName | None = None


def _log_file(given: object) -> object:
    if given is None or given is False or (isinstance(given, str) and Path(given).is_absolute() and "\0" not in given):
        return given
    raise ValueError(f"{given!r} must be an absolute path, or false for no file")


WholeSeconds = Annotated[int, Field(gt=0, le=86_400)]


class IdleOptions(Section):
    policy: Literal["cost", "fixed", "off"] = "cost"
    sessions: Literal["shunter", "all"] = "shunter"
    idle_seconds: WholeSeconds = _USUAL_IDLE_SECONDS
    cache_ttl_seconds: WholeSeconds | None = None
    include_subagents: bool = False
    keep_alives: bool | None = None  # unset, they are sent unless the login is a subscription
    warming_prompt: Annotated[str, Field(pattern=r"\S", max_length=2_000)] | None = None
    log_file: Annotated[str | Literal[False] | None, BeforeValidator(_log_file)] = None

    @model_validator(mode="after")
    def _acts_within_the_lifetime(self) -> Self:
        lifetime = self.cache_ttl_seconds or _USUAL_LIFETIME_SECONDS
        if "idle_seconds" in self.model_fields_set and self.idle_seconds >= lifetime:
            raise ValueError(
                f"idle_seconds ({self.idle_seconds}) must be below cache_ttl_seconds ({lifetime}); "
                "3300 and 3600 suit the one-hour cache"
            )
        return self
