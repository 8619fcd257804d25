"""Cache terms: how long a provider keeps a prompt, and what it charges for it."""

import re
from dataclasses import dataclass, replace

from shunter.shared.records.cache_info import Prices
from shunter.shared.records.spend import Spend

# The share of the lifetime that is left for a timer to fire and its request to arrive.
_MARGIN = 0.05
# That takes as long whatever the lifetime, so one of a few seconds leaves this much, up to this share.
_LEAST_MARGIN_SECONDS, _LARGEST_MARGIN = 1.0, 0.2
# Providers charge more for a write that lasts longer than this.
_SHORT_TIER_SECONDS = 1800


@dataclass(frozen=True)
class CacheTerms:
    """Prices are multiples of the price of one uncached input token."""

    lifetime_seconds: float
    read: float
    write: float
    output: float
    minimum_tokens: int

    @property
    def deadline_seconds(self) -> float:
        """Says when to use the cache, from the start of the request that last used it."""
        least = min(_LEAST_MARGIN_SECONDS, _LARGEST_MARGIN * self.lifetime_seconds)
        return self.lifetime_seconds - max(_MARGIN * self.lifetime_seconds, least)

    @property
    def last_chance_seconds(self) -> float:
        """Gives the time after which a request may find the cache gone."""
        return self.lifetime_seconds - (self.lifetime_seconds - self.deadline_seconds) / 5

    def price(self, spend: Spend) -> float:
        """Prices one request, taking all of its prompt that was not read from the cache as written to it."""
        written, output = spend.prompt_tokens - spend.cached_tokens, spend.tokens - spend.prompt_tokens
        return self.read * spend.cached_tokens + self.write * written + self.output * output


@dataclass(frozen=True)
class _Tariff:
    lifetime_seconds: float
    long_write: float
    output: float
    minimum_tokens: int
    read_by_model: dict[str, float]  # the first pattern that matches wins


_TARIFFS = {
    "anthropic": _Tariff(
        lifetime_seconds=300,
        long_write=2.0,
        output=5.0,
        minimum_tokens=4096,  # the largest of any model
        read_by_model={
            r"claude-(fable|mythos)-5[.-]1\b": 0.025,
            r"claude-(opus|sonnet)-5[.-]5\b": 0.05,
            "claude-": 0.1,
        },
    ),
    # Before GPT-5.6 the lifetime depends on the organisation's retention setting, which a client cannot see.
    "openai": _Tariff(
        lifetime_seconds=1800,
        long_write=2.5,
        output=8.0,  # an assumption on the dear side, which errs against compacting
        minimum_tokens=1024,
        read_by_model={r"gpt-6\.1-sol\b": 0.05, r"gpt-(5\.([6-9]|\d\d)|[6-9])\b": 0.1},
    ),
}


def cache_terms(provider: str, model: str, lifetime_seconds: float | None = None) -> CacheTerms | None:
    """Looks up the terms, or None. `lifetime_seconds` replaces the provider's default, and picks the price tier."""
    if tariff := _TARIFFS.get(provider):
        lifetime = lifetime_seconds or tariff.lifetime_seconds
        write = tariff.long_write if lifetime > _SHORT_TIER_SECONDS else 1.25
        for pattern, read in tariff.read_by_model.items():
            if re.match(pattern, model):
                return CacheTerms(lifetime, read, write, tariff.output, tariff.minimum_tokens)
    return None


def assumed_terms(lifetime_seconds: float | None = None) -> CacheTerms:
    """Gives Anthropic's usual terms."""
    terms = cache_terms("anthropic", "claude-", lifetime_seconds)
    assert terms is not None
    return terms


def hosted_terms(provider: str, model: str, lifetime_seconds: float | None, prices: Prices | None) -> CacheTerms | None:
    """Gives the table's terms, with the host's prices if it has any. A lifetime and prices do without the table."""
    known = cache_terms(provider, model, lifetime_seconds)
    if prices is None or not prices.read:
        return known
    read, write, output = (price / prices.input for price in (prices.read, prices.write, prices.output))
    if known:
        # The host has one write price, which is the short tier's.
        long_tier = known.lifetime_seconds > _SHORT_TIER_SECONDS
        return replace(known, read=read, output=output, write=known.write if long_tier or not write else write)
    if lifetime_seconds:
        return replace(assumed_terms(lifetime_seconds), read=read, write=max(write, 1), output=output)
    return None
