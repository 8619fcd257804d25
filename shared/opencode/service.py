"""Finds the default host: named by the environment, or else the user's own OpenCode service."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from shunter.shared.config import Machine
from shunter.shared.errors import UnavailableError


@dataclass(frozen=True)
class Address:
    url: str
    password: str = field(repr=False)


def find(machine: Machine, environ: Mapping[str, str] = os.environ) -> Address:
    """Finds the address only. The service's file outlives a crash, so nothing may be listening there."""
    if machine.opencode_url:
        return Address(machine.opencode_url, machine.opencode_password)
    path = _service_file(environ)
    try:
        service = json.loads(path.read_bytes())
        return Address(service["url"].rstrip("/"), service["password"])
    except FileNotFoundError:
        cause = "OpenCode's service is not running"
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        cause = f"cannot read the address of OpenCode's service from {path}"
    raise UnavailableError(f"{cause}; start it with `opencode service start`, or set OPENCODE_URL")


def service_pid(environ: Mapping[str, str]) -> int | None:
    """Gives the service's PID, or None once it has been stopped, since that removes its file."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        return int(json.loads(_service_file(environ).read_bytes())["pid"])
    return None


def _service_file(environ: Mapping[str, str]) -> Path:
    # OpenCode follows XDG on macOS too, where platformdirs would not.
    state = environ.get("XDG_STATE_HOME") or Path(environ.get("HOME") or Path.home(), ".local", "state")
    return Path(state, "opencode", "service.json")
