"""A trace from a host's transcript, read as live upkeep reads it."""

from collections.abc import Iterable

from shunter.shared.records.transcript import Message
from shunter.shared.rules.idle.following import Returned, follow
from shunter.shared.rules.idle.record import Upkeep
from shunter.shared.rules.idle.replay import Recorded, Trace


def trace_of(messages: Iterable[Message]) -> Trace:
    """A request is taken to share all of the last one's prompt, unless its own is shorter or its model another."""
    upkeep = Upkeep(id="")
    periods = [news.period for news in follow(upkeep, list(messages)) if isinstance(news, Returned)]
    periods += filter(None, [upkeep.period])
    requests = []
    for before, period in zip([None, *periods], periods, strict=False):
        shared = 0
        if before and before.model == period.model:
            grew = period.context_tokens >= before.context_tokens
            shared = before.context_tokens if grew else period.history.last.static_tokens
        requests.append(Recorded(period.history.last, shared))
    return Trace(requests)
