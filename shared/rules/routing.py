"""Decides who gets a thread's next triggers, and how much goes in one batch."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from shunter.shared.records.attempt import WorkerState
from shunter.shared.records.mail import Mail
from shunter.shared.records.session import Session
from shunter.shared.records.thread import Thread

BATCH_CHARACTERS = 100_000
BATCH_MAIL = 100


@dataclass(frozen=True)
class Addressee:
    why: str
    worker: Session | None = None  # else the Router
    held: bool = False  # nobody yet; whatever holds the thread routes it again


def addressee(thread: Thread, workers: Sequence[Session]) -> Addressee:
    if thread.deciding:
        return Addressee("the Router is deciding on an earlier message", held=True)
    if any(worker.retired for worker in workers):
        return Addressee("a stopped Worker may still hand back earlier messages", held=True)
    if waking := [worker for worker in workers if worker.work.waking]:
        return Addressee("the thread has a Worker", waking[0])
    if thread.taken:
        return Addressee(thread.taken)
    if not workers:
        return Addressee("the thread has no Worker")
    unfinished = [worker for worker in workers if not worker.work.state.ended]
    running = [worker for worker in unfinished if worker.work.state is WorkerState.RUNNING]
    if len(running) > 1:
        return Addressee("the thread has several running Workers")
    return Addressee("the thread has a Worker", max(reversed(running or unfinished or workers), key=_changed_at))


def _changed_at(worker: Session) -> float:
    """Orders Workers by their last change. A parent finishes after its children, and has their work merged."""
    return worker.work.changed_at


class BatchBuilder:
    """Fills one batch up to its limits. Its first mail always fits, however large."""

    def __init__(self) -> None:
        self.mail: list[Mail] = []
        self.full = False
        self._characters = 0

    def take(self, waiting: Iterable[Mail]) -> int:
        """Takes mail in order until some does not fit, and says how much it took."""
        before = len(self.mail)
        for mail in waiting:
            too_large = bool(self.mail) and self._characters + mail.size > BATCH_CHARACTERS
            self.full = self.full or too_large or len(self.mail) == BATCH_MAIL
            if self.full:
                break
            self.mail.append(mail)
            self._characters += mail.size
        return len(self.mail) - before
