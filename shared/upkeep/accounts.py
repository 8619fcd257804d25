"""What upkeep has spent and saved, by model, and whether its keep-alives work."""

from collections import defaultdict

from shunter.shared.lifecycle import spending
from shunter.shared.records.session import Session
from shunter.shared.records.spend import Spend
from shunter.shared.records.transcript import Compaction
from shunter.shared.rules.idle import gains
from shunter.shared.rules.idle.following import Billed
from shunter.shared.rules.idle.plan import keep_alive_price
from shunter.shared.rules.idle.record import Agenda, LivePeriod, Upkeep
from shunter.shared.store.reader import Store
from shunter.shared.store.transition import Transition
from shunter.shared.upkeep import decisions
from shunter.shared.upkeep.decisions import LogEvent

KEEP_ALIVES, COMPACTIONS, SAVED = "keep-alives", "compactions", "saved"
# One miss can be a changed tool list or an evicted entry.
MISSES_IN_A_ROW = 3
_MISSES_REMEMBERED_SECONDS = 24 * 3600


def keep_alive_sent(tx: Transition, upkeep: Upkeep, period: LivePeriod, agenda: Agenda) -> None:
    tokens = keep_alive_price(period.context_tokens, agenda.terms)
    dollars = tokens * agenda.token_dollars
    _add(tx, period.model, KEEP_ALIVES, tokens, dollars)
    if upkeep.owner_id:
        read = period.context_tokens
        estimate = Spend(dollars=dollars, tokens=read, prompt_tokens=read, cached_tokens=read)
        spending.charge(tx, tx.get(Session, upkeep.owner_id), estimate)


def compaction_done(tx: Transition, period: LivePeriod, compaction: Compaction) -> None:
    """It is in the host's totals, so the session has been charged already."""
    if (agenda := period.agenda) and (spend := compaction.spend):
        _add(tx, period.model, COMPACTIONS, agenda.terms.price(spend), spend.dollars if agenda.token_dollars else 0)
        _judge_keep_alives(tx, period, agenda, compaction.at, spend)


def came_back(tx: Transition, upkeep: Upkeep, billed: Billed) -> None:
    period, agenda = billed.period, billed.period.agenda
    if agenda is None or not (period.keep_alives or period.compacted):
        return
    tokens = gains.saved(period, agenda.terms, billed.at, billed.spend, billed.said_tokens)
    _add(tx, period.model, SAVED, tokens, tokens * agenda.token_dollars)
    if not period.over:
        _judge_keep_alives(tx, period, agenda, billed.at, billed.spend)
    decisions.note(
        tx,
        LogEvent.RETURNED,
        upkeep.id,
        afterMs=round((billed.at - period.started_at) * 1000),
        promptTokens=billed.spend.prompt_tokens,
        cachedTokens=billed.spend.cached_tokens,
    )


def keep_alives_miss(store: Store, model: str) -> bool:
    return int(store.redis.get(store.keys.cache_misses(model)) or 0) >= MISSES_IN_A_ROW


def read(store: Store) -> dict[str, dict[tuple[str, str], float]]:
    """By model, then by account and unit: `count`, `tokens` at the uncached input price, or `dollars`."""
    found: defaultdict[str, dict[tuple[str, str], float]] = defaultdict(dict)
    for field, amount in store.redis.hgetall(store.keys.savings).items():
        account, unit, model = field.split(" ", 2)
        found[model][account, unit] = float(amount)
    return found


def _judge_keep_alives(tx: Transition, period: LivePeriod, agenda: Agenda, at: float, spend: Spend) -> None:
    hit, key = gains.keep_alives_hit(period, agenda.terms, at, spend), tx.keys.cache_misses(period.model)
    if hit:
        tx.write("DEL", key)
    elif hit is False:
        tx.write("INCR", key)
        tx.write("EXPIRE", key, _MISSES_REMEMBERED_SECONDS)


def _add(tx: Transition, model: str, account: str, tokens: float, dollars: float) -> None:
    for unit, amount in (("count", 1), ("tokens", tokens), ("dollars", dollars)):
        tx.write("HINCRBYFLOAT", tx.keys.savings, f"{account} {unit} {model}", amount)
