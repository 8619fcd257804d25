"""Says what one sandbox may reach, as the data that plugins/sandbox/policy.ts describes."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from shunter.shared import ids
from shunter.shared.config.sections import SandboxOptions
from shunter.shared.records.sandbox import HostFacts
from shunter.shared.workspace.sandbox import mounts
from shunter.shared.workspace.sandbox.mounts import Access, holds

_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_LOWEST_PORT = 1024
# Each of these can make git or OpenCode run a command for the next person who comes by.
_GUARDED_IN_PLACE = (".git", ".opencode", "opencode.json", "opencode.jsonc")


@dataclass(frozen=True)
class Sandbox:
    host: HostFacts
    options: SandboxOptions
    folder: str  # its own, which holds its home and its session's directory
    directory: str  # where its commands start
    checkouts: Sequence[str]  # the operator's
    tree: str | None = None  # of its workspace; None in place
    store: str | None = None

    @property
    def cache(self) -> str:
        return f"{self.tree}.shunter/cache" if self.tree else f"{self.folder}/cache"

    @property
    def guarded(self) -> list[str]:
        """Lists what is read-only in place. That includes a folder which has programs that the host runs."""
        top = f"{self.directory}/"
        programs = [path.removeprefix(top).partition("/")[0] for path in _programs(self.host) if path.startswith(top)]
        paths = [top + name for name in dict.fromkeys([*_GUARDED_IN_PLACE, *filter(None, programs)])]
        return [] if self.tree else [path for path in paths if self._wanted().get(path) is not Access.WRITE]

    def for_scripts(self) -> str:
        """Gives the shell's words with which Shunter's own git enters it. That has no network, and no home."""
        notes = {f"{self.tree}.shunter": Access.READ} if self.tree else {self.directory: Access.READ}
        planned = mounts.plan(self.host, self._wanted() | notes | {self.host.plugin: Access.READ}, self.checkouts)
        variables = [f"{name}={value}" for name, value in self.host.variables.items()]
        return shlex.join(["env", "-i", *variables, "HOME=/nonexistent", *mounts.command(self.host, planned, None)])

    def policy(
        self,
        sandbox_id: str,
        kept: Sequence[str],
        added: Mapping[str, str],
        approved: Sequence[str],
        *,
        is_read_only: bool = False,
    ) -> dict[str, Any]:
        """`kept` names the host's variables that its commands get, and `approved` the domains that a person allowed."""
        host, options, home, temporary = self.host, self.options, f"{self.folder}/home", f"{self.folder}/tmp"
        own = dict.fromkeys((home, self.cache), Access.WRITE)
        own |= dict.fromkeys((host.plugin, f"{self.folder}/session", f"{self.folder}/output"), Access.READ)
        wanted = dict.fromkeys(self._wanted(), Access.READ) if is_read_only else self._wanted()
        planned = mounts.plan(host, wanted | own | dict.fromkeys(self.guarded, Access.READ), self.checkouts)
        inside = [host.runtime, f"{host.plugin}/inside.ts", mounts.sockets_inside(host)]
        settings = {name: value for name, value in host.packages.variables.items() if name not in kept}
        settings["UV_LINK_MODE"] = "copy"  # its cache is another mount
        path = f"{host.variables.get('PATH', '')}:{home}/.local/bin"
        tmp = temporary if host.is_mac else "/tmp"
        access = {path: {Access.READ: "read", Access.WRITE: "write"}.get(it, "none") for path, it in planned.items()}
        access |= {path: "none" for path in self.checkouts if not any(holds(folder, path) for folder in planned)}
        return {
            "id": sandbox_id,
            "command": [*mounts.command(host, planned, temporary), *inside],
            "directory": self.directory,
            "guarded": self.guarded,
            "holders": f"{host.state}/sandboxes/holders-{ids.digest(self.directory, length=12)}",
            "kept": list(kept),
            "added": host.variables | settings | {**added, "HOME": home, "PATH": path, "TMPDIR": tmp},
            "files": self._files(home),
            "links": {f"{home}/{path}": f"{host.home}/{path}" for path in host.toolchains},
            "ports": [] if host.is_mac else self._ports(),
            "network": {
                "listed": [*options.allow_hosts, *host.packages.hosts],
                "approved": list(approved),
                "closed_ports": host.closed_ports,
            },
            "access": dict.fromkeys([*host.links, "/proc"], "read") | dict.fromkeys([tmp, "/dev"], "write") | access,
            "tools": options.tools,
            "host_output": f"{host.host_data}/shell",
            "output": f"{self.folder}/output",
        }

    def _wanted(self) -> dict[str, Access]:
        def real(path: str) -> str:
            return self.host.home + path[1:] if path.startswith("~") else path

        wanted = dict.fromkeys(map(real, self.options.read), Access.READ)
        wanted |= dict.fromkeys(map(real, self.options.write), Access.WRITE)
        if self.tree is None:
            return wanted | {self.directory: Access.WRITE}
        objects = (f"{self.store}/mirror.git", f"{self.store}/modules", f"{self.tree}.shunter/given.git")
        return wanted | dict.fromkeys(objects, Access.READ) | {self.tree: Access.WRITE}

    def _files(self, home: str) -> dict[str, str]:
        host = self.host
        files = {f"{home}/{path}": text for path, text in host.packages.files.items()}
        files |= {f"{home}/{site}/host.pth": f"{host.home}/{site}\n" for site in host.user_sites}
        files[f"{home}/.npmrc"] = files.get(f"{home}/.npmrc", "") + f"prefix={home}/.local\n"
        if self.guarded:  # which may be placeholders
            files[f"{home}/.config/git/ignore"] = "/opencode.json\n/opencode.jsonc\n"
        return files | {f"{self.cache}/cargo/config.toml": host.packages.cargo_config}

    def _ports(self) -> list[int]:
        """Lists the host's loopback ports that it gets: the operator's, and those of mirrors there."""
        named = (entry.rpartition(":") for entry in [*self.host.packages.hosts, *self.options.allow_hosts])
        ports = {*self.options.host_ports, *(int(port) for name, _, port in named if name in _LOOPBACK)}
        return sorted(port for port in ports if port >= _LOWEST_PORT and port not in self.host.closed_ports)


def why_not_in_place(host: HostFacts, directory: str) -> str | None:
    """Says why no sandbox can be given this directory, if none can."""
    if holds(directory, host.home):
        return "is or holds the home folder"
    if holds(directory, host.temporary):
        return "is or holds the temporary folder, where other programs keep their sockets"
    if directory in _programs(host):
        return "is on the host's PATH"
    states = (path.rstrip("/") for path in host.private if path.endswith("/"))
    state = next((path for path in states if holds(directory, path) or holds(path, directory)), None)
    return state and f"is, holds or is part of Shunter's or OpenCode's state, {state}"


def _programs(host: HostFacts) -> list[str]:
    return [*(path.rstrip("/") for path in host.variables.get("PATH", "").split(":")), *host.folders, host.runtime]
