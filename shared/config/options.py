"""The options of shunter.toml. docs/configuration.md describes each."""

from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from shunter.shared.config.idle import Idle
from shunter.shared.config.limits import Budget, Watchdog
from shunter.shared.config.section import HostPath, ModelName, Name, Section, VariableName
from shunter.shared.config.sources import Source


class Project(Section):
    directory: HostPath


class SessionDefaults(Section):
    agent: str | None = None
    model: ModelName | None = None
    prompt: str = ""


class Options(Section):
    namespace: Name = "default"
    allow_volatile_redis: bool = False
    allowed_sources: list[str] | None = None
    default_project: str | None = None
    projects: dict[str, Project] = Field(default_factory=dict)
    env: list[VariableName] = Field(default_factory=list)
    max_workers: PositiveInt = 4
    hide_workers: bool = True
    worker_detail_message_limit: int = Field(default=1500, ge=200, le=4000)
    router: SessionDefaults = Field(default_factory=SessionDefaults)
    worker: SessionDefaults = Field(default_factory=SessionDefaults)
    watchdog: Watchdog = Field(default_factory=Watchdog)
    billing: Literal["metered", "subscription"] = "metered"
    budget: Budget = Field(default_factory=Budget)
    idle: Idle = Field(default_factory=Idle)
    sources: dict[str, Source] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _default_project_exists(self) -> Self:
        if self.default_project is not None and self.default_project not in self.projects:
            known = ", ".join(self.projects) or "none"
            raise ValueError(f"default_project {self.default_project!r} has no [projects] table (there are: {known})")
        return self
