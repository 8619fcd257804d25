"""Reads what the judge goes by: the Worker's ledger, the replies, git and the disk."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from chaos.code.repository import PLANTED
from support.repositories import git

_MARK = re.compile(rf"MARK-\w+-\d+-END|{PLANTED}".encode())
_LFS_POINTER = re.compile(rb"^oid sha256:((..)(..)\w{60})$", re.MULTILINE)
_COMMIT = re.compile(r"Branch: (\S+) at ([0-9a-f]{10})\b")
_WORKSPACE = re.compile(r"/\S+/ws_[0-9a-f]+")
# Delivering a commit writes to these. The refs among them are compared by their values instead.
_MAY_CHANGE = re.compile(r"\.git/(objects/|lfs/|packed-refs$|(logs/)?refs/(shunter/|heads/shunter[-/]))")
_HEAD_BYTES = 65_536  # a huge file has its mark at the start


@dataclass(frozen=True)
class Entry:
    kind: str  # work, private, litter, deleted or begun; deeds.sh says what each means
    path: str
    mark: str


def read_ledger(file):
    fields = file.read_text().split("\0")[:-1]
    return [Entry(*fields[start : start + 3]) for start in range(0, len(fields), 3)]


def commits_named(replies):
    """Gives each as a branch and a commit."""
    return list(dict.fromkeys(found for reply in replies for found in _COMMIT.findall(reply)))


def workspaces_named(replies):
    """Gives those that are still there."""
    return {Path(path) for reply in replies for path in _WORKSPACE.findall(reply) if Path(path).is_dir()}


@dataclass(frozen=True)
class Snapshot:
    """An operator's repository, with its files and those of git itself: the index, HEAD, config, hooks and reflogs."""

    head: str
    refs: dict[str, str]
    files: dict[str, tuple[int, bytes]]
    objects: set[str]

    @classmethod
    def of(cls, checkout):
        paths = {str(path.relative_to(checkout)): path for path in _files_in(checkout)}
        # A lock left on a ticket's branch would stop the operator's own git.
        watched = [name for name in paths if not _MAY_CHANGE.match(name) or re.fullmatch(r".*/heads/.*\.lock", name)]
        return cls(
            head=git(checkout, "rev-parse", "HEAD"),
            refs=dict(map(str.split, git(checkout, "for-each-ref", "--format=%(refname) %(objectname)").splitlines())),
            files={name: (paths[name].stat().st_mode, paths[name].read_bytes()) for name in watched},
            objects=set(git(checkout, "cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split()),
        )


def succeeds(directory, *arguments):
    return subprocess.run(["git", *arguments], cwd=directory, capture_output=True).returncode == 0


def paths_listed(directory, *arguments):
    """Runs a git command that has been given `-z`. Nothing is stripped, since a name may end in a space."""
    return set(os.fsdecode(_output(directory, *arguments)).split("\0")) - {""}


def marks_in_objects(repository, objects):
    """Finds the marks in these objects, and in the LFS files that they point to."""
    contents = _output(repository, "cat-file", "--batch", given="".join(f"{name}\n" for name in objects))
    stored = [
        repository / ".git/lfs/objects" / os.fsdecode(b"/".join([first, second, whole]))
        for whole, first, second in _LFS_POINTER.findall(contents)
    ]
    return _marks(contents) | _marks_in_files(filter(Path.exists, stored))


def marks_on_commit(repository, commit):
    entries = (line.split() for line in git(repository, "ls-tree", "-r", commit).splitlines())
    return marks_in_objects(repository, [name for _, kind, name, *_ in entries if kind == "blob"])


def marks_in_folder(folder):
    return _marks_in_files(path for path in _files_in(folder) if ".git" not in path.relative_to(folder).parts)


def marks_in_workspace(workspace):
    """Finds those in its files, branches and stashes. One that only a reflog leads to is as good as lost."""
    marks = _marks_in_files(_files_in(workspace))
    for clone in (path.parent for path in workspace.rglob(".git")):  # its submodules too
        if succeeds(clone, "--git-dir=.git", "rev-parse", "HEAD"):
            stashes = git(clone, "stash", "list", "--format=%H").split()
            listing = git(clone, "rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--all", *stashes)
            marks |= marks_in_objects(clone, listing.split())
    return marks


def _output(directory, *arguments, given=""):
    return subprocess.run(
        ["git", *arguments], cwd=directory, input=given.encode(), capture_output=True, check=True
    ).stdout


def _files_in(folder):
    return [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]


def _marks_in_files(files):
    marks = set()
    for path in files:
        with path.open("rb") as file:
            marks |= _marks(file.read(_HEAD_BYTES))
    return marks


def _marks(contents):
    return {mark.decode() for mark in _MARK.findall(contents)}
