"""What a plan turned out to cost, beyond a cache that never expires, in uncached input tokens."""

from dataclasses import dataclass

from shunter.shared.rules.idle.history import History
from shunter.shared.rules.idle.plan import SUMMARY_TOKENS, Plan, rebuilding_price
from shunter.shared.rules.idle.terms import CacheTerms


@dataclass(frozen=True)
class IdlePeriod:
    """The time from one request's start to the next. A policy may see `history` and nothing else."""

    history: History
    seconds: float  # infinite when nobody came back
    reused_tokens: int  # the prefix that the next request had in common with this one


def bill(period: IdlePeriod, plan: Plan, terms: CacheTerms) -> float:
    last = period.history.last
    compacted = plan.compact_at is not None and plan.compact_at < period.seconds
    sent = [at for at in (*plan.keep_alives, plan.compact_at) if at is not None and at < period.seconds]

    total = last_used_at = 0.0
    for at in sent:
        warm = at - last_used_at < terms.lifetime_seconds
        total += last.context_tokens * (terms.read if warm else terms.write)
        last_used_at = at

    wanted_tokens = period.reused_tokens
    if compacted:
        wanted_tokens = min(period.reused_tokens, last.static_tokens, last.context_tokens)
        total += terms.output * SUMMARY_TOKENS
        if conversation_tokens := period.reused_tokens - wanted_tokens:
            total += rebuilding_price(conversation_tokens, terms)
    if period.seconds - last_used_at >= terms.lifetime_seconds:
        total += (terms.write - terms.read) * wanted_tokens
    return total
