"""Polls one GitHub repository, and puts what is new as its webhooks would."""

from collections.abc import Iterator, Mapping
from typing import Any

from shunter.shared.channels import github_events
from shunter.shared.channels.github_api import Api, iso_time
from shunter.shared.channels.github_events import Payload
from shunter.shared.channels.interface import RefusedError
from shunter.shared.channels.messages import ChannelMessage
from shunter.shared.channels.records import Feed, Feeds
from shunter.shared.config.sources import GitHubSource

Event = tuple[str, Payload]


class Poll:
    """One round of polling. It moves `feeds` on, which the caller stores once it has taken the messages in."""

    def __init__(
        self, source: GitHubSource, api: Api, repository: str, feeds: Feeds, pushes: Mapping[str, str]
    ) -> None:
        self._pushes = pushes
        self._source, self._api, self._repository, self._feeds = source, api, repository, feeds
        self._began = iso_time(feeds.began)
        self._issues: dict[int, Payload | None] = {}

    def messages(self) -> list[ChannelMessage]:
        """Gives the new messages, oldest first."""
        events = [
            *self._issue_events(),
            *self._comments("/issues/comments", "issue_comment", "issue"),
            *self._comments("/pulls/comments", "pull_request_review_comment", "pull_request"),
            *(self._failed_runs() if self._source.pull_requests else self._if_allowed(self._failed_runs())),
            *self._if_allowed(self._statuses()),
        ]
        where = {"repository": {"full_name": self._repository}}
        found = [github_events.read(self._source, event, "poll", payload | where) for event, payload in events]
        return sorted(found, key=lambda message: message.at or float("inf"))

    def _issue_events(self) -> Iterator[Event]:
        since = self._feed("/issues").since
        for issue in self._changed("/issues", state="all"):
            number = issue["number"]
            self._issues[number] = issue
            if issue["created_at"] >= since:
                yield "issues", {"action": "opened", "issue": issue | {"updated_at": issue["created_at"]}}
            yield from self._labellings(issue, since)
            reviews = self._api.all(self._repository, f"/pulls/{number}/reviews") if "pull_request" in issue else ()
            for review in reviews:
                if (review.get("submitted_at") or "") >= since:
                    yield "pull_request_review", {"action": "submitted", "review": review, "pull_request": issue}
            if issue["state"] == "closed" and (issue["closed_at"] or "") >= since:
                yield "issues", {"action": "closed", "issue": issue}

    def _labellings(self, issue: Payload, since: str) -> Iterator[Event]:
        wanted = (self._source.label or "").lower()
        if any(label["name"].lower() == wanted for label in issue["labels"]):
            for event in self._api.all(self._repository, f"/issues/{issue['number']}/events"):
                is_ours = event["event"] == "labeled" and event["label"]["name"].lower() == wanted
                if is_ours and event["actor"] and event["created_at"] >= since:
                    then = issue | {"updated_at": event["created_at"]}
                    yield "issues", {"action": "labeled", "issue": then, **event, "sender": event["actor"]}

    def _comments(self, path: str, event: str, on: str) -> Iterator[Event]:
        for comment in self._changed(path):
            number = int(comment[f"{on}_url"].rpartition("/")[2])
            if comment["created_at"] >= self._began and (issue := self._issue(number)):
                yield event, {"action": "created", "comment": comment, on: issue}

    def _failed_runs(self) -> Iterator[Event]:
        """Finds failed runs. They cannot be asked for by when they changed, so only the newest page is read."""
        for status in ("failure", "timed_out"):  # GitHub takes one at a time, and none for a failure to start
            feed = self._feed(f"/actions/runs?status={status}")
            page, feed.etag = next(
                self._api.pages(self._repository, "/actions/runs", etag=feed.etag, status=status, per_page=30),
                ({"workflow_runs": []}, feed.etag),
            )
            for run in _unseen(feed, page["workflow_runs"]):
                yield "workflow_run", {"action": "completed", "workflow_run": run}

    def _statuses(self) -> Iterator[Event]:
        """Finds the statuses of the commits that Shunter has pushed lately."""
        paths = {f"/commits/{commit}/status": (branch, commit) for branch, commit in self._pushes.items()}
        for path in [path for path in self._feeds.by_path if path.startswith("/commits/") and path not in paths]:
            del self._feeds.by_path[path]
        for path, (branch, commit) in paths.items():
            feed = self._feed(path)
            page, feed.etag = next(
                self._api.pages(self._repository, path, etag=feed.etag), ({"statuses": []}, feed.etag)
            )
            on = {"sha": commit, "branches": [{"name": branch, "commit": {"sha": commit}}]}
            yield from (("status", it | on) for it in page["statuses"] if it["state"] in ("failure", "error"))

    def _if_allowed(self, events: Iterator[Event]) -> Iterator[Event]:
        """Reads about Shunter's own pushes, if there are any. The token need not have the permission."""
        try:
            yield from events if self._pushes else ()
        except RefusedError as error:
            if error.vendor_status not in (403, 404):
                raise

    def _changed(self, path: str, **query: Any) -> list[Payload]:
        """Lists what has changed.

        It asks for newest first: a change while paging then repeats an item, and never hides one.
        """
        feed = self._feed(path)
        query |= {"since": feed.since, "sort": "updated", "direction": "desc"}
        pages = list(self._api.pages(self._repository, path, etag=feed.etag, **query))
        feed.etag = pages[0][1] if pages else feed.etag
        return _unseen(feed, [item for page, _ in pages for item in page], again=path == "/issues")

    def _issue(self, number: int) -> Payload | None:
        if number not in self._issues:
            try:
                self._issues[number] = self._api.get(self._repository, f"/issues/{number}")
            except RefusedError as error:
                if error.vendor_status not in (301, 404, 410):  # moved or deleted since
                    raise
                self._issues[number] = None
        return self._issues[number]

    def _feed(self, path: str) -> Feed:
        return self._feeds.by_path.setdefault(path, Feed(since=self._began))


def _unseen(feed: Feed, items: list[Payload], *, again: bool = False) -> list[Payload]:
    """Keeps what is new.

    `again` is for issues, which can change twice in the one second that GitHub's times tell apart.
    """
    recent = [item for item in items if item["updated_at"] >= feed.since]
    new = [item for item in recent if again or item["updated_at"] > feed.since or item["id"] not in feed.seen]
    if recent:
        feed.since = max(item["updated_at"] for item in recent)
        feed.seen = [item["id"] for item in recent if item["updated_at"] == feed.since]
    return sorted(new, key=lambda item: (item["updated_at"], item["id"]))
