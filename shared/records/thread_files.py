"""What became of a thread's attached files."""

from pydantic import Field

from shunter.shared.records.base import Data, Record


class FileState(Data):
    size: int = 0
    media_type: str = ""
    failures: int = 0  # to fetch it
    problem: str | None = None  # why it will not be fetched
    missed_on: list[str] = Field(default_factory=list)  # hosts that lack it, as its thread has been told


class ThreadFiles(Record):
    """Lists the files that a thread's Workers were to get. It has the ID of its thread."""

    kind = "files"

    hosts: list[str] = Field(default_factory=list)  # that may have a folder of them
    files: dict[str, FileState] = Field(default_factory=dict)
