"""Pushes a branch that is on the host, with a token that never goes there.

The commits come as a pack through the host's shell, and git on this machine pushes them from a scratch repository.
"""

import base64
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from shunter.shared import ids
from shunter.shared.channels.interface import RefusedError, VendorError
from shunter.shared.opencode.shell import Shell
from shunter.shared.records.workspace import Change
from shunter.shared.store.jobs import current_job_id
from shunter.shared.text import one_line
from shunter.shared.workspace import host_files, script

_PART_BYTES = 600_000  # as base64, within what the shell gives back
_PACK_BYTES = 50_000_000
_GIT_SECONDS = 300
_OUTAGE = re.compile(r"Could not resolve|Failed to connect|timed out|Connection reset|error: (5\d\d|429)")


def push(shell: Shell, change: Change, start: str, url: str, token: str) -> None:
    """Pushes, and never forces.

    `start` is where the branch began, which the remote must have: nothing before it is sent.
    """
    # Its files are named for the job, so that a job which was killed clears them away when it is run again.
    owner = ids.digest(current_job_id(), length=12)
    for left in Path(tempfile.gettempdir()).glob(f"shunter-push-{owner}-*"):
        shutil.rmtree(left, ignore_errors=True)
    needed, pack = _pack(shell, change, start, owner)
    login = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    # In the environment, since any user can read a process's arguments.
    settings = {"GIT_CONFIG_KEY_0": "http.extraHeader", "GIT_CONFIG_VALUE_0": f"Authorization: Basic {login}"}
    with tempfile.TemporaryDirectory(prefix=f"shunter-push-{owner}-") as scratch:
        environ = os.environ | settings | {"GIT_CONFIG_COUNT": "1", "GIT_DIR": scratch}
        _git(environ, "init", "--quiet", "--bare", "--template=")
        try:
            _git(environ, "fetch", "--quiet", "--depth=1", "--no-tags", "--", url, *needed)
        except RefusedError as error:
            raise RefusedError(
                f"the branch starts at {start[:10]}, which could not be fetched from GitHub; "
                f"if that commit is only local, push it or set the project's base_branch ({error})"
            ) from None
        _git(environ, "index-pack", "--stdin", "--strict", given=pack)
        _git(environ, "push", "--quiet", "--no-verify", "--", url, f"{change.commit}:refs/heads/{change.branch}")


def _pack(shell: Shell, change: Change, start: str, owner: str) -> tuple[set[str], bytes]:
    file = f"{host_files.state_directory(shell, 'packs')}/{owner}-{ids.fresh('')}"
    needed, pack = set(), b""
    while True:
        variables: dict[str, script.Value] = {
            "repository": change.repository,
            "start": start,
            "commit": change.commit,
            "file": file,
        }
        variables |= {"offset": len(pack), "size": _PART_BYTES, "limit": _PACK_BYTES}
        part = script.Answers(shell.run(script.text_of("pack"), *script.arguments(variables)))
        needed |= {commit for commit in part.all("needs") if re.fullmatch(r"[0-9a-f]{40,64}", commit)}
        pack += base64.b64decode(part.one("part"))
        if not part.one("more") or len(pack) > _PACK_BYTES:
            return needed, pack


def _git(environ: dict[str, str], *arguments: str, given: bytes = b"") -> None:
    command = ["git", "-c", "credential.helper=", *arguments]
    environ = environ | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
    try:
        done = subprocess.run(command, input=given, env=environ, capture_output=True, timeout=_GIT_SECONDS)
    except FileNotFoundError:
        raise RefusedError("pushing needs git on the machine of the `worker` process; install it") from None
    except subprocess.TimeoutExpired:
        raise VendorError(f"git {arguments[0]} took over {_GIT_SECONDS} s") from None
    if done.returncode != 0:
        said = done.stderr.decode(errors="replace")
        raise (VendorError if _OUTAGE.search(said) else RefusedError)(f"git {arguments[0]}: {one_line(said, 300)}")
