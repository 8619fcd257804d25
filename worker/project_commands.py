"""A project's own commands, and Shunter's git scripts, run for one Worker."""

from shunter.shared import git
from shunter.shared.errors import InvalidError
from shunter.shared.opencode.shell import in_clean_environment
from shunter.shared.records.session import Session
from shunter.shared.records.workspace import HostCommand
from shunter.shared.runtime import Runtime
from shunter.worker.host_commands import result_of

_GIT_SECONDS = 600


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
