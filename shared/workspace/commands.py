"""Commands that may take long on the host. No job waits for one: it is run again, by a timer, to look.

A job that uses them reads as a plain sequence. Each command starts once, and gives its stored result from then on.
"""

import math
from collections.abc import Sequence

from shunter.shared import ids
from shunter.shared.errors import InvalidError, RetryAt
from shunter.shared.polling import poll
from shunter.shared.records.session import Session
from shunter.shared.records.workspace import HostCommand
from shunter.shared.runtime import Runtime
from shunter.shared.store.transition import Transition, transact
from shunter.shared.workspace import git
from shunter.shared.workspace.host_files import in_clean_environment

_CLAIM_SECONDS = 5
_GLANCE_SECONDS = 0.25  # most git commands end within this
_MOST_STARTS = 4
_KEPT_SECONDS = 7 * 24 * 3600
_OUTPUT_BYTES = 64_000

_GIT_SECONDS = 600


def result_of(
    runtime: Runtime, owner: str, name: object, script: str, arguments: Sequence[str], *, seconds: float
) -> HostCommand:
    """Raises NotYet while it runs. `owner` is the session whose abort kills it."""
    store, shell, command_id = runtime.store, runtime.shell, ids.digest(runtime.host_name, owner, name)
    command, claimed = transact(store, lambda tx: _claim(tx, command_id))
    if claimed:
        # An earlier claimer may have started it and died before saying so.
        shell_id = shell.find(command_id) or shell.start(
            script, arguments, seconds=seconds, name=command_id, owner=owner
        )
        command = transact(store, lambda tx: _update(tx, command_id, shell_id=shell_id))
    if not command.ended and (shell_id := command.shell_id or ""):
        state = poll(lambda: shell.state(shell_id), until=lambda s: not s or s.ended, seconds=_GLANCE_SECONDS * claimed)
        if state is None:  # the host has restarted
            command = transact(store, lambda tx: _lost(tx, command_id, shell_id))
        elif state.ended:
            result = {"ended": True, "exit_status": state.exit_status, "output": shell.tail(shell_id, _OUTPUT_BYTES)}
            command = transact(store, lambda tx: _update(tx, command_id, **result))
            shell.kill(shell_id)
    if command.ended:
        return command
    now = store.now()
    step = 0.25 if now - command.claimed_at < 10 else 2
    raise RetryAt(math.floor(now / step + 1) * step)


def _claim(tx: Transition, command_id: str) -> tuple[HostCommand, bool]:
    command = tx.find(HostCommand, command_id)
    if command is None:
        return tx.add(HostCommand(id=command_id, claimed_at=tx.now), lifetime=_KEPT_SECONDS), True
    if command.ended or command.shell_id or tx.now < command.claimed_at + _CLAIM_SECONDS:
        return command, False
    return _update(tx, command_id, claimed_at=tx.now), True


def _lost(tx: Transition, command_id: str, shell_id: str) -> HostCommand:
    command = tx.get(HostCommand, command_id)
    if command.shell_id != shell_id:
        return command
    if command.starts == _MOST_STARTS:
        return _update(tx, command_id, ended=True, exit_status=1, output="The host went down each time that it ran.")
    return _update(tx, command_id, shell_id=None, starts=command.starts + 1, claimed_at=tx.now - _CLAIM_SECONDS)


def _update(tx: Transition, command_id: str, **changes: object) -> HostCommand:
    command = tx.get(HostCommand, command_id)
    return command if command.ended else tx.add(command.model_copy(update=changes), lifetime=_KEPT_SECONDS)


def run_configured(runtime: Runtime, worker: Session, name: object, command: str) -> HostCommand:
    """In the project's own directory, or where that is in the Worker's worktree."""
    working = runtime.options.work_options(worker.work.project)
    arguments = [str(worker.work.project_directory), command]
    script = in_clean_environment(runtime.options.env)
    return result_of(runtime, worker.id, name, script, arguments, seconds=working.check_seconds)


def run_git(runtime: Runtime, worker: Session, name: object, script: str, *arguments: str) -> str:
    result = result_of(runtime, worker.id, (script, name), git.script(script), arguments, seconds=_GIT_SECONDS)
    if result.exit_status != 0:
        raise InvalidError(f"git failed: {git.complaint(result.output) or 'it ran out of time'}")
    return result.output
