"""Gives the sandbox of a workspace or of a directory, by the config as it is now. None where that is off."""

from shunter.shared.errors import InvalidError
from shunter.shared.lifecycle import hosts
from shunter.shared.records.workspace import Workspace
from shunter.shared.runtime import Runtime
from shunter.shared.workspace import projects
from shunter.shared.workspace.projects import Recipe
from shunter.shared.workspace.sandbox import self_test
from shunter.shared.workspace.sandbox.policy import Sandbox, why_not_in_place


def of_workspace(
    runtime: Runtime, recipe: Recipe, workspace: Workspace, directory: str | None = None
) -> Sandbox | None:
    """Its commands start in `directory`, or else in the project's."""
    if not recipe.sandbox.is_on:
        return None
    directory = directory or projects.within(workspace.path, recipe.directory, workspace.repository)
    folder, checkouts = f"{workspace.path}.shunter/sandbox", [workspace.repository, *_projects(runtime)]
    host = self_test.facts_of(runtime)
    return Sandbox(host, recipe.sandbox, folder, directory, checkouts, workspace.path, workspace.store)


def in_place(runtime: Runtime, recipe: Recipe, directory: str, name: str) -> Sandbox | None:
    if not recipe.sandbox.is_on:
        return None
    host = self_test.facts_of(runtime)
    if why := why_not_in_place(host, directory):
        raise InvalidError(f"no Worker may edit {directory} in place, since it {why}; name a folder of the work's own")
    return Sandbox(host, recipe.sandbox, f"{host.state}/sandboxes/{name}", directory, _projects(runtime))


def entrance(sandbox: Sandbox | None) -> str:
    """Gives the `enter` of a script."""
    return sandbox.for_scripts() if sandbox else ""


def _projects(runtime: Runtime) -> list[str]:
    return list(filter(None, hosts.state(runtime.store, runtime.host_name).directories.values()))
