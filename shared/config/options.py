"""The options of shunter.toml. docs/configuration.md describes each."""

from typing import Self

from pydantic import Field, PositiveInt, model_validator

from shunter.shared.config.section import HostPath, ModelName, Name, Seconds, Section, VariableName


class Project(Section):
    directory: HostPath


class SessionDefaults(Section):
    agent: str | None = None
    model: ModelName | None = None
    prompt: str = ""


class Watchdog(Section):
    interval_seconds: Seconds = 60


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

    @model_validator(mode="after")
    def _default_project_exists(self) -> Self:
        if self.default_project is not None and self.default_project not in self.projects:
            known = ", ".join(self.projects) or "none"
            raise ValueError(f"default_project {self.default_project!r} has no [projects] table (there are: {known})")
        return self
