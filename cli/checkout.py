"""Looks at the sender's own checkout, for `send`."""

import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from shunter.shared import ids
from shunter.shared.errors import InvalidError
from shunter.shared.records.workspace import CHANGES_REFS
from shunter.shared.text import one_line
from shunter.shared.workspace import patterns

_SUBJECT = "Uncommitted changes of the checkout"


def uncommitted_files(directory: str) -> list[str]:
    """Lists them, or nothing where the directory is not a checkout on this machine."""
    try:
        status = _git(directory, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal")
    except InvalidError:
        return []
    return [entry[3:] for entry in status.split("\0") if entry]


def commit_changes(directory: str) -> str:
    """Commits the checkout as it is to a hidden ref, and gives that. Its files, index and branch stay as they are."""
    top = _git(directory, "rev-parse", "--show-toplevel").removesuffix("\n")
    index = Path(top, _git(top, "rev-parse", "--git-path", "index").strip())
    with TemporaryDirectory() as scratch:
        own_index = {"GIT_INDEX_FILE": f"{scratch}/index"}
        if index.exists():
            shutil.copy2(index, own_index["GIT_INDEX_FILE"])
        _git(top, "add", "--update", **own_index)
        left_out = [f"--exclude={pattern}" for pattern in (*patterns.REFUSED, *patterns.CACHES) if pattern[0] != "!"]
        new = _git(top, "ls-files", "-z", "--others", "--exclude-standard", *left_out, **own_index).split("\0")
        kept = [name for name in new if name and Path(top, name).lstat().st_size <= patterns.HUGE_BYTES]
        _git(top, "update-index", "--add", "-z", "--stdin", given="\0".join(kept), **own_index)
        tree = _git(top, "write-tree", **own_index).strip()
    commit = _git(top, "rev-parse", "--verify", "HEAD").strip()
    if tree != _git(top, "rev-parse", "HEAD^{tree}").strip():
        identity = ("-c", "user.name=Shunter", "-c", "user.email=shunter@localhost")
        commit = _git(top, *identity, "commit-tree", "--no-gpg-sign", "-p", commit, "-m", _SUBJECT, tree).strip()
    ref = ids.fresh(CHANGES_REFS)
    _git(top, "update-ref", ref, commit)
    return ref


def _git(directory: str, *arguments: str, given: str = "", **variables: str) -> str:
    command = ["git", "-C", directory, "-c", "core.hooksPath=/dev/null", *arguments]
    environ = os.environ | {"GIT_OPTIONAL_LOCKS": "0"} | variables
    try:
        done = subprocess.run(
            command, input=given, env=environ, capture_output=True, text=True, errors="surrogateescape"
        )
    except OSError as error:
        raise InvalidError(f"git cannot be run here: {error.strerror}") from None
    if done.returncode != 0:
        raise InvalidError(f"git cannot read the changes in {directory}: {one_line(done.stderr, 300)}")
    return done.stdout
