"""A trace from a host's transcript, read as live upkeep reads it."""

from collections.abc import Iterable

from shunter.shared.records.transcript import Message
from shunter.shared.rules.idle.following import Returned, follow
from shunter.shared.rules.idle.record import Upkeep
from shunter.shared.rules.idle.replay import Recorded, Trace


def trace_of(messages: Iterable[Message]) -> Trace:
    """A request is taken to share all of the last one's prompt, unless its own is shorter or its model another."""
    upkeep = Upkeep(id="")
    stretches = [news.stretch for news in follow(upkeep, list(messages)) if isinstance(news, Returned)]
    stretches += filter(None, [upkeep.stretch])
    requests = []
    for before, stretch in zip([None, *stretches], stretches, strict=False):
        shared = 0
        if before and before.model == stretch.model:
            grew = stretch.context_tokens >= before.context_tokens
            shared = before.context_tokens if grew else stretch.history.last.static_tokens
        requests.append(Recorded(stretch.history.last, shared))
    return Trace(requests)
