"""Tries a real sandbox on a host. Until one has held there, nothing that is to be confined runs."""

import json
import threading
from collections import defaultdict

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
from shunter.shared.workspace.sandbox import opencode_config, survey
from shunter.shared.workspace.sandbox.policy import Sandbox

# How long a result stands: toolchains and mirrors change, and a registry that did not answer may do so later.
_GOOD_SECONDS, _INCOMPLETE_SECONDS = 3600, 300
_PROBE_SECONDS = 60
_INSTALLERS = {
    "debian": "apt install",
    "fedora": "dnf install",
    "arch": "pacman -S",
    "alpine": "apk add",
    "suse": "zypper install",
}
_APPARMOR = (
    "run `sudo apt install apparmor-profiles && sudo install -m 644 "
    "/usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && "
    "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`"
)

# So that the tickets which arrive together share one test.
_turns: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)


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
            return tx.add(
                SandboxState(id=name, plugin_version=survey.plugin_version(), facts=facts, problem=problem, **times)
            )

        return transact(runtime.store, record)


def _stored(runtime: Runtime) -> SandboxState | None:
    state = runtime.store.find(SandboxState, runtime.host_name)
    return state if state and state.plugin_version == survey.plugin_version() else None


def try_sandbox(runtime: Runtime, last: SandboxState | None) -> tuple[HostFacts | None, str | None, float]:
    """Gives the facts or else the problem, and for how many seconds that holds."""
    try:
        packages, pages = survey.ask_package_tools(runtime)
        facts, found = survey.look(runtime, packages)
        if not found.one("is_installed") or (last and last.problem):
            survey.install_plugin(runtime, facts)
        fault = _fault(runtime, facts, found)
        downloads, is_complete = ([], False) if fault else survey.find_downloads(runtime, facts, pages)
    except HostError as error:
        fault = (f"it could not be tried ({error})", "put that right")
    if fault:
        where = f" on {runtime.host_name}" if runtime.options.hosts else ""
        then = 'then run `shunter doctor`; or set mode = "off" under [sandbox] in shunter.toml'
        return (
            None,
            f"The sandbox does not work{where}, so tickets wait: {fault[0]}. On the host, {fault[1]}, {then}.",
            0,
        )
    known = last.facts.packages.hosts if last and last.facts and not is_complete else []
    packages.hosts = sorted({*packages.hosts, *downloads, *known})
    return facts, None, _GOOD_SECONDS if is_complete else _INCOMPLETE_SECONDS


def _fault(runtime: Runtime, host: HostFacts, found: script.Answers) -> tuple[str, str] | None:
    """Gives what is wrong, and its remedy."""
    options = runtime.options
    if not host.program:
        return ("sandbox-runtime" if host.is_mac else "bubblewrap") + " is not installed", remedy("", found)
    opened = {port for project in [None, *options.projects] for port in options.sandbox_of(project).host_ports}
    if clash := opened.intersection(host.closed_ports):
        return f"host_ports lists {min(clash)}, a port of OpenCode, `web` or Redis", "use another for the project"

    folder = f"{host.state}/sandboxes/{ids.fresh('trial-')}"
    sandbox = Sandbox(host, SandboxOptions(), folder, f"{folder}/work", [], tree=f"{folder}/work", store=folder)
    variables: dict[str, script.Value] = {"runtime": host.runtime, "plugin": host.plugin, "folder": folder}
    policy, ports = json.dumps(sandbox.policy("trial", [], {}, [])), map(str, host.closed_ports)
    tried = commands.ask(runtime, "try_sandbox", _PROBE_SECONDS, policy=policy, ports=ports, **variables)
    if not tried.one("works"):
        said = one_line(tried.one("said").removeprefix("The sandbox ended."), 300)
        return said.rstrip("."), remedy(said, found)

    location = f"{host.plugin}/trial/session"
    if opencode_config.PLUGIN_ID not in [plugin.id for plugin in runtime.host.plugins(location)]:
        fault = (
            "OpenCode does not load its plugin",
            "unset OPENCODE_DISABLE_PROJECT_CONFIG, see OpenCode's log and restart it",
        )
    elif runtime.host.configured_shell(location) != f"{host.plugin}/trial/bash":
        fault = (
            "OpenCode's own `shell` outranks it",
            "move that from OPENCODE_CONFIG_CONTENT to the global opencode.json",
        )
    else:
        return None
    runtime.host.unload(location)
    return fault


def remedy(complaint: str, found: script.Answers) -> str:
    """Says what to do on this system, given what the sandbox said as it failed."""
    if found.one("system") == "Darwin":
        return "run `npm install --global @anthropic-ai/sandbox-runtime@0.0.78`"
    if not found.one("program"):
        installer = next((words for name, words in _INSTALLERS.items() if name in found.one("release")), None)
        return f"run `sudo {installer} bubblewrap`" if installer else "install bubblewrap"
    if not any(words in complaint for words in ("namespace", "uid map", "RTM_NEW", "Operation not permitted")):
        return "put that right"
    if found.one("container"):
        return "start its container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined`"
    if found.one("apparmor") == "1":
        return _APPARMOR
    return "run `sudo sysctl user.max_user_namespaces=15000`, on Debian 10 with `kernel.unprivileged_userns_clone=1`"
