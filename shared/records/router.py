"""The records that a Router keeps when its session is replaced."""

from pydantic import Field

from shunter.shared.records import indexes
from shunter.shared.records.base import Record

MAIN = "main"


class Router(Record):
    kind = "router"

    session_id: str
    incarnation: int = 1

    def indexes(self) -> dict[str, float]:
        return {indexes.ROUTERS: 0}


class Directories(Record):
    """The places that one Router knows, as real paths on the host, oldest first."""

    kind = "directories"

    named: list[str] = Field(default_factory=list)  # by the operator; work may go at or under these
    used: list[str] = Field(default_factory=list)  # dispatched to; their last parts are aliases
    projects: dict[str, str] = Field(default_factory=dict)  # the real path of each, by its path in the config
    default: str | None = None  # where `shunter router` was last run


class ToolResult(Record):
    """What a tool call gave, so that the same call in the same turn has no second effect."""

    kind = "tool-result"

    result: dict[str, object]
