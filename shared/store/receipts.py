"""Everything that happens to a trigger, appended in the commit that makes it happen."""

from collections.abc import Iterable
from typing import TypedDict, Unpack

from shunter.shared.records.trigger import Route, Stage, Step
from shunter.shared.store.reader import Store
from shunter.shared.store.transition import Transition


class Links(TypedDict, total=False):
    route: Route
    session_id: str
    ticket_id: str | None
    reply_id: str


def note(tx: Transition, triggers: Iterable[str], stage: Stage, detail: str, **links: Unpack[Links]) -> None:
    step = Step(at=tx.now, stage=stage, detail=detail, **links).model_dump_json(exclude_none=True)
    for trigger_id in triggers:
        tx.write("RPUSH", tx.keys.receipt(trigger_id), step)


def steps(store: Store, trigger_id: str) -> list[Step]:
    return [Step.model_validate_json(step) for step in store.redis.lrange(store.keys.receipt(trigger_id), 0, -1)]
