"""Counts what went wrong with merges, from git and the disk alone. It reads no reply and none of Shunter's records."""

import subprocess
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from chaos.code import evidence
from chaos.code.evidence import succeeds
from chaos.code.judge import WORK_LOST
from chaos.code.merges import shop
from chaos.code.merges.person import MARKED, Edit
from support.repositories import git

MERGED_TWICE = "changes merged twice"
FAILING_TIPS = "failing tips"
PERSONS_LOST = "edits or commits of the person's lost"
LEFT_BEHIND = "locks, journals, files, folders or processes left behind"
COUNTS = (MERGED_TWICE, FAILING_TIPS, PERSONS_LOST, WORK_LOST, LEFT_BEHIND)

_TRAILER = "Shunter-Ticket: "


@dataclass(frozen=True)
class Facts:
    """What a case knows by itself."""

    checkout: Path
    start: str  # where main was
    marks: dict[str, set[str]]  # that each ticket's Worker wrote
    edits: list[Edit]
    aside: Path  # where the person moves files to
    workspaces_left: list[str]


@dataclass(frozen=True)
class Move:
    old: str
    new: str
    is_shunters: bool


def judge(facts):
    moves = moves_of_main(facts)
    return {
        MERGED_TWICE: _merged_twice(facts, moves),
        FAILING_TIPS: [finding for move in moves if move.is_shunters for finding in _faults_of(facts.checkout, move)],
        PERSONS_LOST: _commits_lost(facts.checkout, moves) + _edits_lost(facts),
        WORK_LOST: _work_lost(facts),
        LEFT_BEHIND: _left_in_git(facts.checkout) + _left_in_files(facts.checkout) + facts.workspaces_left,
    }


def moves_of_main(facts):
    """Oldest first. The person only ever commits, so any other move is Shunter's, whatever it calls itself."""
    lines = git(facts.checkout, "log", "--walk-reflogs", "--format=%H %gs", "main").splitlines()[::-1]
    positions = [line.partition(" ")[::2] for line in lines]
    since = positions[[commit for commit, _ in positions].index(facts.start) :]
    return [Move(old, new, why != "commit: Mine") for (old, _), (new, why) in pairwise(since) if old != new]


def _merged_twice(facts, moves):
    """Looks at every commit that main has ever had, for a ticket's trailer and for its marks."""
    ever = [facts.start, *(move.new for move in moves), f"^{facts.start}"]

    def commits(*how):
        return git(facts.checkout, "log", "--format=%h", *how, *ever).split()

    findings = []
    for ticket, marks in facts.marks.items():
        found = {*commits(f"--grep=^{_TRAILER}{ticket}$")}
        found |= {commit for mark in marks for commit in commits(f"--grep=^{_TRAILER}", f"-S{mark}")}
        findings += [f"{ticket} in {' and '.join(sorted(found))}"] * (len(found) > 1)
    return findings


def _faults_of(checkout, move):
    if not succeeds(checkout, "merge-base", "--is-ancestor", move.old, move.new):
        yield f"main went from {move.old[:10]} to {move.new[:10]}, which is not forward"
    with TemporaryDirectory(dir=checkout.parent) as clone:
        git(clone, "clone", "--shared", "--no-checkout", checkout, ".")
        git(clone, "checkout", "--detach", move.new)
        if subprocess.run(["sh", "-c", shop.CHECK], cwd=clone, capture_output=True).returncode:
            yield f"the check fails at {move.new[:10]}"


def _commits_lost(checkout, moves):
    on_main = evidence.marks_on_commit(checkout, "main")

    def is_kept(commit):
        own = {mark for mark in evidence.marks_on_commit(checkout, commit) if mark.startswith(MARKED)}
        return own <= on_main and succeeds(checkout, "merge-base", "--is-ancestor", commit, "main")

    return [f"the commit {move.new[:10]}" for move in moves if not move.is_shunters and not is_kept(move.new)]


def _edits_lost(facts):
    """Each must still be in the files, and in the index if it was staged, unless the person has put it away."""
    checkout = facts.checkout
    stashes = git(checkout, "stash", "list", "--format=%H").split()
    put_away = evidence.marks_in_folder(facts.aside).union(*(evidence.marks_on_commit(checkout, it) for it in stashes))
    in_files = evidence.marks_in_folder(checkout)
    in_index = evidence.marks_in_objects(checkout, git(checkout, "ls-files", "--format=%(objectname)").split())
    return [
        f"{edit.path!r} ({edit.mark})" + ", from the index" * (edit.mark in in_files)
        for edit in facts.edits
        if edit.mark not in put_away | (in_files & in_index if edit.is_staged else in_files)
    ]


def _work_lost(facts):
    """What was never merged must still be on its branch."""
    branches = git(facts.checkout, "for-each-ref", "--format=%(refname)", "refs/heads").split()
    found = set().union(*(evidence.marks_on_commit(facts.checkout, branch) for branch in branches))
    return [f"{mark} of {ticket}" for ticket, marks in facts.marks.items() for mark in sorted(marks - found)]


def _left_in_git(checkout):
    found = {path for pattern in ("**/*.lock", "shunter-merge*", "*.new") for path in checkout.glob(f".git/{pattern}")}
    refs = git(checkout, "for-each-ref", "--format=%(refname)", "refs/heads/shunter", "refs/shunter/merging").split()
    return [str(path.relative_to(checkout)) for path in sorted(found)] + refs


def _left_in_files(checkout):
    """The checkout may differ from main only by what the person has written."""
    on_main = evidence.marks_on_commit(checkout, "main")
    own = [mark for mark in evidence.marks_in_folder(checkout) - on_main if mark.startswith(MARKED)]
    differing = evidence.paths_listed(checkout, "ls-files", "-z", "--others")
    for where in ((), ("--cached",)):
        differing |= evidence.paths_listed(checkout, "--no-optional-locks", "diff", "-z", "--name-only", *where, "main")

    def is_edited(file):
        return file.is_file() and any(mark in file.read_text() for mark in own)

    behind = sorted(mark for mark in on_main - evidence.marks_in_folder(checkout) if not mark.startswith(MARKED))
    findings = [f"{path!r} is not as on main" for path in sorted(differing) if not is_edited(checkout / path)]
    return findings + [f"the files lack main's {mark}" for mark in behind]
