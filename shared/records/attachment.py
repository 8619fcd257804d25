"""The files that come with triggers. No record holds their bytes."""

from pydantic import Field

from shunter.shared.records.base import Data, Record

MOST_FILES = 10
MOST_BYTES = 20 * 1024 * 1024
LIMITS = f"a message takes up to {MOST_FILES} files and {MOST_BYTES // 1024**2} MB in all"


class LinkedFile(Data):
    """A file that a channel's vendor holds."""

    name: str
    url: str
    size: int | None = None  # as the vendor says
    repository: str | None = None  # whose token it needs, on GitHub


class Attachment(Data):
    id: str
    name: str  # its sender's words, and never a path
    size: int | None
    media_type: str | None  # by its content, so unknown while only its vendor has it
    url: str | None = None  # at its vendor; with none, its bytes are in Redis until a host has them
    repository: str | None = None


class FileState(Data):
    size: int = 0
    media_type: str = ""
    failures: int = 0  # to fetch it
    problem: str | None = None  # why it will not be fetched
    missed_on: list[str] = Field(default_factory=list)  # hosts that lack it, as its thread has been told


class ThreadFiles(Record):
    """What became of the files that a thread's Workers were to get. It has the ID of its thread."""

    kind = "files"

    hosts: list[str] = Field(default_factory=list)  # that may have a folder of them
    files: dict[str, FileState] = Field(default_factory=dict)
