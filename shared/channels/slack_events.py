"""Turns Slack's events into messages. No I/O."""

from dataclasses import dataclass
from typing import Any

from shunter.shared.channels.messages import ChannelMessage, linked_file
from shunter.shared.channels.slack_text import mentions, plain
from shunter.shared.config.sources import SlackSource
from shunter.shared.records.attachment import LinkedFile
from shunter.shared.text import clip

Payload = dict[str, Any]

_SPOKEN = (None, "thread_broadcast", "file_share", "me_message", "bot_message")
_QUOTED_CHARACTERS = 20_000


@dataclass(frozen=True)
class Identity:
    """Whom the token belongs to."""

    user: str
    team: str


def read(source: SlackSource, me: Identity, payload: Payload) -> ChannelMessage:
    event = payload.get("event") or {"type": payload.get("type")}
    is_edit = event.get("subtype") == "message_changed"
    said = event["message"] if is_edit else event
    if event["type"] not in ("message", "app_mention") or said.get("subtype") not in _SPOKEN:
        what = str(said.get("subtype") or event["type"])
        return ChannelMessage(
            payload.get("event_id", what), "-", what, ignored=f"Shunter does nothing on this event ({what})"
        )

    channel, text = event["channel"], said.get("text") or ""
    is_direct, is_mention = channel.startswith("D"), mentions(text, me.user)
    project = source.channels.get(channel) or (source.direct_project if is_direct else None)
    shared = [_attached(item, me) for item in said.get("attachments", []) if item.get("is_share")]
    details = [f"Forwarded with it: {words}" for words in shared]
    message = ChannelMessage(
        id=f"{channel}/{said['ts']}",  # which `message` and `app_mention` share
        place=f"{channel}/{said.get('thread_ts') or said['ts']}",
        text=plain(text, me.user) or "(The message has no words.)",
        project=project or "",
        author=said.get("user"),
        at=float(said["ts"]),
        addressed=is_direct or is_mention,
        detail="\n".join(details),
        handle=f"{channel}/{said['ts']}",
        files=tuple(map(_file, said.get("files") or [])),
    )
    if said.get("bot_id") or message.author in (None, me.user):
        return message.ignoring("it is Shunter's own" if message.author == me.user else "its author is a bot")
    if project is None:
        return message.ignoring("the source has no direct_project" if is_direct else f"{channel} is not in channels")
    before = (event.get("previous_message") or said).get("text") or ""
    if is_edit and (not is_mention or mentions(before, me.user)):
        return message.ignoring_edit()
    if not source.allows(message.author, by_default=True):
        return message.ignoring(f"{message.author} is not in the source's allow list")
    return message


def _file(file: Payload) -> LinkedFile:
    """One that was deleted, or is hidden by the workspace's plan or by Slack Connect, has no address."""
    url = file.get("url_private_download") or file.get("url_private") or ""
    return linked_file(file.get("name") or file.get("id") or "", url, file.get("size"))


def opening(said: Payload, me: Identity) -> str:
    """Gives the text of a thread's first message. An alert from a bot often has its words in attachments."""
    words = [plain(said.get("text") or "", me.user), *(_attached(item, me) for item in said.get("attachments", []))]
    author = said.get("user") or said.get("username") or "a bot"
    return clip(f"The thread was begun by {author}: " + "\n".join(filter(None, words)), _QUOTED_CHARACTERS)


def _attached(item: Payload, me: Identity) -> str:
    words = "\n".join(filter(None, map(item.get, ("pretext", "title", "text")))) or item.get("fallback") or ""
    return clip(plain(words, me.user), _QUOTED_CHARACTERS)


def outsider(user: Payload, me: Identity) -> str | None:
    """Says what the user is, if not a full member of the workspace."""
    if user.get("is_bot") or user.get("id") == "USLACKBOT":
        return "a bot"
    teams = [user.get("team_id"), *(user.get("enterprise_user") or {}).get("teams", [])]
    if user.get("is_stranger") or user.get("deleted") or me.team not in teams:
        return "not a member of this workspace"
    return "a guest" if user.get("is_restricted") or user.get("is_ultra_restricted") else None
