"""Reads the host's lists page by page, and a transcript without the messages that hold files."""

import json
from base64 import urlsafe_b64encode
from collections.abc import Iterator, Sequence
from typing import Any

from shunter.shared.opencode.client import Client
from shunter.shared.opencode.errors import HostError

_PAGE = 100


def pages(client: Client, path: str, *, first: int = _PAGE, **query: Any) -> Iterator[dict[str, Any]]:
    """Yields pages, newest first. The host may give a next cursor even on the last page."""
    limit, cursor = first, None
    while True:
        page = client.call("GET", path, limit=limit, cursor=cursor, **query)
        yield from page["data"]
        if len(page["data"]) < limit or not (cursor := page["cursor"].get("next")):
            return
        limit = _PAGE


def around(client: Client, path: str, avoided: Sequence[str]) -> Iterator[dict[str, Any]]:
    """Yields a transcript newest first, one message a request, and steps over the `avoided` IDs, given oldest first."""
    followers = ((after, it) for it in reversed(avoided) if (after := _message_after(client, path, it)))
    (follower, next_avoided), cursor = next(followers, ("", "")), None
    while page := (answer := client.call("GET", path, limit=1, cursor=cursor))["data"]:
        if page[0]["id"] not in avoided:  # one that nothing follows yet cannot be stepped over
            yield page[0]
        cursor = answer["cursor"].get("next")
        if page[0]["id"] == follower:
            cursor = _cursor(next_avoided, "next")
            follower, next_avoided = next(followers, ("", ""))
        if not cursor:
            return


def _message_after(client: Client, path: str, message_id: str) -> str | None:
    """None if it is the newest or is not there, and on a host that spells its cursors otherwise."""
    try:
        page = client.call("GET", path, limit=1, cursor=_cursor(message_id, "previous"))["data"]
    except HostError as error:
        if error.host_status == 400:
            return None
        raise
    return str(page[0]["id"]) if page else None


def _cursor(message_id: str, direction: str) -> str:
    """Spells a cursor as the host does, since it hands one out only along with its message."""
    fields = {"id": message_id, "order": "desc", "direction": direction}
    return urlsafe_b64encode(json.dumps(fields).encode()).decode().rstrip("=")
