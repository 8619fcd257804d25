"""The [sources.NAME] tables."""

from pydantic import Field

from shunter.shared.config.section import Section


class Source(Section):
    approvers: list[str] = Field(default_factory=list)
