"""Gives a Worker the files of a batch's triggers: each on its host's disk, and images and PDFs to its model too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import PurePosixPath

from shunter.shared import file_types, prompts
from shunter.shared.channels import channel
from shunter.shared.channels.interface import RefusedError, VendorError
from shunter.shared.errors import NotFoundError, RetryAt, SetupError
from shunter.shared.lifecycle import mailing
from shunter.shared.opencode.errors import HostError
from shunter.shared.opencode.session import HostSession
from shunter.shared.records.attachment import MOST_BYTES, MOST_FILES, Attachment
from shunter.shared.records.session import Session
from shunter.shared.records.thread_files import FileState, ThreadFiles
from shunter.shared.records.trigger import Trigger
from shunter.shared.runtime import Runtime
from shunter.shared.store import attachments, streams
from shunter.shared.store.reader import Store
from shunter.shared.store.transition import Transition, transact
from shunter.shared.workspace.attachments import ThreadFolder

_SEEN_BY_MODELS = ("image/png", "image/apng", "image/jpeg", "image/gif", "image/webp", "application/pdf")
_RETRY_SECONDS = (1, 5, 15)  # the Worker's mail waits meanwhile
_FETCHING_SECONDS = 40  # in one run of the job, after which it goes on in another
_MISSING = "this host does not have it, and Shunter no longer holds a copy; it must be attached again"


@dataclass(frozen=True)
class Placed:
    """A file as one Worker has it."""

    size: int | None = None
    media_type: str | None = None
    path: str | None = None
    problem: str | None = None  # why it has no path


def place(runtime: Runtime, store: Store, worker: Session, triggers: Sequence[Trigger]) -> dict[str, Placed]:
    """Safe to repeat. It also restores earlier files, which a sandbox that was made afresh lacks."""
    thread_id, wanted = worker.work.thread_id, [(trigger, file) for trigger in triggers for file in trigger.files]
    if not wanted and store.find(ThreadFiles, thread_id) is None:
        return {}
    transact(runtime.store, lambda tx: _note_host(tx, thread_id, worker.host, [file for _, file in wanted]))
    folder, began = ThreadFolder(runtime, thread_id, worker.work.sandbox), store.now()
    folder.look()
    for trigger, file in wanted:
        if store.now() > began + _FETCHING_SECONDS:
            raise RetryAt(store.now())
        _store(runtime, folder, thread_id, trigger, file)
    if not worker.work.sandbox:
        runtime.host.session(worker.id).allow_directory(folder.readable)
    return transact(runtime.store, lambda tx: {file.id: _placed(tx, folder, worker, it, file) for it, file in wanted})


def _note_host(tx: Transition, thread_id: str, host: str, files: Sequence[Attachment]) -> None:
    """Comes before any file is written, so that pruning finds each."""
    if (known := tx.find(ThreadFiles, thread_id)) is None:
        known = tx.add(ThreadFiles(id=thread_id))
        streams.add_owned_keys(tx, thread_id, tx.keys.record(ThreadFiles.kind, thread_id))
    known.hosts = sorted({*known.hosts, host})
    for file in files:
        if file.id not in known.files:
            known.files[file.id] = FileState(size=file.size or 0, media_type=file.media_type or "")


def _store(runtime: Runtime, folder: ThreadFolder, thread_id: str, trigger: Trigger, file: Attachment) -> None:
    if file.id in folder.paths:
        return
    is_linked = file.url is not None
    data = _fetch(runtime, thread_id, trigger, file) if is_linked else attachments.read(runtime.store, file.id)
    if data is not None:
        folder.add(file.id, data)
    elif not is_linked:
        folder.look()  # another job may have just moved it there


def _fetch(runtime: Runtime, thread_id: str, trigger: Trigger, file: Attachment) -> bytes | None:
    states = runtime.store.get(ThreadFiles, thread_id).files
    if states[file.id].problem:
        return None
    earlier = (states[other.id] for other in trigger.files[: trigger.files.index(file)])
    room = MOST_BYTES - sum(state.size for state in earlier if not state.problem)
    try:
        data = channel(runtime.options, trigger.source).download(file, room)
    except (VendorError, NotFoundError, SetupError) as error:  # the last two if its channel has left the config
        may_pass, why = isinstance(error, VendorError) and not isinstance(error, RefusedError), str(error)
        if wait := transact(runtime.store, lambda tx: _failed(tx, thread_id, trigger, file, why, may_pass=may_pass)):
            raise RetryAt(runtime.store.now() + wait) from None
        return None

    def record(tx: Transition) -> None:
        state = tx.get(ThreadFiles, thread_id).files[file.id]
        state.size, state.media_type = len(data), file_types.media_type(data)

    transact(runtime.store, record)
    return data


def _failed(tx: Transition, thread_id: str, trigger: Trigger, file: Attachment, why: str, *, may_pass: bool) -> float:
    """Gives the seconds until the next try, or 0 if there is none."""
    state = tx.get(ThreadFiles, thread_id).files[file.id]
    if may_pass and state.failures < len(_RETRY_SECONDS):
        state.failures += 1
        return _RETRY_SECONDS[state.failures - 1]
    if not state.problem:
        state.problem = f"it could not be fetched: {why}"
        _tell(tx, trigger, file, state.problem)
    return 0


def _placed(tx: Transition, folder: ThreadFolder, worker: Session, trigger: Trigger, file: Attachment) -> Placed:
    state = tx.get(ThreadFiles, worker.work.thread_id).files[file.id]
    if path := folder.paths.get(file.id):
        attachments.remove(tx, [file.id])
        return Placed(state.size, state.media_type, path)
    if not state.problem and worker.host not in state.missed_on:
        state.missed_on.append(worker.host)
        _tell(tx, trigger, file, _MISSING)
    return Placed(file.size, problem=state.problem or _MISSING)


def _tell(tx: Transition, trigger: Trigger, file: Attachment, why: str) -> None:
    mailing.to_thread(tx, trigger.thread_id, f"The Worker goes on without the file {file.name!r}: {why}.", [trigger.id])


def show(on_host: HostSession, batch_id: str, placed: Mapping[str, Placed]) -> None:
    """Parks the images and PDFs, to be read with the batch. A batch of many messages shows as much as one may hold."""
    visible = [file for file in placed.values() if file.path and file.media_type in _SEEN_BY_MODELS][:MOST_FILES]
    sizes = accumulate(file.size or 0 for file in visible)
    paths = [str(file.path) for file, size in zip(visible, sizes, strict=True) if size <= MOST_BYTES]
    while paths:
        try:
            on_host.park_files(batch_id, prompts.render("files"), paths)
            return
        except HostError as error:
            if error.host_status != 400:
                raise
            # One image that the host cannot decode fails them all. The Worker still has it on disk.
            readable = [path for path in paths if PurePosixPath(path).name not in str(error)]
            paths = readable if readable != paths else []
