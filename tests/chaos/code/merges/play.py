"""One case: its tickets are done, and then merged while a person works and something is killed."""

import json
import re
from pathlib import Path

from chaos.code import traps
from chaos.code.merges import judge, shop
from chaos.code.merges.agent import Agent
from chaos.code.merges.cases import Moment
from chaos.code.merges.person import Person
from chaos.code.play import StuckError
from shunter.shared.polling import poll
from shunter.shared.records import indexes
from shunter.shared.records.merge import MergeState
from shunter.shared.records.ticket import Ticket
from support import sandbox
from support.repositories import git

_SECONDS = 240
_FIX_ROUNDS = 8  # each other ticket and each of the person's commits can cost one
_IN_THE_WAY = re.compile(r"are in the way: (.*?)\. ")


class _Trap(traps.Trap):
    """Lets the person act on either side of the kill."""

    def __init__(self, folder, kill, person):
        super().__init__(folder, None, kill)
        super().release()  # until the tickets are done, since they run the check too
        self._person = person

    def caught(self):
        if (script := super().caught()) and self.kill.holds:
            self._person.act(Moment.CAUGHT)
        return script

    def release(self):
        if self.has_struck:
            self._person.act(Moment.CAUGHT)  # a script that was not held has left no time for that
            self._person.act(Moment.KILLED)
        super().release()


class Play:
    def __init__(self, case, folder):
        self.case, self.folder, self._project = case, folder, f"case-{case.name}"
        self.checkout = shop.make(folder / "checkout", len(case.tickets))
        self.agents = {f"{self._project}-{n}": Agent(folder, n, work) for n, work in enumerate(case.tickets, 1)}
        self.person = Person(self.checkout, case)
        self.trap = case.kill and _Trap(folder, case.kill, self.person)
        self._start, self._done, self._workspaces_left = git(self.checkout, "rev-parse", "main"), {}, []

    def config(self):
        options = {
            "directory": str(self.checkout),
            "fix_rounds": _FIX_ROUNDS,
            "sandbox.mode": "on" if self.case.is_confined and sandbox.works() else "off",
            "sandbox.write": [str(self.folder)],  # for the traps
            "checks": [traps.with_trap(self.folder, "check", shop.CHECK)],
        }
        return f"[projects.{self._project}]\n" + "".join(f"{name} = {json.dumps(it)}\n" for name, it in options.items())

    def run(self, stack):
        self._have_the_work_done(stack)
        self.person.act(Moment.BEFORE)
        if self.trap:
            self.trap.arm()
        names = [ticket["id"] for ticket in self._done.values()]
        for some in [names] if self.case.asks_at_once else [[name] for name in names]:
            result = stack.cli("merge", *some)
            assert result.returncode == 0, result.stderr
        self.person.act(Moment.ASKED)
        has_ended = poll(lambda: self._has_ended(stack), until=bool, seconds=_SECONDS, every=0.2)
        if not has_ended or any(it.merge.state is not MergeState.MERGED for it in stack.store.get_all(Ticket, names)):
            states = [f"{it.id} is {it.status}, {it.merge.state} ({it.merge.note})" for it in self._tickets(stack)]
            raise StuckError("; ".join(filter(None, [*states, self.person.complaint])))
        # Now, since `prune` would remove what the merge should have.
        self._workspaces_left = [it["workspace"] for it in self._done.values() if Path(it["workspace"]).exists()]

    def facts(self):
        marks = {ticket["id"]: set(self.agents[thread].marks.values()) for thread, ticket in self._done.items()}
        return judge.Facts(
            self.checkout, self._start, marks, self.person.edits, self.person.aside, self._workspaces_left
        )

    def replies(self, stack):
        return [reply for thread in self.agents for reply in stack.replies(thread, whole=True)]

    def _have_the_work_done(self, stack):
        for thread in self.agents:
            trigger = {"source": "test", "threadID": thread, "project": self._project, "text": f"Do {thread}."}
            stack.post("/v1/triggers", trigger)

        def ready():
            return [ticket for ticket in self._tickets(stack) if ticket.merge.state is MergeState.READY]

        found = poll(ready, until=lambda found: len(found) == len(self.agents), seconds=_SECONDS, every=0.25)
        self._done = {ticket.thread_id: stack.ticket(ticket.id) for ticket in found}
        if len(found) < len(self.agents):
            raise StuckError(f"its tickets are {', '.join(ticket.status for ticket in self._tickets(stack))}")

    def _has_ended(self, stack):
        """Goes by Shunter's own records, which say only when to go on, and which files it waits for."""
        merges = [ticket.merge for ticket in self._tickets(stack)]
        if any(merge.state is MergeState.MERGED for merge in merges):
            self.person.act(Moment.LANDED)
        if named := {path for it in merges for paths in _IN_THE_WAY.findall(it.note) for path in paths.split(", ")}:
            self.person.give_way(sorted(named))
        return self.person.go_on() and not any(merge.entry or merge.clean_up for merge in merges)

    def _tickets(self, stack):
        names = [name for thread in self.agents for name in stack.store.listed(indexes.thread_tickets(thread))]
        return stack.store.get_all(Ticket, names)
