"""GitHub: issues and pull requests in, comments and draft pull requests out."""

import hashlib
import hmac
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qs

from shunter.shared import ids
from shunter.shared.channels import github_downloads, github_events, posts
from shunter.shared.channels.github_api import Api, iso_time
from shunter.shared.channels.github_poll import Poll
from shunter.shared.channels.github_text import MARKER, disarmed
from shunter.shared.channels.interface import (
    Channel,
    Handshake,
    Headers,
    Post,
    SignatureError,
    VendorError,
    json_object,
    secret,
)
from shunter.shared.channels.messages import ChannelMessage
from shunter.shared.channels.records import Feeds, Head
from shunter.shared.config.sources import GitHubSource
from shunter.shared.errors import InvalidError
from shunter.shared.records.attachment import Attachment
from shunter.shared.text import one_line

_COMMENT_CHARACTERS = 60_000  # GitHub takes 65,536
_CLOCK_SKEW_SECONDS = 600


class GitHub(Channel):
    body_bytes = 25 * 1024 * 1024
    seconds_between_posts = 1.0

    def __init__(self, source: GitHubSource) -> None:
        self.source, self.api = source, Api(source)
        self._secret = secret(source.secret_env).encode()

    def receive(self, headers: Headers, body: bytes) -> ChannelMessage | Handshake:
        if not self._secret:
            return super().receive(headers, body)
        expected = "sha256=" + hmac.new(self._secret, body, hashlib.sha256).hexdigest()
        if not hmac.compare_digest(expected.encode(), headers.get("x-hub-signature-256", "").encode()):
            raise SignatureError
        is_form = body.startswith(b"payload=")  # the content type is not signed
        payload = json_object(parse_qs(body.decode(errors="replace")).get("payload", [""])[0] if is_form else body)
        event, delivery = headers.get("x-github-event", ""), headers.get("x-github-delivery") or ids.digest(expected)
        try:
            return github_events.read(self.source, event, delivery, payload)
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise InvalidError(f"that is not what GitHub sends for {event!r} ({error!r})") from None

    def poll(self, repository: str, feeds: Feeds, pushes: Mapping[str, str]) -> list[ChannelMessage]:
        try:
            return Poll(self.source, self.api, repository, feeds, pushes).messages()
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise VendorError(f"GitHub's answer is not as expected ({type(error).__name__}); check api_url") from None

    def download(self, file: Attachment, most_bytes: int) -> bytes:
        return github_downloads.download(self.api, self.source.api_url, str(file.repository), str(file.url), most_bytes)

    def acknowledge(self, handle: str) -> None:
        repository, path = handle.split()
        self.api.post(repository, f"{path}/reactions", content="eyes")

    def pieces(self, markdown: str) -> list[str]:
        return posts.pieces(disarmed(markdown), _COMMENT_CHARACTERS)

    def post(self, post: Post) -> None:
        repository, number = _in_parts(post.place)
        self.api.post(repository, f"/issues/{number}/comments", body=_marked(post.marker, post.text))

    def has_posted(self, post: Post, since: float) -> bool:
        repository, number = _in_parts(post.place)
        comments = self.api.all(repository, f"/issues/{number}/comments", since=iso_time(since - _CLOCK_SKEW_SECONDS))
        return any((comment.get("body") or "").startswith(_marked(post.marker, "").strip()) for comment in comments)

    def head_of(self, place: str) -> Head:
        repository, number = _in_parts(place)
        pull = self.api.get(repository, f"/pulls/{number}")
        # A fork that has been deleted has no repository.
        is_fork = (pull["head"]["repo"] or {}).get("full_name", "").lower() != repository
        return Head(ref=f"refs/pull/{number}/head", is_fork=is_fork, base=pull["base" if is_fork else "head"]["ref"])

    def open_pull_request(self, repository: str, branch: str, base: str, title: str, text: str) -> Any:
        """Gives the pull request that is open for the branch, or else opens a draft."""
        if found := self.api.get(repository, "/pulls", head=f"{repository.partition('/')[0]}:{branch}", state="open"):
            return found[0]
        words = {"title": disarmed(one_line(title, 200)), "body": _marked("pull-request", self.pieces(text)[0])}
        return self.api.post(repository, "/pulls", head=branch, base=base, draft=True, **words)


def _in_parts(place: str) -> tuple[str, str]:
    """Splits a place into the repository and the number."""
    repository, _, number = place.partition("#")
    return repository, number


def _marked(marker: str, text: str) -> str:
    return f"{MARKER}{marker} -->\n\n{text}"
