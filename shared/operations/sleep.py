"""Letting a Router wait, without ever keeping mail from it."""

from collections.abc import Callable
from dataclasses import dataclass

from pydantic import Field

from shunter.shared.errors import ForbiddenError
from shunter.shared.operations.caller import Caller
from shunter.shared.operations.wire import Request, View, view
from shunter.shared.records.mail import PASSIVE_KINDS
from shunter.shared.records.session import Session
from shunter.shared.runtime import Runtime
from shunter.shared.store import streams
from shunter.shared.store.transition import Transition, transact


@dataclass(frozen=True)
class Later:
    """An answer that is not ready. Whoever waits for it asks `answer` now and then, and holds no thread between."""

    answer: Callable[[], View | None]


class Sleep(Request):
    seconds: int = Field(30, ge=1, le=600)


def sleep(runtime: Runtime, caller: Caller, request: Sleep) -> Later:
    if (router := caller.session) is None:
        raise ForbiddenError("only a Router sleeps")
    store, began = runtime.store, runtime.store.now()

    def wake(tx: Transition) -> bool:
        run = tx.get(Session, router.id).run
        told_before, run.told_to_wake = run.told_to_wake, True
        return told_before

    def answer() -> View | None:
        slept = store.now() - began
        mail = streams.waiting_mail(store, router.mailbox).values()
        steered_in = bool(runtime.host.session(router.id).inbox())
        if (
            steered_in
            or any(item.kind not in PASSIVE_KINDS for item in mail)
            or store.redis.exists(store.keys.waiting_threads(router.router))
        ):
            if transact(store, wake) and not steered_in:
                runtime.host.session(router.id).interrupt()
            return view(slept=round(slept), note="Mail is waiting for you. End your turn now to get it.")
        return view(slept=request.seconds) if slept >= request.seconds else None

    return Later(answer)
