"""What a session's requests so far say about it, in a record of constant size."""

from dataclasses import dataclass
from enum import StrEnum
from math import log, log1p
from typing import NamedTuple

from shunter.shared.idle.spans import QUIET_SECONDS, USUAL_RETURN_SECONDS


class Activity(StrEnum):
    IDLE = "idle"
    WAITING = "waiting"  # in mid-run: on a tool, a subagent or an approval


class ModelRequest(NamedTuple):
    """One model request, as it is known once its response has ended."""

    started_at: float
    context_tokens: int
    static_tokens: int  # tools and system prompt, which a compaction leaves as they are
    reply_tokens: int
    response_seconds: float
    phase: Activity  # what the session is in after it


class Returns(NamedTuple):
    """The quiet periods that the session came back from."""

    times: int = 0
    lateness: float = 0.0  # the sum of each one's log ratio to the usual return

    def after(self, seconds: float) -> "Returns":
        return Returns(self.times + 1, self.lateness + log(seconds / USUAL_RETURN_SECONDS))


class Signals(NamedTuple):
    """The forecast's inputs, each near 0 in a usual session."""

    idle: float
    waiting: float
    size: float
    returns: float
    lateness: float
    waiting_replies: float
    curt: float
    recent_quiet: float
    fresh_starts: float


@dataclass(frozen=True, slots=True)
class History:
    last: ModelRequest
    recent_log_reply: float = 5.5
    recent_quiet_share: float = 0.0
    idle_returns: Returns = Returns()  # noqa: RUF009
    waiting_returns: Returns = Returns()  # noqa: RUF009
    fresh_starts: int = 0  # returns that dropped much of the context, and so had little use for the cache

    def signals(self) -> Signals:
        idle = self.last.phase is Activity.IDLE
        alike = self.idle_returns if idle else self.waiting_returns
        return Signals(
            idle=float(idle),
            waiting=float(not idle),
            # Bounded, because the fit says nothing about sizes that it has not seen.
            size=log(min(max(self.last.context_tokens, 20_000), 1_000_000) / 120_000),
            returns=log1p(min(alike.times, 30)) - 1,
            lateness=alike.lateness / (alike.times + 1),
            waiting_replies=0.0 if idle else self.recent_log_reply - 5.5,
            curt=float(not idle and self.last.reply_tokens < 90),
            recent_quiet=5 * self.recent_quiet_share - 0.5,
            fresh_starts=5 * self.fresh_starts / (1 + self.idle_returns.times + self.waiting_returns.times),
        )


def advanced(
    history: History | None, request: ModelRequest, *, compacted_by_upkeep: bool = False, speed: float = 1
) -> History:
    """The history with one more request in it. Upkeep's own compaction says nothing about the session's habits."""
    past = history or History(request)
    gap = (request.started_at - past.last.started_at) * speed
    quiet = gap > QUIET_SECONDS
    was_idle = past.last.phase is Activity.IDLE
    shrank = request.context_tokens < 0.8 * past.last.context_tokens and not compacted_by_upkeep
    return History(
        last=request,
        recent_log_reply=0.7 * past.recent_log_reply + 0.3 * log1p(request.reply_tokens),
        recent_quiet_share=0.9 * past.recent_quiet_share + 0.1 * quiet,
        idle_returns=past.idle_returns.after(gap) if quiet and was_idle else past.idle_returns,
        waiting_returns=past.waiting_returns.after(gap) if quiet and not was_idle else past.waiting_returns,
        fresh_starts=past.fresh_starts + (quiet and shrank),
    )
