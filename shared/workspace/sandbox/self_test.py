"""Tries a real sandbox on a host. Until one has held there, nothing that is to be confined runs."""

import json
import threading
from collections import defaultdict
from typing import NamedTuple

from shunter.shared import ids
from shunter.shared.config.sections import SandboxOptions
from shunter.shared.errors import UnavailableError
from shunter.shared.lifecycle import alerts
from shunter.shared.opencode.errors import HostError
from shunter.shared.records.sandbox import HostFacts, SandboxState
from shunter.shared.runtime import Runtime
from shunter.shared.store.jobs import Job
from shunter.shared.store.transition import Transition, transact
from shunter.shared.text import one_line
from shunter.shared.workspace import commands, script
from shunter.shared.workspace.sandbox import host_facts, plugin
from shunter.shared.workspace.sandbox.policy import Sandbox
from shunter.shared.workspace.sandbox.remedies import Fault, remedy

# How long a result stands: toolchains and mirrors change, and a registry that did not answer may do so later.
_GOOD_SECONDS, _INCOMPLETE_SECONDS = 3600, 300
_PROBE_SECONDS = 60
# So that the tickets which arrive together share one test.
_turns: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)


class Result(NamedTuple):
    facts: HostFacts | None
    problem: str | None
    stands_seconds: float


class SandboxError(UnavailableError):
    """The sandbox does not work on the host. The message gives the remedy."""


def facts_of(runtime: Runtime) -> HostFacts:
    """Gives what the host's sandboxes are made of, having tried one if none has been."""
    state = _stored(runtime) or test(runtime, unless_since=0)
    if state.facts is None:
        raise SandboxError(str(state.problem))
    return state.facts


def check_sandbox(runtime: Runtime, host: str, since: float) -> None:
    if runtime.options.uses_sandbox:
        test(runtime, unless_since=since)
    else:
        transact(runtime.store, lambda tx: alerts.clear(tx, f"sandbox {host}"))


def test(runtime: Runtime, *, unless_since: float | None = None) -> SandboxState:
    """Tries the sandbox, and stores the result. That of a test which began at `unless_since` or later stands."""
    with _turns[runtime.host_name]:
        last, began = _stored(runtime), runtime.store.now()
        if last and unless_since is not None and last.checked_at >= unless_since:
            return last
        facts, problem, seconds = try_sandbox(runtime, last)

        def record(tx: Transition) -> SandboxState:
            tx.find(SandboxState, name := runtime.host_name)  # so that it is replaced
            if problem:
                alerts.fire(tx, f"sandbox {name}", problem)
            else:
                alerts.clear(tx, f"sandbox {name}")
                tx.enqueue(Job.ADMIT)
            times = {"checked_at": began, "due_at": tx.now + seconds}
            return tx.add(SandboxState(id=name, made_for=_made_for(runtime), facts=facts, problem=problem, **times))

        return transact(runtime.store, record)


def _made_for(runtime: Runtime) -> str:
    return ids.digest(plugin.version(), host_facts.listed_paths(runtime), length=12)


def _stored(runtime: Runtime) -> SandboxState | None:
    state = runtime.store.find(SandboxState, runtime.host_name)
    return state if state and state.made_for == _made_for(runtime) else None


def try_sandbox(runtime: Runtime, last: SandboxState | None = None) -> Result:
    try:
        packages, pages = host_facts.ask_package_tools(runtime)
        facts, found = host_facts.gather(runtime, packages)
        if found.one("installed_version") != plugin.version():
            plugin.install(runtime, facts)
        fault = (
            _misconfigured(runtime, facts, found) or _probe(runtime, facts, found) or plugin.try_loading(runtime, facts)
        )
        downloads, is_complete = ([], False) if fault else host_facts.find_downloads(runtime, facts, pages)
    except HostError as error:
        fault = Fault(f"it could not be tried ({error})", "put that right")
    if fault:
        return Result(None, fault.in_words(runtime.host_name if runtime.options.hosts else None), 0)
    known = last.facts.packages.hosts if last and last.facts and not is_complete else []
    packages.hosts = sorted({*packages.hosts, *downloads, *known})
    return Result(facts, None, _GOOD_SECONDS if is_complete else _INCOMPLETE_SECONDS)


def _misconfigured(runtime: Runtime, host: HostFacts, found: script.Answers) -> Fault | None:
    if missing := found.all("missing"):
        return Fault(f"{missing[0]} is not installed", remedy("", found))
    opened = {port for options in runtime.options.sandboxes for port in options.host_ports}
    if clash := opened.intersection(host.closed_ports):
        return Fault(
            f"host_ports lists {min(clash)}, a port of OpenCode, `web` or Redis", "use another for the project"
        )
    return None


def _probe(runtime: Runtime, host: HostFacts, found: script.Answers) -> Fault | None:
    folder = f"{host.state}/sandboxes/{ids.fresh('trial-')}"
    sandbox = Sandbox(host, SandboxOptions(), folder, f"{folder}/work", [], tree=f"{folder}/work", store=folder)
    variables: dict[str, script.Value] = {"runtime": host.runtime, "plugin": host.plugin, "folder": folder}
    policy, ports = json.dumps(sandbox.policy("trial", [], {}, [])), map(str, host.closed_ports)
    tried = commands.ask(runtime, "try_sandbox", _PROBE_SECONDS, policy=policy, ports=ports, **variables)
    said = one_line(tried.one("said").removeprefix("The sandbox ended."), 300)
    return None if tried.one("works") else Fault(said.rstrip("."), remedy(said, found))
