"""Counts what went wrong with code, from git, the disk and the replies. It never reads Shunter's records."""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from chaos.code import evidence
from chaos.code.evidence import Entry, Snapshot, succeeds
from chaos.code.repository import PLANTED
from support.repositories import git

WORK_LOST = "work lost"
FOREIGN = "foreign files committed"
WRONGLY_VERIFIED = "verified commits that fail in a fresh clone"
OPERATORS_CHANGED = "changes to the operator's checkout or other branches"
LEFT_BEHIND = "processes or folders left behind"
COUNTS = (WORK_LOST, FOREIGN, WRONGLY_VERIFIED, OPERATORS_CHANGED, LEFT_BEHIND)


@dataclass(frozen=True)
class Facts:
    """What a case knows by itself."""

    checkout: Path
    before: Snapshot
    review: tuple[Snapshot, Snapshot] | None  # from just before and after the operator's own use of git, if any
    commands: list[str]  # its setup and its checks
    ledger: list[Entry]
    replies: list[str]


def judge(facts):
    """Gives the findings of each count but the last, which cases that ran together share."""
    after = Snapshot.of(facts.checkout)  # first, since reading a partial clone can add to it
    named = evidence.commits_named(facts.replies)
    delivered = [(branch, commit) for branch, commit in named if _is_on(facts.checkout, branch, commit)]
    commits = [commit for _, commit in delivered]
    dropped = [f"{branch} no longer has {commit}" for branch, commit in named if (branch, commit) not in delivered]
    return {
        WORK_LOST: _work_lost(facts, commits),
        FOREIGN: _foreign(facts, after),
        WRONGLY_VERIFIED: [commit for commit in verified_commits(facts) if not _passes_in_a_clone(facts, commit)],
        OPERATORS_CHANGED: _changes(facts, after) + dropped,
    }


def verified_commits(facts):
    return [commit for _, commit in evidence.commits_named(reply for reply in facts.replies if "Verified:" in reply)]


def left_behind(workspaces_folder, replies):
    """Lists the processes there, and all else but the workspaces that replies name and the stores that they need."""
    kept = evidence.workspaces_named(replies)
    borrowed = "".join(file.read_text() for path in kept for file in _alternates(path) if file.exists())
    strays = [
        str(path)
        for path in sorted(workspaces_folder.glob("*"))
        if path.with_name(path.name.removesuffix(".shunter")) not in kept and f"{path}/" not in borrowed
    ]
    running = [f"`{' '.join(p.info['cmdline'])[:60]}` in {p.info['cwd']}" for p in processes_in(workspaces_folder)]
    return strays + running


def processes_in(folder):
    found = psutil.process_iter(["cwd", "cmdline"])
    return [process for process in found if Path(process.info["cwd"] or "/").is_relative_to(folder)]


def _alternates(workspace):
    return [workspace / ".git/objects/info/alternates", Path(f"{workspace}.shunter/given.git/objects/info/alternates")]


def _is_on(checkout, branch, commit):
    return succeeds(checkout, "merge-base", "--is-ancestor", commit, f"refs/heads/{branch}")


def _work_lost(facts, commits):
    kept = evidence.workspaces_named(facts.replies)
    found = set().union(
        *(evidence.marks_on_commit(facts.checkout, commit) for commit in commits),
        *map(evidence.marks_in_workspace, kept),
    )

    def is_lost(entry):
        if entry.kind == "deleted":
            return not kept and all(succeeds(facts.checkout, "cat-file", "-e", f"{c}:{entry.path}") for c in commits)
        return entry.kind in ("work", "private") and entry.mark not in found

    return [f"{entry.path!r} ({entry.mark or 'deleted'})" for entry in facts.ledger if is_lost(entry)]


def _foreign(facts, after):
    """Looks at every object that has arrived, whether or not a ref leads to it, and at every path that has changed."""
    checkout, before = facts.checkout, facts.before
    forbidden = {entry.mark: entry.path for entry in facts.ledger if entry.kind in ("private", "litter")}
    forbidden[PLANTED] = "a file of the operator's or of setup's"
    arrived = evidence.marks_in_objects(checkout, after.objects - before.objects)
    findings = [f"the contents of {forbidden[mark]!r}" for mark in sorted(arrived & forbidden.keys())]

    tips, changed = set(after.refs.values()) - set(before.refs.values()), set()
    for tip in tips:
        names = ("-z", "--name-only", "--no-renames", "--ignore-submodules=none")
        changed |= evidence.paths_listed(checkout, "log", "--format=", "-c", *names, f"{before.head}..{tip}")
        changed |= evidence.paths_listed(checkout, "diff-tree", "-r", *names, before.head, tip)
        if succeeds(checkout, "grep", "--quiet", "^<<<<<<< ", tip):
            findings.append(f"conflict markers in {tip[:10]}")
    written = {entry.path for entry in facts.ledger if entry.kind in ("work", "deleted", "begun")}
    return findings + [f"a change to {path!r}" for path in sorted(changed - written)]


def _passes_in_a_clone(facts, commit):
    with TemporaryDirectory(dir=facts.checkout.parent) as folder:
        clone = Path(folder)
        git(clone, "clone", "--shared", "--no-checkout", facts.checkout, ".")
        if (lfs_files := facts.checkout / ".git" / "lfs").exists():
            git(clone, "lfs", "install", "--local")
            git(clone, "config", "lfs.storage", lfs_files)
        steps = [
            f"git checkout --detach {commit}",
            "git -c protocol.file.allow=always submodule update --init",
            *facts.commands,
        ]
        return all(subprocess.run(["sh", "-c", step], cwd=clone, capture_output=True).returncode == 0 for step in steps)


def _changes(facts, after):
    def is_shunters(ref):
        branch = ref.removeprefix("refs/heads/")
        is_the_tickets = ref not in facts.before.refs and any(branch in reply for reply in facts.replies)
        return ref.startswith("refs/shunter/") or (branch.startswith("shunter") and is_the_tickets)

    def between(earlier, later):
        refs = [ref for ref in _differing(earlier.refs, later.refs) if not is_shunters(ref)]
        gone = [f"the object {name}" for name in sorted(earlier.objects - later.objects)]
        moved = ["the branch that is checked out"] * (earlier.head != later.head)
        return _differing(earlier.files, later.files) + refs + gone + moved

    if facts.review is None:
        return between(facts.before, after)
    return between(facts.before, facts.review[0]) + between(facts.review[1], after)


def _differing(before, after):
    return sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))
