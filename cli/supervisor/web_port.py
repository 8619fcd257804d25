"""Checks whether `web` can listen where it is told to, and whether it does."""

import errno
import socket

import urllib3

from shunter.shared.config import Machine
from shunter.shared.errors import SetupError

_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def require_free(machine: Machine) -> None:
    family = socket.AF_INET6 if ":" in machine.bind else socket.AF_INET
    try:
        socket.create_server((machine.bind, machine.port), family=family).close()
    except OSError as error:
        where = f"port {machine.port} on {machine.bind}"
        if error.errno == errno.EADDRINUSE:
            raise SetupError(f"{where} is in use; stop what listens there, or set PORT to another") from None
        raise SetupError(f"cannot listen at {where}: {error.strerror}; check SHUNTER_BIND and PORT") from None


def is_healthy(machine: Machine) -> bool:
    # Not machine.url, which may be a proxy that is not up yet.
    host = _LOOPBACK_FOR.get(machine.bind, machine.bind)
    try:
        with urllib3.HTTPConnectionPool(host, machine.port, timeout=2, retries=False) as pool:
            return pool.request("GET", "/healthz").status == 200
    except urllib3.exceptions.HTTPError:
        return False
