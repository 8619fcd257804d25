"""The options of shunter.toml. docs/configuration.md describes each."""

from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from shunter.shared.config.idle import Idle
from shunter.shared.config.limits import Budget, Watchdog
from shunter.shared.config.projects import DirectRoute, Project, Working
from shunter.shared.config.section import ModelName, Name, Section, VariableName
from shunter.shared.config.sources import Source


class SessionDefaults(Section):
    agent: str | None = None
    model: ModelName | None = None
    prompt: str = ""


class Options(Working):
    namespace: Name = "default"
    allow_volatile_redis: bool = False
    allowed_sources: list[str] | None = None
    default_project: str | None = None
    projects: dict[str, Project] = Field(default_factory=dict)
    routes: list[DirectRoute] = Field(default_factory=list)
    env: list[VariableName] = Field(default_factory=list)
    max_workers: PositiveInt = 4
    hide_workers: bool = True
    worker_detail_message_limit: int = Field(default=1500, ge=200, le=4000)
    router: SessionDefaults = Field(default_factory=SessionDefaults)
    worker: SessionDefaults = Field(default_factory=SessionDefaults)
    reviewer_model: ModelName | None = None
    watchdog: Watchdog = Field(default_factory=Watchdog)
    billing: Literal["metered", "subscription"] = "metered"
    budget: Budget = Field(default_factory=Budget)
    idle: Idle = Field(default_factory=Idle)
    sources: dict[str, Source] = Field(default_factory=dict)

    def working_in(self, project: str | None) -> Working:
        own = self.projects[project].model_dump(exclude_unset=True) if project in self.projects else {}
        return Working(**{name: own.get(name, getattr(self, name)) for name in Working.model_fields})

    def checks_of(self, project: str | None) -> list[str]:
        return self.projects[project].checks if project in self.projects else []

    @model_validator(mode="after")
    def _named_projects_exist(self) -> Self:
        named = {f"routes.{number}.project": route.project for number, route in enumerate(self.routes)}
        for key, name in (named | {"default_project": self.default_project}).items():
            if name is not None and name not in self.projects:
                raise ValueError(
                    f"{key} {name!r} has no [projects] table (there are: {', '.join(self.projects) or 'none'})"
                )
        return self
