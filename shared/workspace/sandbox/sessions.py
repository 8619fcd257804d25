"""Readies the folder in which a confined session lives on its host, and reads what its sandbox has refused."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from pydantic import ValidationError

from shunter.shared import ids
from shunter.shared.errors import InvalidError, RetryAt
from shunter.shared.records.aim import Mode
from shunter.shared.records.sandbox import Confinement, Refusal
from shunter.shared.records.session import Session
from shunter.shared.records.workspace import Workspace
from shunter.shared.runtime import Runtime
from shunter.shared.workspace import commands, host_files, projects, script
from shunter.shared.workspace.projects import Recipe
from shunter.shared.workspace.sandbox import opencode_config, sandboxes, self_test
from shunter.shared.workspace.sandbox.policy import Sandbox

_OPEN_SECONDS = 60


@dataclass(frozen=True)
class SessionFolder:
    runtime: Runtime
    recipe: Recipe
    sandbox: Sandbox
    repository: str | None = None  # None in place
    is_read_only: bool = False

    @property
    def opened_for(self) -> str:
        sandbox, host = self.sandbox, self.sandbox.host
        parts = (host.plugin, host.runtime, sandbox.directory, sandbox.options.tools, self.runtime.options.hide_workers)
        return ids.digest(*parts, *["read-only"] * self.is_read_only, length=12)

    def open(self, user: str, occasion: object = "", base: str = "") -> Confinement:
        """Makes it afresh, once for each `occasion`, with the instructions of `base` or else of the operator's now."""
        runtime, sandbox = self.runtime, self.sandbox
        opened = self._ask(
            "open_sandbox",
            base,
            name=ids.digest(user, occasion, self.opened_for, length=12),
            folder=sandbox.folder,
            plugin=sandbox.host.plugin,
            guarded=sandbox.guarded,
            project_id=None
            if runtime.options.hide_workers
            else runtime.host.project_id(self.repository or sandbox.directory),
            config=opencode_config.ours(sandbox.host, sandbox.folder),
            shell=opencode_config.shell(sandbox.host),
        )
        if opened.one("lacks_plugin"):
            self_test.test(runtime)
            raise RetryAt(runtime.store.now())
        confinement = Confinement(folder=sandbox.folder, opened_for=self.opened_for, base=opened.one("base"))

        def read(wanted: Collection[str]) -> dict[str, str]:
            files = self._ask("read_inherited", confinement.base, wanted=wanted).all("file")
            return dict(file.split("\n", 1) for file in files)

        for config in opened.all("config"):
            level, path, text = config.split("\n", 2)
            for name, words in opencode_config.inherited(level, path, text, confinement.location, read).items():
                runtime.shell.write(f"{confinement.location}/{name}", words)
        if opened.one("may_be_loaded") and user not in runtime.host.active():
            runtime.host.unload(confinement.location)
        return confinement

    def ensure_loaded(self, confinement: Confinement) -> None:
        """Has the host load it afresh if it lacks our shell, without which a command would run outside.

        Any request about its session loads it, also while it is half removed or half made.
        """
        host, shell = self.runtime.host, f"{confinement.folder}/bash"
        if host.configured_shell(confinement.location) != shell:
            host.unload(confinement.location)
            if host.configured_shell(confinement.location) != shell:
                raise InvalidError("OpenCode does not use the sandbox's shell there; run `shunter doctor`")

    def still_holds(self, opened: Confinement, base: str) -> bool:
        """Says whether to open it for `base` would change nothing, so that the host need not load it again."""
        if opened.opened_for != self.opened_for or not base:
            return False
        return opened.base == base or bool(self._ask("same_instructions", base, old=opened.base).one("same"))

    def with_policy(self, confinement: Confinement, session_id: str, approved: Sequence[str]) -> Confinement:
        """Writes the policy, unless the folder has it."""
        sandbox, options = self.sandbox, self.runtime.options
        inputs = (sandbox.host.model_dump_json(), sandbox.options.model_dump(), sandbox.checkouts, options.env)
        if (digest := ids.digest(*inputs, session_id, approved, length=12)) == confinement.policy:
            return confinement
        kept, caches = host_files.worker_variables(options), projects.cache_variables(sandbox.cache, options)
        policy = sandbox.policy(session_id, kept, caches, approved, is_read_only=self.is_read_only)
        self.runtime.shell.write(f"{sandbox.folder}/policy.json", json.dumps(policy))
        return confinement.model_copy(update={"policy": digest})

    def _ask(self, script_name: str, base: str, **variables: script.Value) -> script.Answers:
        sandbox = self.sandbox
        inside = PurePosixPath(sandbox.directory).relative_to(sandbox.tree or sandbox.directory)
        return commands.ask(
            self.runtime,
            script_name,
            _OPEN_SECONDS,
            repository=self.repository,
            base=base,
            base_branch=self.recipe.project.base_branch,
            directory=sandbox.directory,
            levels=[f"/{level}/" if level.name else "/" for level in [*reversed(inside.parents), inside]],
            configs=opencode_config.CONFIGS,
            inherited=opencode_config.INHERITED,
            enter=None if self.repository else sandbox.for_scripts(),
            **variables,
        )


def of_workspace(runtime: Runtime, recipe: Recipe, workspace: Workspace, directory: str) -> SessionFolder | None:
    sandbox = sandboxes.of_workspace(runtime, recipe, workspace, directory)
    return SessionFolder(runtime, recipe, sandbox, workspace.repository) if sandbox else None


def of_worker(runtime: Runtime, recipe: Recipe, worker: Session) -> SessionFolder | None:
    """None if the Worker is not to be confined."""
    directory, checkout = str(worker.directory), worker.work.checkout
    if checkout:
        workspace = runtime.store.get(Workspace, str(checkout.workspace_id))
        sandbox = sandboxes.of_workspace(runtime, recipe, workspace, directory)
    else:
        sandbox = sandboxes.in_place(runtime, recipe, directory, worker.id)
    repository, is_read_only = checkout.repository if checkout else None, worker.work.mode is not Mode.WORK
    return SessionFolder(runtime, recipe, sandbox, repository, is_read_only) if sandbox else None


@contextmanager
def location_like(runtime: Runtime, directory: str) -> Iterator[str]:
    """Gives a place with a directory's agents for the host to load, since a Worker may have put config in that."""
    recipe = Recipe.at(runtime, directory)
    if (sandbox := sandboxes.in_place(runtime, recipe, directory, ids.fresh("agents-"))) is None:
        yield directory
        return
    folder = SessionFolder(runtime, recipe, sandbox)
    confinement = folder.with_policy(folder.open(""), "", [])
    try:
        yield confinement.location
    finally:
        remove(runtime, confinement)


def remove(runtime: Runtime, confinement: Confinement) -> None:
    """Removes the folder of a sandbox in place."""
    runtime.host.unload(confinement.location)
    commands.ask(runtime, "remove_sandbox", _OPEN_SECONDS, folder=confinement.folder)


def new_refusals(runtime: Runtime, confinement: Confinement) -> tuple[list[Refusal], int]:
    """Gives those that have not been read, and how many there are in all."""
    lines, refusals = runtime.host.read_file(confinement.location, "refusals").split("\n")[:-1], []
    for line in lines[confinement.refusals_read :]:
        with suppress(ValidationError):  # a path too odd to show
            refusals.append(Refusal.model_validate_json(line))
    return refusals, len(lines)
