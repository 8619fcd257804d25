"""The [sources.NAME] tables. One with a `kind` is a channel; docs/channels.md describes each."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    SerializeAsAny,
    ValidationError,
    model_validator,
)

from shunter.shared.config.machine import HttpUrl
from shunter.shared.config.sections import Name, Seconds, Section, VariableName
from shunter.shared.validation import explain

Repository = Annotated[str, Field(pattern=r"^[\w.-]+/[\w.-]+$")]
Pause = Annotated[float, Field(ge=0, le=300)]


class Source(Section):
    approvers: list[str] = Field(default_factory=list)


class ChannelSource(Source):
    allow: list[str] | None = None
    batch_seconds: Pause = 0
    trust_workers: bool = False
    worktree_include: bool = False

    @property
    def projects(self) -> list[str]:
        raise NotImplementedError

    @property
    def posts_replies(self) -> bool:
        return True

    @property
    def secret_names(self) -> list[str]:
        return [value for name, value in self if name.endswith("_env") and value]

    def allows(self, author: str | None, *, by_default: bool) -> bool:
        return by_default if self.allow is None else (author or "").casefold() in map(str.casefold, self.allow)


class GitHubSource(ChannelSource):
    kind: Literal["github"]
    repos: dict[Repository, Name] = Field(min_length=1)
    mode: Literal["webhook", "poll"] = "webhook"
    poll_seconds: Seconds = 30
    secret_env: VariableName | None = None
    token_env: VariableName | None = None
    app_id: int | str | None = None
    private_key_env: VariableName | None = None
    api_url: HttpUrl = "https://api.github.com"
    mention: Annotated[str, Field(pattern=r"^\S+$")] = "@shunter"
    label: str | None = None
    batch_seconds: Pause = 3
    pull_requests: bool = False
    allow_forks: bool = False
    check_rounds: NonNegativeInt = 3

    @property
    def projects(self) -> list[str]:
        return list(self.repos.values())

    @model_validator(mode="after")
    def _has_credentials(self) -> Self:
        if self.mode == "webhook" and not self.secret_env:
            raise ValueError('secret_env is required, unless mode = "poll"')
        if bool(self.token_env) == bool(self.app_id) or bool(self.app_id) != bool(self.private_key_env):
            raise ValueError("give either token_env, or app_id and private_key_env")
        return self


class SlackSource(ChannelSource):
    kind: Literal["slack"]
    mode: Literal["events", "socket"] = "events"
    token_env: VariableName
    secret_env: VariableName | None = None
    app_token_env: VariableName | None = None
    api_url: HttpUrl = "https://slack.com/api"
    channels: dict[Annotated[str, Field(pattern=r"^[CGD][A-Z0-9]+$")], Name] = Field(default_factory=dict)
    direct_project: Name | None = None

    @property
    def projects(self) -> list[str]:
        return [*self.channels.values(), *filter(None, [self.direct_project])]

    @model_validator(mode="after")
    def _has_credentials(self) -> Self:
        needed = "secret_env" if self.mode == "events" else "app_token_env"
        if not getattr(self, needed):
            raise ValueError(f'{needed} is required with mode = "{self.mode}"')
        return self


class WebhookSource(ChannelSource):
    kind: Literal["webhook"]
    secret_env: VariableName
    project: Name
    reply_url: HttpUrl | None = None

    @property
    def projects(self) -> list[str]:
        return [self.project]

    @property
    def posts_replies(self) -> bool:
        return self.reply_url is not None


def _zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{name!r} is no time zone; write one such as Europe/Paris") from None


def _schedule(expression: str) -> str:
    from cronsim import CronSim, CronSimError

    try:
        next(CronSim(expression, datetime.now(UTC)))
    except (CronSimError, StopIteration) as error:
        raise ValueError(f'{error or "it never comes"}; write five fields, such as "0 9 * * MON-FRI"') from None
    return expression


class CronSource(ChannelSource):
    kind: Literal["cron"]
    schedule: Annotated[str, AfterValidator(_schedule)]
    timezone: Annotated[str, AfterValidator(_zone)] = "UTC"
    text: Annotated[str, Field(pattern=r"\S", max_length=100_000)]
    project: Name
    trust_workers: bool = True  # its only words are the operator's

    @property
    def projects(self) -> list[str]:
        return [self.project]

    @property
    def posts_replies(self) -> bool:
        return False


_KINDS: dict[str, type[ChannelSource]] = {
    "github": GitHubSource,
    "slack": SlackSource,
    "webhook": WebhookSource,
    "cron": CronSource,
}


def _of_its_kind(table: object) -> object:
    if not isinstance(table, dict) or table.keys() <= Source.model_fields.keys():
        return table
    if (model := _KINDS.get(str(table.get("kind")))) is None:
        raise ValueError(f"a source with more than approvers needs a kind: one of {', '.join(_KINDS)}")
    try:
        return model.model_validate(table)
    except ValidationError as error:
        raise ValueError(explain(model, error)) from None


AnySource = Annotated[SerializeAsAny[Source], BeforeValidator(_of_its_kind)]


def channels_in(sources: Mapping[str, Source]) -> dict[str, ChannelSource]:
    return {name: source for name, source in sources.items() if isinstance(source, ChannelSource)}


def secret_names(sources: Mapping[str, Source]) -> list[str]:
    return [name for source in channels_in(sources).values() for name in source.secret_names]
