"""What other tickets can hold an attempt up, and the order in which attempts wait."""

from collections.abc import Iterable

from shunter.shared.records.attempt import Attempt, Slots
from shunter.shared.records.ticket import Priority, Status, Ticket
from shunter.shared.rules.directories import is_within


def unfinished_dependency(after: Iterable[Ticket]) -> str | None:
    return next((f"it comes after {t.id}, which is {t.status}" for t in after if t.status is not Status.DONE), None)


def directory_in_use(attempt: Attempt, slots: Slots) -> str | None:
    for holder, directory in slots.directories.items() if attempt.in_place else ():
        overlaps = is_within(attempt.directory, [directory]) or is_within(directory, [attempt.directory])
        if overlaps and holder != attempt.id:
            return f"the Worker of {holder.partition('.')[0]} is editing {directory}"
    return None


def in_turn(queued: Iterable[Attempt], slots: Slots) -> list[Attempt]:
    """By priority, then age. Serving a source or thread resets the age of its others, so none hogs the queue."""

    def rank(attempt: Attempt) -> tuple[float, ...]:
        return (
            list(Priority).index(attempt.priority),
            max(attempt.queued_at, slots.source_served.get(attempt.source, 0)),
            max(attempt.queued_at, slots.thread_served.get(attempt.thread_id, 0)),
            attempt.queued_at,
        )

    return sorted(queued, key=rank)
