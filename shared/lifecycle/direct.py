"""Direct routes: a trigger whose source says where it belongs gets its ticket and its Worker with no Router turn."""

from fnmatch import fnmatchcase

from shunter.shared.config import Options
from shunter.shared.config.sections import DirectRoute
from shunter.shared.lifecycle import attempts, sealing, threads, tickets
from shunter.shared.records.thread import Thread
from shunter.shared.records.trigger import Route, Stage, Trigger
from shunter.shared.rules.routing import BatchBuilder
from shunter.shared.store import receipts, streams
from shunter.shared.store.transition import Transition
from shunter.shared.text import one_line


def route_for(options: Options, trigger: Trigger) -> DirectRoute | None:
    """The first that matches, with its project filled in."""
    asked_for = [DirectRoute(project=trigger.project)] if trigger.direct else []
    for route in [*options.routes, *asked_for]:
        project = trigger.project or route.project or options.default_project
        if project in options.projects and _matches(route, trigger):
            return route.model_copy(update={"project": project})
    return None


def _matches(route: DirectRoute, trigger: Trigger) -> bool:
    # A route's project is where it sends work, and for a trigger that names a project it must be that one.
    if route.source is None and route.thread is None:
        return route.project in (None, trigger.project)
    return (
        route.source in (None, trigger.source)
        and fnmatchcase(trigger.thread_id, route.thread or "*")
        and (None in (route.project, trigger.project) or route.project == trigger.project)
    )


def dispatch(tx: Transition, thread: Thread) -> bool:
    """For a thread that has no Worker. False if its triggers are the Router's."""
    waiting = streams.waiting_triggers(tx.store, thread)
    mail = [*thread.returned, *waiting.values()]
    first = tx.store.get(Trigger, mail[0].triggers[0])
    if first.direct and first.project not in tx.options.projects:
        why = f"the `worker` process knows no project {first.project!r}; restart it (`shunter restart`) after an edit"
        threads.refuse_waiting(tx, thread, why, first_only=True)
        return True
    route = route_for(tx.options, first)
    if route is None or route.project is None:
        return False
    taken = BatchBuilder().take(mail)
    triggers = sealing.consume_triggers(thread, waiting, taken)
    streams.clear_pending(tx, thread.router, mail[:taken])
    title = one_line(first.title or first.text, 80)
    ticket = tickets.open_ticket(
        tx,
        thread,
        first,
        by=tickets.SHUNTER,
        title=title,
        objective=f"Carry out the request from {first.source}, which is quoted below.",
        acceptance=["What the request asks for is done, or its question is answered."],
        directory=tx.options.projects[route.project].directory,
        dedupe_key=mail[0].id,
        triggers=triggers,
        direct=True,
    )
    to_worker: receipts.Links = {"route": Route.WORKER, "ticket_id": ticket.id}
    receipts.note(tx, triggers, Stage.ROUTED, f"by a direct route, to the project {route.project}", **to_worker)
    receipts.note(tx, triggers, Stage.TICKET, f"{ticket.id}: {title}", ticket_id=ticket.id)
    task = "Do what the request asks."
    attempts.dispatch(tx, ticket, task=task, title=title, agent=route.agent, model=route.model, by=tickets.SHUNTER)
    return True
