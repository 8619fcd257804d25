"""Runs the supervisor until a signal ends it."""

import os
import signal
from collections.abc import Callable
from typing import TextIO
from urllib.parse import urlsplit

from shunter.cli.supervisor.supervisor import Supervisor
from shunter.shared.config import read_machine


def run(on_ready: Callable[[str], None], echo: TextIO | None = None) -> None:
    """Runs the supervisor. `on_ready` is given the text that says where things are."""
    supervisor = Supervisor(read_machine(), os.environ, echo=echo)
    endings = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as nohup leaves it
        endings.append(signal.SIGHUP)
    for ending in endings:
        signal.signal(ending, lambda *_: supervisor.request_stop())
    with supervisor:
        on_ready(_whereabouts(supervisor))
        supervisor.wait()


def _whereabouts(supervisor: Supervisor) -> str:
    machine = supervisor.machine
    places = {
        "URL": _without_credentials(machine.url),
        "Token": "from SHUNTER_TOKEN" if machine.token else machine.token_file,
        "Redis": _without_credentials(machine.redis_url),
        "OpenCode": ", ".join(_without_credentials(host.url) for host in supervisor.hosts),
        "Logs": supervisor.log_folder,
        "Config": f"{machine.config_file}{'' if machine.config_file.exists() else ' (not there; using the defaults)'}",
    }
    lines = ["Shunter is up.", *(f"  {name:<9} {place}" for name, place in places.items())]
    if supervisor.backup:
        lines.append(f"The stored data was migrated. An export of it as it was is in {supervisor.backup}.")
    for url in (_without_credentials(host.url) for host in supervisor.hosts if not host.is_up):
        lines.append(f"Warning: OpenCode does not answer at {url}. Triggers will wait until it does.")
    return "\n".join(lines)


def _without_credentials(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
