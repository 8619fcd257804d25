import pytest

from shunter.shared.idle.terms import CacheTerms, cache_terms


@pytest.mark.parametrize(
    ("provider", "model", "lifetime", "terms"),
    [
        ("anthropic", "claude-opus-4-5-20251101", None, CacheTerms(300, 0.1, 1.25, 5, 4096)),
        ("anthropic", "claude-opus-4-5", 3600, CacheTerms(3600, 0.1, 2, 5, 4096)),
        ("anthropic", "claude-sonnet-5-5", None, CacheTerms(300, 0.05, 1.25, 5, 4096)),
        ("anthropic", "claude-fable-5-1", None, CacheTerms(300, 0.025, 1.25, 5, 4096)),
        ("openai", "gpt-5.6", None, CacheTerms(1800, 0.1, 1.25, 8, 1024)),
        ("openai", "gpt-6.1-sol", None, CacheTerms(1800, 0.05, 1.25, 8, 1024)),
        ("openai", "gpt-5.5", None, None),
        ("openai", "gpt-4o", 300, None),
        ("ollama", "claude-opus-4-5", None, None),
    ],
)
def test_terms_are_known_by_provider_and_model_or_not_at_all(
    provider: str, model: str, lifetime: int | None, terms: CacheTerms | None
) -> None:
    assert cache_terms(provider, model, lifetime) == terms
