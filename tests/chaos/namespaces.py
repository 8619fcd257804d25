"""Two new network namespaces, joined by a cable that can be cut. Neither has a route to anywhere else."""

import ctypes
import os
import secrets
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

NEAR, FAR = "192.0.2.1", "192.0.2.2"


def enter(namespace):
    """Moves the calling thread, and those that it starts from now on."""
    with Path("/run/netns", namespace).open() as handle:
        if ctypes.CDLL(None, use_errno=True).setns(handle.fileno(), 0):
            raise OSError(ctypes.get_errno(), f"cannot enter {namespace}")


class Link(ExitStack):
    def __enter__(self):
        if os.geteuid() or not shutil.which("ip"):
            pytest.skip("network namespaces need Linux, root and `ip`, from iproute2")
        self.near, self.far = (f"shunter-{side}-{secrets.token_hex(3)}" for side in ("near", "far"))
        with ExitStack() as made:
            for namespace in (self.near, self.far):
                if subprocess.run(["ip", "netns", "add", namespace]).returncode:
                    pytest.skip("this machine does not allow a new network namespace")
                made.callback(_ip, f"netns delete {namespace}")
            _ip(f"-n {self.near} link add cable type veth peer name cable netns {self.far}")
            for namespace, address in ((self.near, NEAR), (self.far, FAR)):
                _ip(f"-n {namespace} address add {address}/30 dev cable")
                _ip(f"-n {namespace} link set cable up")
            self.push(made.pop_all())
        return self

    def listener(self):
        """A socket stays in the namespace in which it was made, whoever uses it."""
        with ThreadPoolExecutor(1, initializer=enter, initargs=(self.near,)) as inside:
            return inside.submit(socket.create_server, (NEAR, 0)).result()

    def cut(self):
        """Packets vanish, and no connection is closed."""
        _ip(f"-n {self.near} address delete {NEAR}/30 dev cable")

    def restore(self):
        _ip(f"-n {self.near} address add {NEAR}/30 dev cable")


def _ip(arguments):
    subprocess.run(["ip", *arguments.split()], check=True)
