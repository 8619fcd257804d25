"""Whether stored history slows a tool or an HTTP read.

    PYTHONPATH=tests .venv/bin/python -m bench.history

Two whole Shunters, each on a Redis of its own, do one real piece of work. Its records are then copied through the
store's own transitions: in one just enough to fill each page, in the other until the history is large. Half of the
copies go on the thread that is measured. The two are called in turn, so that a busy machine slows both alike.
"""

import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from shunter.cli.demo.opencode import PrivateOpenCode
from shunter.cli.demo.standin import StandIn
from shunter.cli.supervisor.redis_server import PrivateRedis
from shunter.shared import ids
from shunter.shared.config import read_machine
from shunter.shared.operations.tools import TOOLS
from shunter.shared.records.attempt import Attempt
from shunter.shared.records.session import Session
from shunter.shared.records.thread import Thread
from shunter.shared.records.ticket import Report, Ticket
from shunter.shared.records.trigger import Trigger
from shunter.shared.store import streams
from shunter.shared.store.transition import Transition, transact
from support.mcp import mcp_call
from support.model import DONE
from support.stack import Stack
from support.tickets import a_ticket
from support.waiting import eventually

THREAD = "T-1"
TRIGGERS_A_TICKET = 10
FEW_TICKETS = 50
WORST_RATIO = 2
_COPIES_A_COMMIT = 100
_SLEEPS = 3
_CONFIG = "[budget]\ndispatches_per_trigger = 10000\nrouter_turns_per_trigger = 10000"


class Subject:
    """One Shunter, and how long each call to it took."""

    def __init__(self, stack: Stack) -> None:
        self.stack, self.store = stack, stack.store
        self.seconds: dict[str, list[float]] = defaultdict(list)
        receipt = stack.start().ask("Do it.", THREAD)
        stack.quiet()
        self.trigger = self.store.get(Trigger, receipt["id"])
        self.ticket = self.store.get(Ticket, receipt["tickets"][0]["id"])
        self.attempt = self.store.get(Attempt, self.ticket.attempts[0])
        self.worker = self.store.get(Session, self.attempt.session_id)
        self.report = self.store.get(Report, str(self.worker.work.report_id))
        self.router, self.token = stack.get("/v1/status")["router"], stack.runtime.check_store().router_token

    def fill(self, tickets: int) -> None:
        self.stack.kill()
        self.store.redis.config_set("auto-aof-rewrite-percentage", 0)  # a rewrite would still be running when timed
        for first in range(0, tickets, _COPIES_A_COMMIT):
            transact(self.store, partial(self._copy, range(first, min(first + _COPIES_A_COMMIT, tickets))))
        [(last, _)] = self.store.redis.xrevrange(self.store.keys.triggers(THREAD), count=1)
        transact(self.store, lambda tx: setattr(tx.get(Thread, THREAD), "sealed_through", last))
        self.stack.start().quiet()

    def _copy(self, numbers: range, tx: Transition) -> None:
        """For each number a closed ticket, with its attempt, Worker, report and triggers."""
        for number in numbers:
            thread = THREAD if number % 2 else tx.add(Thread(id=f"old-{number}", router="main", source="test")).id
            ticket, worker, report = ids.ticket(), ids.fresh("ses_", 24), ids.fresh("msg_", 24)
            attempt, at = f"{ticket}.1", self.ticket.opened_at - 1 - number
            common = {"thread_id": thread, "created_at": at, "opened_at": at}
            work = {"thread_id": thread, "attempt_id": attempt, "report_id": report, "changed_at": at}
            links = {"ticket_id": ticket, "session_id": worker}
            part = self.worker.work.model_copy(update=work)
            tx.add(self.ticket.model_copy(update={"id": ticket, "attempts": [attempt], **common}))
            tx.add(self.attempt.model_copy(update={"id": attempt, **links, **common}))
            tx.add(self.worker.model_copy(update={"id": worker, "opened_at": at, "worker_part": part}))
            tx.add(self.report.model_copy(update={"id": report, **links}))
            for _ in range(TRIGGERS_A_TICKET):
                trigger = self.trigger.model_copy(update={"id": ids.fresh("tr_", 20), **common})
                streams.append_trigger(tx, tx.add(trigger))

    def read(self) -> None:
        self.stack.quiet()
        self._tool("status")
        self._tool("ticket_list")
        self._tool("thread_detail", threadID=THREAD)
        self._tool("worker_detail", sessionID=self.worker.id)
        self._tool("report_read", sessionID=self.worker.id)
        names = {"trigger": self.trigger.id, "ticket": self.ticket.id, "suffix": self.ticket.id[-9:]}
        for route in (
            *(
                "status",
                "tools",
                "triggers/{trigger}",
                "threads/{thread}",
                "workers/{worker}",
                "workers/{worker}/report",
            ),
            *("tickets", "tickets?status=done", "tickets?threadID={thread}", "tickets?since=2020-01-01"),
            *("tickets/{ticket}", "tickets/{suffix}"),
        ):
            path = route.format(thread=THREAD, worker=self.worker.id, **names)
            self._timed(f"GET /v1/{route}", partial(self.stack.get, f"/v1/{path}"))

    def act(self, number: int) -> None:
        """A ticket that is dispatched and aborted, and one that is closed. Each call waits for the last one's jobs."""
        stack = self.stack
        gate = stack.model.worker = stack.model.gate()
        first, second = (a_ticket(stack, threadID=THREAD, objective=f"{number}{part}") for part in "ab")
        ticket, other = (self._tool("ticket_create", **fields)["ticketID"] for fields in (first, second))
        self._tool("ticket_update", ticketID=ticket, note="A note.")
        self._tool("ticket_close", ticketID=other, outcome="cancelled", summary="Not needed.")
        self._tool("reply", threadID=THREAD, text=f"Reply {number}.")
        self._tool("take_thread", threadID=THREAD)
        worker = self._tool("dispatch", ticketID=ticket, task="Go.")["sessionID"]
        eventually(lambda: gate.held)
        self._tool("stop", sessionID=worker)
        stack.quiet()
        self._tool("forward", sessionID=worker, text="Go on.")
        eventually(lambda: gate.held[1:])
        self._tool("abort_session", sessionID=worker)
        gate.open()
        stack.quiet()
        if number < _SLEEPS:
            self._tool("sleep", seconds=1)

    def _tool(self, name: str, **arguments: object) -> Any:
        eventually(lambda: not self.store.redis.exists(self.store.keys.queue, self.store.keys.leases))
        return self._timed(name, partial(mcp_call, self.stack, self.token, self.router, name, arguments))

    def _timed(self, name: str, call: Callable[[], Any]) -> Any:
        began = time.perf_counter()
        answer = call()
        self.seconds[name].append(time.perf_counter() - began)
        return answer


