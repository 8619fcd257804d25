"""The one way in: filter, dedupe, append to the thread's stream and enqueue, in one step."""

from collections.abc import Mapping

from shunter.shared import ids
from shunter.shared.errors import ConflictError, InvalidError, ShunterError
from shunter.shared.lifecycle import direct, mailing, thread_commands
from shunter.shared.lifecycle.installation import installation
from shunter.shared.operations.incoming import Incoming
from shunter.shared.operations.wire import View, view
from shunter.shared.records.router import MAIN, Router
from shunter.shared.records.session import Session
from shunter.shared.records.thread import Thread
from shunter.shared.records.trigger import Route, Stage, Trigger
from shunter.shared.rules.routing import addressee
from shunter.shared.store import receipts, streams
from shunter.shared.store.jobs import Job
from shunter.shared.store.reader import Store
from shunter.shared.store.transition import Transition, transact
from shunter.shared.text import clip

# Sets a dropped trigger's ID apart, so that it is new if its source is allowed later. No source holds a newline.
DROPPED = "dropped\n"
_DROPPED_SECONDS = 24 * 3600


def accept(store: Store, incoming: Mapping[str, Incoming]) -> list[View]:
    """All of them or none. Each is keyed by where it stood in the request, for an error to name."""

    def accept_all(tx: Transition) -> list[View]:
        intake = Intake(tx, list(incoming.values()))
        answers = []
        for where, item in incoming.items():
            try:
                answers.append(intake.take(item))
            except ShunterError as error:
                raise error.at(where) from None
        return answers

    return transact(store, accept_all)


class Intake:
    """The triggers that one transition takes in. It reads what they need in a few round trips, however many."""

    def __init__(self, tx: Transition, expected: list[Incoming]) -> None:
        self._tx = tx
        tx.acknowledge(len(expected))
        installation(tx)  # refuses data of a newer format
        tx.find_all(Trigger, [ids.trigger(item.source, item.id) for item in expected if item.id])
        # Threads and Workers are only peeked at, so that a delivery in progress never makes intake start again.
        self._threads = {thread.id: thread for thread in tx.store.get_all(Thread, {i.thread_id for i in expected})}
        workers = tx.store.get_all(Session, [w for thread in self._threads.values() for w in thread.workers])
        self._workers = {worker.id: worker for worker in workers}
        self._forecasts: dict[str, tuple[Route, str | None]] = {}
        self._routers: dict[str, Router | None] = {}
        self._sources: set[str] = set()

    def take(self, item: Incoming) -> View:
        """Changes nothing if it raises."""
        tx = self._tx
        allowed = tx.options.allowed_sources
        if allowed is not None and item.source not in allowed:
            return self._drop(item, f"the source {item.source!r} is not in allowed_sources")
        if item.project is not None and item.project not in tx.options.projects:
            known = ", ".join(tx.options.projects) or "none"
            raise InvalidError(f"there is no project {item.project!r} in shunter.toml (there are: {known})")
        trigger = self._trigger(item, item.source)
        earlier = tx.find(Trigger, trigger.id) if item.id else None
        if earlier and (earlier.thread_id, earlier.text) != (item.thread_id, item.text):
            raise ConflictError(
                f"source {item.source!r} already sent id {item.id!r} with another thread or text; use a new id"
            )
        thread = self._thread(item)
        route, session_id = self._forecasts.get(thread.id) or self._forecasts.setdefault(
            thread.id, self._forecast(thread)
        )
        if not thread.workers and direct.route_for(tx.options, trigger):
            route, session_id = Route.WORKER, None
        if not earlier:
            self._keep(trigger, thread)
            if answered := thread_commands.take(tx, trigger, self._workers_of(thread)):
                route, session_id = Route.WORKER, answered.id
            else:
                self._line_up(trigger, thread, session_id)
        return view(id=trigger.id, thread_id=thread.id, route=route, session_id=session_id, duplicate=bool(earlier))

    def _keep(self, trigger: Trigger, thread: Thread) -> None:
        self._tx.add(trigger)
        self._tx.log.add(Stage.ACCEPTED, [trigger.id])
        self._tx.write("INCR", self._tx.keys.accepted(thread.router))
        self._remember(trigger.source)

    def _line_up(self, trigger: Trigger, thread: Thread, session_id: str | None) -> None:
        tx = self._tx
        streams.append_trigger(tx, trigger)
        streams.mark_pending(tx, thread.router, thread.id, trigger.id)
        if session_id:
            mailing.cancel_timers(tx, session_id)
        tx.enqueue(Job.ROUTE, thread.id)

    def _workers_of(self, thread: Thread) -> list[Session]:
        return [self._workers[worker] for worker in thread.workers if worker in self._workers]

    def _trigger(self, item: Incoming, id_space: str) -> Trigger:
        return Trigger(
            id=ids.trigger(id_space, item.id) if item.id else ids.fresh("tr_", 20),
            source=item.source,
            external_id=item.id,
            thread_id=item.thread_id,
            author=item.author,
            title=item.title,
            directory=item.directory,
            project=item.project,
            direct=item.project is not None,
            in_place=item.in_place,
            created_at=self._tx.now if item.created_at is None else item.created_at,
            accepted_at=self._tx.now,
            text=item.text,
        )

    def _thread(self, item: Incoming) -> Thread:
        if item.thread_id not in self._threads:
            self._threads[item.thread_id] = self._tx.add(Thread(id=item.thread_id, router=MAIN, source=item.source))
        return self._threads[item.thread_id]

    def _forecast(self, thread: Thread) -> tuple[Route, str | None]:
        if worker := addressee(thread, self._workers_of(thread)).worker:
            return Route.WORKER, worker.id
        if thread.router not in self._routers:
            self._routers[thread.router] = self._tx.store.find(Router, thread.router)
        router = self._routers[thread.router]
        return Route.ROUTER, router.session_id if router else None

    def _remember(self, source: str) -> None:
        if source not in self._sources:
            self._sources.add(source)
            self._tx.write("SADD", self._tx.keys.sources, source)

    def _drop(self, item: Incoming, why: str) -> View:
        tx = self._tx
        trigger = self._trigger(item, DROPPED + item.source)
        duplicate = tx.find(Trigger, trigger.id) is not None
        if not duplicate:
            trigger.text = clip(trigger.text, 300)
            tx.add(trigger, lifetime=_DROPPED_SECONDS)
            receipts.note(tx, [trigger.id], Stage.DROPPED, why, route=Route.DROPPED)
            tx.write("EXPIRE", tx.keys.receipt(trigger.id), _DROPPED_SECONDS)
            self._remember(item.source)
        return view(id=trigger.id, thread_id=item.thread_id, route=Route.DROPPED, duplicate=duplicate)
