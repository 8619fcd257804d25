"""Puts plugins/sandbox on a host, and finds out whether OpenCode loads it."""

import hashlib
from functools import cache
from pathlib import Path

from shunter.shared.records.sandbox import HostFacts
from shunter.shared.runtime import Runtime
from shunter.shared.workspace.sandbox import opencode_config
from shunter.shared.workspace.sandbox.remedies import Fault

_SOURCE = Path(__file__).parents[3] / "plugins" / "sandbox"
_LOAD_SECONDS = 30


@cache
def files() -> dict[str, str]:
    return {path.name: path.read_text(encoding="utf-8") for path in sorted(_SOURCE.glob("*.ts"))}


@cache
def version() -> str:
    """Hashes the files as git would, so that a host can tell whether its copy is whole."""
    data = "".join(files().values()).encode()
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()[:12]


def install(runtime: Runtime, host: HostFacts) -> None:
    """Writes it, with a session's directory in which loading it can be tried."""
    trial = {
        "policy.json": '{"tools": [], "holders": ""}',
        "opencode.json": opencode_config.ours(host, f"{host.plugin}/trial"),
    }
    written = files() | {f"trial/{name}": text for name, text in trial.items()} | {"trial/session/empty": ""}
    for name, text in (written | {"whole": ""}).items():
        runtime.shell.write(f"{host.plugin}/{name}", text)


def try_loading(runtime: Runtime, host: HostFacts) -> Fault | None:
    location = f"{host.plugin}/trial/session"
    if opencode_config.PLUGIN_ID not in [plugin.id for plugin in runtime.host.plugins(location, _LOAD_SECONDS)]:
        fault = Fault(
            "OpenCode does not load its plugin", "unset OPENCODE_DISABLE_PROJECT_CONFIG or see its log, and restart it"
        )
    elif runtime.host.configured_shell(location) != f"{host.plugin}/trial/bash":
        fault = Fault(
            "OpenCode's own `shell` outranks it", "move that from OPENCODE_CONFIG_CONTENT to the global opencode.json"
        )
    else:
        return None
    runtime.host.unload(location)
    return fault
