"""The [projects.NAME] tables and the [[routes]]. The only commands that Shunter runs for a project come from here."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt

from shunter.shared.config.section import HostPath, ModelName, Seconds, Section

Command = Annotated[str, Field(pattern=r"\S")]


class WorkOptions(Section):
    """Set at the top for all work, or in a project for its own."""

    isolation: Literal["worktree", "none"] = "worktree"
    fix_rounds: NonNegativeInt = 2
    review: bool = False
    check_seconds: Seconds = 1800


class Project(WorkOptions):
    directory: HostPath
    base_branch: Annotated[str, Field(pattern=r"^[^\s-]\S*$")] | None = None
    setup: Command | None = None
    checks: list[Command] = Field(default_factory=list)


class DirectRoute(Section):
    source: str | None = None
    thread: str | None = None
    project: str | None = None
    agent: str | None = None
    model: ModelName | None = None
