"""Keeps a thread's attached files on a host, in Shunter's state, where no commit takes them and no sandbox reaches."""

from collections.abc import Iterable

from shunter.shared import file_types, ids
from shunter.shared.records.sandbox import Confinement
from shunter.shared.runtime import Runtime
from shunter.shared.workspace import commands, script

_SECONDS = 30


class ThreadFolder:
    """A file there is named by its ID and its type."""

    def __init__(self, runtime: Runtime, thread_id: str, sandbox: Confinement | None = None) -> None:
        self._runtime, self._name = runtime, ids.digest(runtime.installation().seed, thread_id)
        self._view = f"{sandbox.folder}/output/attachments" if sandbox else None
        self._path = ""
        self.readable = ""  # the folder in which the Worker finds them
        self.paths: dict[str, str] = {}  # in that folder, by ID

    def look(self) -> None:
        """Lists the files, and gives the sandbox those that it lacks."""
        self._list()

    def add(self, attachment_id: str, data: bytes) -> None:
        """Comes after `look`. Two jobs may add one file at once, so each writes a draft of its own."""
        draft = ids.fresh(f"draft-{attachment_id}.")
        self._runtime.shell.write_bytes(f"{self._path}/{draft}", data)
        self._list(draft=draft, file=attachment_id + file_types.suffix(data))

    def remove(self, attachment_ids: Iterable[str]) -> None:
        self._ask(removed=attachment_ids)

    def _list(self, **variables: script.Value) -> None:
        found = self._ask(**variables)
        self._path = found.one("folder")
        self.readable = self._view or self._path
        self.paths = {name.partition(".")[0]: f"{self.readable}/{name}" for name in found.all("file")}

    def _ask(self, **variables: script.Value) -> script.Answers:
        usual: dict[str, script.Value] = {"name": self._name, "view": self._view, "draft": None, "removed": None}
        return commands.ask(self._runtime, "attachments", _SECONDS, **usual | variables)
