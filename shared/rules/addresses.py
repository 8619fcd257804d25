"""The names that keep one channel's threads and Routers apart from all others.

A place is the vendor's own name for a conversation: `acme/api#12`, or a Slack channel and a time.
"""

import re

NEWS_THREAD = "(notify)"

_URLS = (
    (r"https?://.*#(issuecomment-\d+|pullrequestreview-\d+)", r"\1"),
    (r"https?://.*#(?:discussion_)?r(\d+)", r"discussion_r\1"),
    (r"https?://[^/]+/([^/]+/[^/]+)/(?:issues|pull)/(\d+)/?(?:#issue-\d+)?", r"\1#\2"),
    (r"https?://[^/]+/archives/(\w+)/p(\d+)(\d{6})(?:\?.*)?", r"\1/\2.\3"),
)


def thread_id(source: str, place: str) -> str:
    return f"{source}:{place}"


def source_and_place(thread_id: str) -> tuple[str, str]:
    """Splits a thread's name. The source is empty if it has none."""
    source, _, place = thread_id.partition(":")
    return (source, place) if place else ("", thread_id)


def issue_place(repository: str, number: int) -> str:
    return f"{repository}#{number}"


def branch_place(repository: str, branch: str) -> str:
    return f"{repository}@{branch}"


def branch_of(place: str) -> str:
    return place.partition("@")[2]


def repository_of(place: str) -> str:
    return place.partition("#")[0]


def router_name(source: str, project: str) -> str:
    return f"{source}.{project}"


def project_of(router: str) -> str | None:
    """Gives the one project of a channel's Router. None for the operator's."""
    return router.partition(".")[2] or None


def message_id(url: str) -> str | None:
    """Finds the ID that a channel gives the message at this URL."""
    for pattern, template in _URLS:
        if found := re.fullmatch(pattern, url.strip()):
            return found.expand(template).lower() if "#" in template else found.expand(template)
    return None
