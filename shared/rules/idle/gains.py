"""What a period's upkeep saved, judged from the usage of the request that ended it, in uncached input tokens."""

from shunter.shared.records.spend import Spend
from shunter.shared.rules.idle.record import LivePeriod
from shunter.shared.rules.idle.terms import CacheTerms

# Of the conversation. Tools and system text prove nothing, since other sessions keep them warm.
_SHARE_READ_IN_A_HIT = 0.5


def saved(period: LivePeriod, terms: CacheTerms, at: float, spend: Spend, said_tokens: int) -> float:
    """Below 0 when a compaction made the return dearer."""
    would_have_lapsed = _would_have_lapsed(period, terms, at)
    if period.compacted:
        unaided = (terms.write if would_have_lapsed else terms.read) * period.context_tokens
        written = max(spend.prompt_tokens - spend.cached_tokens - said_tokens, 0)
        return unaided - terms.read * spend.cached_tokens - terms.write * written
    if would_have_lapsed and _kept_warm(period, terms, at):
        return (terms.write - terms.read) * min(spend.cached_tokens, period.context_tokens)
    return 0


def keep_alives_hit(period: LivePeriod, terms: CacheTerms, at: float, spend: Spend) -> bool | None:
    """None when this request says nothing about them."""
    if not (_would_have_lapsed(period, terms, at) and _kept_warm(period, terms, at)):
        return None
    static = min(period.history.last.static_tokens, period.context_tokens)
    if spend.prompt_tokens < period.context_tokens:
        return None  # it has another, shorter conversation
    return spend.cached_tokens >= static + _SHARE_READ_IN_A_HIT * (period.context_tokens - static)


def _would_have_lapsed(period: LivePeriod, terms: CacheTerms, at: float) -> bool:
    return at - period.warm_unaided_at >= terms.lifetime_seconds


def _kept_warm(period: LivePeriod, terms: CacheTerms, at: float) -> bool:
    return at - period.kept_alive_at < terms.lifetime_seconds
