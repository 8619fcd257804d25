"""The base of all records. Times are Unix seconds by Redis's clock unless a field says otherwise."""

from typing import ClassVar

from pydantic import BaseModel, ConfigDict


class Data(BaseModel):
    # Built on first use, so that a command pays only for the records that it touches.
    model_config = ConfigDict(defer_build=True)


class Record(Data):
    kind: ClassVar[str]

    version: int = 0  # first, so that commit.lua finds it without reading the rest
    id: str

    def indexes(self) -> dict[str, float]:
        """Names the sorted sets that list this record, with its score in each. A commit keeps them in step."""
        return {}
