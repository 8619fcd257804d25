"""The files that come with triggers. No record holds their bytes."""

from shunter.shared.records.base import Data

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
