"""Tells which addresses are the board's, and where a request came from."""

import re

from starlette.requests import HTTPConnection

_URL = re.compile(r"https?://(?P<host>[^/]+)(?P<address>(?P<path>[^?#]*)[^#]*)")


def is_page(path: str) -> bool:
    return path in ("/", "/docs") or path.startswith("/board/")


def came_from(http: HTTPConnection) -> str:
    """Gives the page to return to, which is always one of the board's own."""
    referer = _URL.match(http.headers.get("referer", ""))
    return referer["address"] if referer and is_page(referer["path"]) else "/"


def is_from_the_board(http: HTTPConnection, public_url: str) -> bool:
    """Checks the origin. SameSite is not enough: to a browser, another port of this machine is the same site."""
    if site := http.headers.get("sec-fetch-site"):
        return site == "same-origin"
    origin = _URL.match(http.headers.get("origin", ""))
    return bool(origin and (origin["host"] == http.headers.get("host") or origin[0] == public_url))
