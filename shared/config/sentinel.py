"""Parses redis+sentinel:// URLs, which redis-py does not."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from redis.connection import parse_url

SENTINEL_SCHEMES = ("redis+sentinel://", "rediss+sentinel://")
_USUAL_PORT = 26379


@dataclass(frozen=True)
class SentinelUrl:
    sentinels: list[tuple[str, int]]
    service: str
    of_sentinels: dict[str, Any]  # connection options
    of_primary: dict[str, Any]


def sentinel_url(url: str) -> SentinelUrl:
    """Parses the URL. Its credentials are the primary's; the sentinels' own password is `?sentinel_password=`."""
    scheme, _, rest = url.partition("://")
    authority, _, rest = rest.partition("/")
    credentials, _, addresses = authority.rpartition("@")
    path, _, query = rest.partition("?")
    service, _, database = path.partition("/")
    sentinels = [urlsplit(f"//{address}") for address in addresses.split(",")]
    if not service or not all(sentinel.hostname for sentinel in sentinels):
        raise ValueError("a host or the service is missing")

    options = dict(parse_url(f"redis://{credentials}@/{database}?{query}"))  # type: ignore[no-untyped-call]
    options |= {"ssl": True} if scheme.startswith("rediss") else {}
    of_sentinels = {name: value for name, value in options.items() if name.startswith("ssl")}
    of_sentinels["password"] = options.pop("sentinel_password", None)
    return SentinelUrl([(str(s.hostname), s.port or _USUAL_PORT) for s in sentinels], service, of_sentinels, options)
