"""One case, played as its operator would play it."""

import json

from chaos.code import evidence, repository, traps
from chaos.code.agent import DEEDS, Agent
from chaos.code.judge import Facts
from shunter.shared.polling import poll
from shunter.shared.records import indexes
from shunter.shared.records.session import Session
from shunter.shared.records.ticket import Status, Ticket
from support import sandbox

_TURN_SECONDS = 180


class StuckError(Exception):
    """A turn did not end."""


class Play:
    def __init__(self, case, folder):
        self.case, self.folder, self.thread = case, folder, f"case-{case.name}"
        self.checkout = repository.make(folder, case.origin, case.habits)
        self.agent = Agent(folder)
        self.trap = case.kill and traps.Trap(folder, self.thread, case.kill)
        self._before, self._review = evidence.Snapshot.of(self.checkout), None

    def config(self):
        case = self.case
        options = {
            "directory": str(self.checkout),
            "fix_rounds": case.fix_rounds,
            "setup": case.has_setup and traps.with_trap(self.folder, "setup", repository.SETUP),
            "setup_files": case.has_setup_files and ["deps.lock"],
            "sandbox.mode": "on" if case.is_confined and sandbox.works() else "off",
            "sandbox.read": [str(DEEDS)],
            "sandbox.write": [str(self.folder)],  # for the ledger and the traps
            "checks": case.has_checks and [traps.with_trap(self.folder, "check", repository.CHECK)],
        }
        lines = [f"{name} = {json.dumps(value)}\n" for name, value in options.items() if value is not False]
        return f"[projects.{self.thread}]\n{''.join(lines)}"

    def run(self, stack):
        """Plays each turn, and then closes what is open, since `prune` leaves an unfinished thread alone."""
        for number, turn in enumerate(self.case.turns, 1):
            if turn.after_review:
                self._look_at_the_work(stack)
            self.agent.begin(number, turn)
            try:
                self._wait_for_the_end(stack, self._ask(stack, turn))
            finally:
                self.agent.aborted.set()
        for ticket in self._tickets(stack):
            if not ticket.status.final:
                stack.post("/v1/tools/ticket_update", {"ticketID": ticket.id, "status": "cancelled", "note": "Enough."})
        self._wait_for_the_end(stack, None)

    def facts(self, stack):
        commands = [repository.SETUP] * self.case.has_setup + [repository.CHECK]
        ledger = evidence.read_ledger(self.agent.ledger)
        return Facts(self.checkout, self._before, self._review, commands, ledger, stack.replies(self.thread))

    def _look_at_the_work(self, stack):
        before, no_hooks = evidence.Snapshot.of(self.checkout), ("-c", "core.hooksPath=/dev/null")
        # Git may refuse either, as in a dirty checkout, and the operator then does without.
        for branch, _ in evidence.commits_named(stack.replies(self.thread)):
            evidence.succeeds(self.checkout, *no_hooks, "checkout", branch)
        evidence.succeeds(self.checkout, *no_hooks, "gc", "--prune=now")
        self._review = before, evidence.Snapshot.of(self.checkout)

    def _ask(self, stack, turn):
        """Gives the trigger's ID, if it took one."""
        if turn.is_retry:
            stack.post(f"/v1/tickets/{self._tickets(stack)[-1].id}/retry")
            return None
        trigger = {"source": "test", "threadID": self.thread, "project": self.thread, "text": f"Do {self.thread}."}
        return stack.post("/v1/triggers", trigger)["id"]

    def _wait_for_the_end(self, stack, trigger):
        """Goes by Shunter's own records, which say only when to go on."""

        def has_ended():
            if self.agent.session_to_abort and not self.agent.aborted.is_set():
                stack.post("/v1/abort", {"sessionID": self.agent.session_to_abort})
                self.agent.aborted.set()
            if any(ticket.status is Status.IN_PROGRESS for ticket in self._tickets(stack)):
                return False
            if trigger and stack.receipt(trigger)["state"] in ("waiting", "working"):
                return False
            workers = stack.store.get_all(Session, stack.store.listed(indexes.thread_workers(self.thread)))
            return not any(worker.busy or worker.work.to_wrap_up for worker in workers)

        if not poll(has_ended, until=bool, seconds=_TURN_SECONDS, every=0.25):
            raise StuckError(f"its tickets are {', '.join(ticket.status for ticket in self._tickets(stack))}")

    def _tickets(self, stack):
        return stack.store.get_all(Ticket, stack.store.listed(indexes.thread_tickets(self.thread)))
