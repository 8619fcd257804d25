"""Tries a project that is not configured yet on its base commit. For a caller that is no job, and so can wait."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from shunter.shared import ids
from shunter.shared.errors import ShunterError
from shunter.shared.records.workspace import CheckRunKind, Evidence, Workspace
from shunter.shared.runtime import Runtime
from shunter.shared.store.transition import transact
from shunter.shared.workspace import commands, leases, projects, removal
from shunter.shared.workspace.checks import Checker
from shunter.shared.workspace.preparing import Progress
from shunter.shared.workspace.projects import Place, Recipe

_FILE_BYTES = 900_000
_PASSED = "passed on an empty tree"
# What `setup` made stays. Only a workspace has the folder beside it, so no other repository can be emptied.
_EMPTY_THE_TREE = (
    'test -d "$(git rev-parse --show-toplevel).shunter" && git rm -rfq --ignore-unmatch :/ && mkdir -p "$PWD"'
)


@dataclass(frozen=True)
class Base:
    commit: str
    paths: list[str]  # from the project's directory
    notes: list[str]


@dataclass(frozen=True)
class Trial:
    evidence: list[Evidence]  # up to the first command that failed
    pass_when_empty: list[str]

    @property
    def failure(self) -> Evidence | None:
        return next((item for item in self.evidence if not item.passed), None)

    @property
    def needed_domains(self) -> list[str]:
        """Lists those that the command which failed was refused."""
        return [refusal.subject for refusal in self.failure.refusals if refusal.askable] if self.failure else []


def find_base(runtime: Runtime, place: Place, base_branch: str | None, wanted: str, sampled: Sequence[str]) -> Base:
    """Finds the commit that a Worker would start from, and those of its files that the patterns match."""
    name = ids.fresh("trial_")
    look = partial(
        commands.run_script,
        runtime,
        "find_files",
        name,
        repository=place.repository,
        tree=name,  # it only names the ref that a fetch arrives at
        base_branch=base_branch,
        subdirectory=_prefix(place),
        wanted=wanted,
        sampled=sampled,
    )
    found = commands.wait_for(runtime, look)
    return Base(found.one("base"), found.all("file"), found.all("note"))


def read_file(runtime: Runtime, place: Place, commit: str, path: str) -> str:
    whole = _prefix(place) + path
    found = commands.ask(
        runtime, "read_file", repository=place.repository, commit=commit, path=whole, most_bytes=_FILE_BYTES
    )
    return found.one("text")


def run(runtime: Runtime, place: Place, recipe: Recipe, commit: str, progress: Progress) -> Trial:
    """Runs `setup` and the checks as verification does, and then each check again with the commit's files removed.

    However it ends, its commands have ended and its workspace is gone.
    """
    checks = recipe.project.checks
    # Each of these passes, since a run stops at the first that fails.
    on_empty = [f"if sh -c {shlex.quote(check)} >/dev/null 2>&1; then echo {_PASSED}; fi" for check in checks]
    afterwards = [_EMPTY_THE_TREE, *on_empty] if checks else []
    project = recipe.project.model_copy(update={"checks": [*checks, *afterwards]})
    owner, leased = ids.fresh("trial_"), []

    def tell(text: str) -> None:
        progress("running the checks on an empty tree" if any(step in text for step in afterwards) else text)

    # With no name it takes no project's spare, and leaves none.
    unnamed = replace(recipe, project=project, name=None)
    checker = Checker(runtime, unnamed, owner, [], place.root, True, tell, lambda _, it: leased.append(it.id))
    try:
        step = partial(checker.run, owner, CheckRunKind.FIRST, str(place.repository), commit)
        evidence = commands.wait_for(runtime, step)
    finally:
        progress("removing the workspace")
        _clear_up(runtime, owner, leased)
    if len(evidence) == len(checks) + 1 and checks and not evidence[-1].passed:
        progress("the workspace could not be emptied, so the checks were not tried on an empty tree")
    probes = zip(checks, evidence[len(checks) + 1 :], strict=False)
    return Trial(evidence[: len(checks) or 1], [check for check, probe in probes if _PASSED in probe.output])


def _clear_up(runtime: Runtime, owner: str, leased: list[str]) -> None:
    """Removes the workspaces here and now, since no `worker` need be running. If that fails, one does it later."""
    try:
        with suppress(ShunterError):
            runtime.shell.kill_all_of(owner)
            commands.ask(runtime, "stop", tasks=commands.tasks_of(owner))
    finally:
        transact(runtime.store, lambda tx: [leases.release(tx, workspace_id) for workspace_id in leased])
    for workspace_id in leased:
        if workspace := runtime.store.find(Workspace, workspace_id):
            with suppress(ShunterError):  # as when a `worker` has just taken the removal's result
                commands.wait_for(runtime, partial(removal.finish_removing, runtime, workspace))


def _prefix(place: Place) -> str:
    subdirectory = projects.relative(place.directory, str(place.repository))
    return "" if subdirectory == "." else f"{subdirectory}/"
