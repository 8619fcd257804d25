"""Following a session's stretches through its transcript."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from shunter.shared import ids
from shunter.shared.records.session import Cursor
from shunter.shared.records.spend import Spend
from shunter.shared.records.transcript import Compaction, Idle, Message, ModelStep, Prompt
from shunter.shared.rules.idle.history import Phase, Request, advanced
from shunter.shared.rules.idle.record import LiveStretch, Upkeep
from shunter.shared.rules.runs import settled_part

_CHARACTERS_A_TOKEN = 4
# The host does not say how much of a prompt is tools and system text. OpenCode's own are about the smaller figure.
_LEAST_STATIC_TOKENS, _MOST_STATIC_TOKENS = 5_000, 25_000
_USUAL_REPLY_TOKENS = 245  # at which the forecast leans neither way


@dataclass(frozen=True)
class Returned:
    stretch: LiveStretch
    at: float


@dataclass(frozen=True)
class Billed:
    """The usage of the request that ended a stretch."""

    stretch: LiveStretch
    at: float
    spend: Spend
    said_tokens: int


@dataclass(frozen=True)
class Compacted:
    stretch: LiveStretch | None
    compaction: Compaction
    by_upkeep: bool


@dataclass(frozen=True)
class SettledForNothing:
    """A run ended that had no prompt and no request: a compaction's, say."""


News = Returned | Billed | Compacted | SettledForNothing


def follow(upkeep: Upkeep, messages: Sequence[Message], speed: float = 1) -> list[News]:
    """Brings the record up to date with the messages after its cursor. An unfinished one will be shown again."""
    news = [item for message in messages for item in _take(upkeep, message, speed)]
    if settled := settled_part(messages, active=False):
        upkeep.cursor = Cursor(message_id=settled[-1].id, at=settled[-1].at)
    return news


def _take(upkeep: Upkeep, message: Message, speed: float) -> Iterator[News]:
    stretch = upkeep.stretch
    match message:
        case ModelStep():
            upkeep.run_is_open = True
            yield from _step(upkeep, message, speed)
        case Prompt():
            upkeep.run_is_open = True
            upkeep.said_tokens += len(message.text) // _CHARACTERS_A_TOKEN
            _stir(stretch)
        case Compaction():
            yield from _compaction(upkeep, message)
        case Idle() if upkeep.run_is_open:
            upkeep.run_is_open = False
            if stretch:
                last = stretch.history.last._replace(phase=Phase.IDLE, response_seconds=message.at - stretch.started_at)
                stretch.history = replace(stretch.history, last=last)
                stretch.quiet, stretch.via, stretch.planned = Phase.IDLE, message.ending, False
        case Idle():
            yield SettledForNothing()
        case _ if stretch and stretch.quiet:
            stretch.over = True  # such as another model or agent, for which nothing is cached


def _stir(stretch: LiveStretch | None) -> None:
    if stretch:
        stretch.quiet, stretch.planned = None, False


def _step(upkeep: Upkeep, step: ModelStep, speed: float) -> Iterator[News]:
    stretch, spend = upkeep.stretch, step.spend if step.spend and step.spend.prompt_tokens else None
    served = bool(spend or (step.streamed_at and not step.failed))
    if not served and (stretch or not step.finished):
        _stir(stretch)  # a request that the provider refused leaves the cache's clock as it was
        return
    if stretch is None or stretch.step_id != step.id:
        if stretch:
            yield Returned(stretch, step.at)
        upkeep.unbilled = stretch
        stretch = upkeep.stretch = _begin(upkeep, step, spend, speed)
    elif spend:
        stretch.history = advanced(
            stretch.earlier, _request(upkeep, step, spend), compacted_by_upkeep=stretch.follows_compaction, speed=speed
        )
    if spend:
        if upkeep.unbilled:
            yield Billed(upkeep.unbilled, step.at, spend, upkeep.said_tokens)
        upkeep.unbilled, upkeep.measured_tokens, upkeep.said_tokens = None, spend.tokens, 0
    if step.finished or not step.calls:
        _stir(stretch)
    else:
        stretch.quiet, stretch.via = Phase.WAITING, "wait"


def _begin(upkeep: Upkeep, step: ModelStep, spend: Spend | None, speed: float) -> LiveStretch:
    before = upkeep.stretch
    earlier, compacted = (before.history, before.compacted) if before else (None, False)
    history = advanced(earlier, _request(upkeep, step, spend), compacted_by_upkeep=compacted, speed=speed)
    return LiveStretch(
        step_id=step.id, model=step.model, earlier=earlier, history=history, follows_compaction=compacted
    )


def _request(upkeep: Upkeep, step: ModelStep, spend: Spend | None) -> Request:
    # The host gives no usage until a step's tools have ended.
    estimate = max(upkeep.measured_tokens, _LEAST_STATIC_TOKENS) + upkeep.said_tokens
    context = spend.prompt_tokens if spend else estimate
    # The least that any measured request has held beside its prompts.
    static = upkeep.stretch.history.last.static_tokens if upkeep.stretch else _MOST_STATIC_TOKENS
    return Request(
        started_at=step.at,
        context_tokens=context,
        static_tokens=min(static, max(context - upkeep.said_tokens, 0)) if spend else static,
        reply_tokens=spend.tokens - spend.prompt_tokens if spend else _USUAL_REPLY_TOKENS,
        response_seconds=(step.streamed_at or step.at) - step.at,
        phase=Phase.WAITING if step.calls else Phase.IDLE,
    )


def _compaction(upkeep: Upkeep, compaction: Compaction) -> Iterator[News]:
    stretch, by_upkeep = upkeep.stretch, ids.is_our_message(compaction.id)
    if stretch:
        stretch.over, stretch.compaction_id = True, None
    if not compaction.finished:
        return
    if not compaction.failed:
        upkeep.measured_tokens = upkeep.said_tokens = 0
        if stretch:
            stretch.compacted |= by_upkeep
    yield Compacted(stretch, compaction, by_upkeep)
