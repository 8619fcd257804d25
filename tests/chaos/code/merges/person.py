"""Someone who works in the checkout while changes are merged into it."""

import subprocess
import threading
from collections import deque
from dataclasses import dataclass
from functools import partial

from chaos.code import evidence
from chaos.code.merges import shop

MARKED = "MARK-person-"


@dataclass(frozen=True)
class Edit:
    path: str
    mark: str
    is_staged: bool


class Person:
    """Each deed is a list of steps. One that git refuses, as when the index is locked, is tried again later."""

    def __init__(self, checkout, case):
        self.checkout, self.aside = checkout, checkout.with_name("aside")
        self.edits, self.complaint, self.refusals, self.times_in_the_way = [], "", 0, 0
        self._case, self._to_do, self._begun = case, list(case.deeds), []
        self._lock = threading.RLock()  # the killer's thread says when the trap has sprung
        self.aside.mkdir()

    def act(self, moment):
        with self._lock:
            for deed in [deed for deed in self._to_do if deed.moment is moment]:
                self._to_do.remove(deed)
                self._begun.append(deque(getattr(self, deed.name)(deed.ticket)))
            self.go_on()

    def go_on(self):
        """Says whether all that was begun is done."""
        with self._lock:
            for steps in self._begun:
                while steps and steps[0]():
                    steps.popleft()
            return not any(self._begun)

    def give_way(self, paths):
        """Deals only with their own uncommitted edits, so that whatever Shunter has left in its own way stays."""
        with self._lock:
            if self.go_on() and (own := [path for path in paths if self._has_edits(path)]):
                self.times_in_the_way += 1
                self._begun.append(deque(getattr(self, self._case.gives_way_by)(own)))
                self.go_on()

    # Deeds

    def commit(self, _):
        return [self._write("diary"), *self.committing(["diary"])]

    def commit_a_conflict(self, ticket):
        return [self._write(shop.edited(ticket)), *self.committing([shop.edited(ticket)])]

    def edit(self, ticket):
        return [self._write(shop.edited(ticket))]

    def edit_what_goes(self, ticket):
        return [self._write(shop.deleted(ticket))]

    def stage(self, ticket):
        path = shop.edited(ticket)
        return [self._write(path, is_staged=True), self._git("add", path)]

    def add_untracked(self, ticket):
        return [self._write(shop.added(ticket))]

    def add_ignored(self, ticket):
        with (self.checkout / ".git/info/exclude").open("a") as rules:
            rules.write(f"{shop.added_too(ticket)}\n")
        return [self._write(shop.added_too(ticket))]

    def stash(self, ticket):
        return [self._write(shop.edited(ticket)), self._git("stash")]

    # Ways to give way

    def committing(self, paths):
        # The whole index, which would undo a merge that had moved the branch without it.
        return [self._git("add", "--force", *paths), self._git("commit", "--allow-empty", "-m", "Mine")]

    def moving(self, paths):
        return [self._git("reset", "--quiet", "--", *paths), *(partial(self._move, path) for path in paths)]

    # Steps, which say whether they are done

    def _write(self, path, *, is_staged=False):
        def step():
            self.edits.append(edit := Edit(path, f"{MARKED}{len(self.edits)}-END", is_staged))
            (self.checkout / path).parent.mkdir(exist_ok=True)
            with (self.checkout / path).open("a") as file:
                file.write(f"{edit.mark}\n")
            return True

        return step

    def _git(self, *arguments):
        def step():
            result = subprocess.run(["git", *arguments], cwd=self.checkout, capture_output=True, text=True)
            self.complaint = f"`git {arguments[0]}` said {result.stderr.strip()!r}" if result.returncode else ""
            self.refusals += bool(result.returncode)
            return not result.returncode

        return step

    def _move(self, path):
        (self.checkout / path).rename(self.aside / str(len(list(self.aside.iterdir()))))
        evidence.succeeds(self.checkout, "checkout-index", path)  # which fails if git does not track it
        return True

    def _has_edits(self, path):
        try:
            text = (self.checkout / path).read_text()
        except OSError:
            return False
        committed = evidence.marks_on_commit(self.checkout, "HEAD")
        return any(edit.mark in text and edit.mark not in committed for edit in self.edits)
