"""The [idle] table. docs/idle.md describes each option."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from shunter.shared.config.section import Section

_USUAL_IDLE_SECONDS, _USUAL_LIFETIME_SECONDS = 290, 300


def _log_file(given: object) -> object:
    if given is None or given is False or (isinstance(given, str) and Path(given).is_absolute() and "\0" not in given):
        return given
    raise ValueError(f"{given!r} must be an absolute path, or false for no file")


WholeSeconds = Annotated[int, Field(gt=0, le=86_400)]


class IdleOptions(Section):
    policy: Literal["cost", "fixed", "off"] = "cost"
    sessions: Literal["shunter", "all"] = "shunter"
    idle_seconds: WholeSeconds = _USUAL_IDLE_SECONDS
    cache_ttl_seconds: WholeSeconds | None = None
    include_subagents: bool = False
    keep_alives: bool | None = None  # unset, they are sent unless the login is a subscription
    warming_prompt: Annotated[str, Field(pattern=r"\S", max_length=2_000)] | None = None
    log_file: Annotated[str | Literal[False] | None, BeforeValidator(_log_file)] = None

    @model_validator(mode="after")
    def _acts_within_the_lifetime(self) -> Self:
        lifetime = self.cache_ttl_seconds or _USUAL_LIFETIME_SECONDS
        if "idle_seconds" in self.model_fields_set and self.idle_seconds >= lifetime:
            raise ValueError(
                f"idle_seconds ({self.idle_seconds}) must be below cache_ttl_seconds ({lifetime}); "
                "3300 and 3600 suit the one-hour cache"
            )
        return self