@click.command(help=__doc__)
@click.option("--tickets", default=100_000, show_default=True, help=f"Each comes with {TRIGGERS_A_TICKET} triggers.")
@click.option("--rounds", default=15, show_default=True, help="Each makes every write once and every read 3 times.")
def main(tickets: int, rounds: int) -> None:
    with ExitStack() as running:
        folder = Path(running.enter_context(TemporaryDirectory(prefix="shunter-history-")))
        stand_in = running.enter_context(StandIn(lambda request: DONE))
        host = running.enter_context(PrivateOpenCode(folder / "opencode", stand_in.url))
        subjects: list[Subject] = []
        for name, count in {"small": FEW_TICKETS, "large": tickets}.items():
            machine = read_machine({"SHUNTER_HOME": str(folder / name / "store")})
            running.enter_context(PrivateRedis(machine))
            stack = Stack(folder / name, machine.redis_url, host, stand_in, _CONFIG)
            running.callback(stack.close)
            click.echo(f"Storing {count:,} tickets and {count * TRIGGERS_A_TICKET:,} triggers...", err=True)
            subjects.append(Subject(stack))
            subjects[-1].fill(count)
        small, large = subjects
        small.stack.model = large.stack.model  # the stand-in has one script
        for number in range(rounds):
            for subject in subjects[:: -1 if number % 2 else 1]:
                subject.act(number)
            for subject in subjects * 3:
                subject.read()
        stored = large.stack.get("/v1/tickets")["total"], large.store.redis.info()["used_memory_human"]

    ratios = []
    click.echo(f"{'median ms':<40}{'small':>9}{'large':>9}{'ratio':>7}")
    for name in [*TOOLS, *(name for name in small.seconds if name not in TOOLS)]:
        few, many = (statistics.median(subject.seconds[name]) * 1000 for subject in subjects)
        ratios.append(many / few)
        click.echo(f"{name:<40}{few:>9.2f}{many:>9.2f}{many / few:>7.2f}")
    click.echo(f"The large store holds {stored[0]:,} tickets in {stored[1]}. The worst ratio is {max(ratios):.2f}.")
    sys.exit(max(ratios) > WORST_RATIO)


if __name__ == "__main__":
    main()
