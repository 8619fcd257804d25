"""The tables of shunter.toml, but for the sources, and the kinds of value that they share."""

import re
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


def model_name(name: str) -> str:
    if not all(name.partition("#")[0].partition("/")) or name.endswith("#"):
        raise ValueError(f"{name!r} must be written provider/model, or provider/model#variant")
    return name


Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]
VariableName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
HostPath = Annotated[str, AfterValidator(_absolute)]
ModelName = Annotated[str, AfterValidator(model_name)]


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
    thread_dollars: Dollars | None = None
    day_dollars: Dollars = 100
    ticket_tokens: PositiveInt = 20_000_000
    thread_tokens: PositiveInt | None = None
    day_tokens: PositiveInt = 200_000_000
    ticket_steps: PositiveInt = 1_000
    router_steps: PositiveInt = 20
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


def _host_pattern(given: str) -> str:
    pattern = given.strip().lower().removesuffix(".")
    if not re.fullmatch(r"((\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*|\[[0-9a-f:]+\])(:\d{1,5})?", pattern):
        raise ValueError(f"{given!r} must be a name such as example.com, *.example.com or example.com:8443, and no URL")
    return pattern


class SandboxOptions(Section):
    mode: Literal["on", "off"] = "on"
    allow_hosts: list[Annotated[str, AfterValidator(_host_pattern)]] = Field(default_factory=list)
    read: list[HostPath] = Field(default_factory=list)
    write: list[HostPath] = Field(default_factory=list)
    # Nothing in a sandbox may listen on a lower one, which it must do to pass a port on.
    host_ports: list[Annotated[int, Field(ge=1024, le=65535)]] = Field(default_factory=list)
    tools: list[Annotated[str, Field(pattern=r"^[A-Za-z0-9-][\w-]*_[\w*-]+$")]] = Field(default_factory=list)

    @property
    def is_on(self) -> bool:
        return self.mode == "on"

    def plus(self, own: Self) -> Self:
        """Adds a project's lists to these. Its mode holds if it sets one."""
        given = own.model_dump(exclude_unset=True)
        added = {name: value if name == "mode" else getattr(self, name) + value for name, value in given.items()}
        return self.model_copy(update=added)


class Project(WorkOptions):
    directory: HostPath
    base_branch: Annotated[str, Field(pattern=r"^[^\s-]\S*$")] | None = None
    setup: Command | None = None
    setup_files: list[PathPattern] | None = None
    checks: list[Command] = Field(default_factory=list)
    check_files: list[PathPattern] | None = None
    auto_merge: bool = False
    sandbox: SandboxOptions = Field(default_factory=SandboxOptions)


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
