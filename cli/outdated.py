"""Noticing that shunter.toml was edited and Shunter was not restarted."""

from shunter.cli.output import say
from shunter.shared.runtime import Runtime
from shunter.shared.store import heartbeats


def warn_if_outdated(runtime: Runtime) -> None:
    """A machine that only sends need not have the servers' file, so only this machine's processes count."""
    if not runtime.machine.config_file.exists():
        return
    here = [process for process in heartbeats.running(runtime.store) if process.is_here]
    if changed := sorted({name for process in here for name in process.differences_from(runtime.options)}):
        say(
            f"Warning: Shunter runs with other values of {', '.join(changed)} than {runtime.machine.config_file} has. "
            "Restart it to use them: `shunter down`, then `shunter up`.",
            err=True,
            fg="yellow",
        )
