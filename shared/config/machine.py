"""This machine's settings, from the environment."""

import hashlib
import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import platformdirs
from pydantic import AfterValidator, AliasChoices, BaseModel, ConfigDict, Field
from redis import ConnectionPool, RedisError

from shunter.shared.config.sentinel import SENTINEL_SCHEMES, sentinel_url

_LONGEST_SOCKET_PATH = 100  # sun_path holds 104 bytes on macOS and 108 on Linux


def _local_path(path: Path) -> Path:
    try:
        return path.expanduser().absolute()
    except RuntimeError:
        raise ValueError(f"{path.parts[0]!r} is no user's home; write the whole path") from None


# Neither complaint repeats the URL, nor what a parser said of it: it may hold a password.
def _http_url(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url.strip().rstrip("/")
    raise ValueError("write it as http://HOST:PORT or https://HOST")


def _redis_url(url: str) -> str:
    try:
        if url.strip().startswith(SENTINEL_SCHEMES):
            sentinel_url(url.strip())
        else:
            ConnectionPool.from_url(url.strip()).make_connection()  # checks the URL's options, and does not connect
    except (ValueError, TypeError, RedisError):
        raise ValueError(
            "write it as redis://[:PASSWORD@]HOST:PORT[/DB], rediss://..., unix:///PATH "
            "or redis+sentinel://[:PASSWORD@]HOST:PORT,HOST:PORT/SERVICE[/DB]"
        ) from None
    return url.strip()


def _token(token: str) -> str:
    if not re.fullmatch(r"[!-~]+", token.strip()):
        raise ValueError("must be printable ASCII with no spaces, to fit in a header")
    return token.strip()


LocalPath = Annotated[Path, AfterValidator(_local_path)]
HttpUrl = Annotated[str, AfterValidator(_http_url)]
RedisUrl = Annotated[str, AfterValidator(_redis_url)]
Token = Annotated[str, AfterValidator(_token)]


class Machine(BaseModel):
    model_config = ConfigDict(frozen=True)

    home: LocalPath = Field(default_factory=lambda: platformdirs.user_state_path("shunter"), alias="SHUNTER_HOME")
    named_config_file: LocalPath | None = Field(default=None, alias="SHUNTER_CONFIG")
    token: Token | None = Field(default=None, alias="SHUNTER_TOKEN", repr=False)
    named_url: HttpUrl | None = Field(default=None, alias="SHUNTER_URL")
    bind: str = Field(default="127.0.0.1", alias="SHUNTER_BIND")
    port: int = Field(default=7420, ge=1, le=65535, alias="PORT")
    named_redis_url: RedisUrl | None = Field(
        default=None, validation_alias=AliasChoices("SHUNTER_REDIS_URL", "REDIS_URL"), repr=False
    )
    opencode_url: HttpUrl | None = Field(default=None, alias="OPENCODE_URL")
    opencode_password: str = Field(default="", alias="OPENCODE_PASSWORD", repr=False)

    @property
    def config_file(self) -> Path:
        return self.named_config_file or platformdirs.user_config_path("shunter") / "shunter.toml"

    @property
    def url(self) -> str:
        return self.named_url or f"http://127.0.0.1:{self.port}"

    @property
    def redis_url(self) -> str:
        return self.named_redis_url or self.redis_socket.as_uri().replace("file", "unix", 1)

    @property
    def redis_socket(self) -> Path:
        """Says where the Redis that `up` starts listens."""
        socket = self.home / "redis" / "redis.sock"
        if len(bytes(socket)) <= _LONGEST_SOCKET_PATH:
            return socket
        digest = hashlib.sha256(bytes(self.home)).hexdigest()[:12]
        return Path(tempfile.gettempdir()) / f"shunter-{os.getuid()}-{digest}" / "redis.sock"

    @property
    def token_file(self) -> Path:
        return self.home / "token"
