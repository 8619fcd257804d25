"""Fetches one attached file, from its vendor's own hosts only."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urljoin

import urllib3

from shunter.shared.channels import http
from shunter.shared.channels.interface import RefusedError, VendorError
from shunter.shared.records.attachment import LIMITS

_MOST_REDIRECTS = 3
_SECONDS = 40
_CHUNK_BYTES = 256 * 1024


class TooLargeFileError(RefusedError):
    def __init__(self) -> None:
        super().__init__(f"it is too large, since {LIMITS}")


class ElsewhereError(RefusedError):
    """The address, or one that it leads to, is not one of the vendor's for files."""


@dataclass(frozen=True)
class Download:
    data: bytes
    is_page: bool  # as a vendor's sign-in page is


def origin(url: str) -> str:
    """Gives the scheme, host and port, as the library that makes the request reads them. Empty for a bad URL."""
    try:
        parts = urllib3.util.parse_url(url)
    except urllib3.exceptions.LocationParseError:
        return ""
    return "" if parts.auth else f"{parts.scheme}://{parts.netloc}"


def fetch(vendor: str, url: str, token: str | None, is_vendors: Callable[[str], bool], most_bytes: int) -> Download:
    """Only the first request has the token."""
    deadline, login = time.monotonic() + _SECONDS, {"Authorization": f"Bearer {token}"} if token else {}
    for _ in range(_MOST_REDIRECTS + 1):
        if not is_vendors(url):
            raise ElsewhereError(f"it is not on one of {vendor}'s own hosts for files")
        response = _open(vendor, url, login)
        try:
            if not (location := response.get_redirect_location()):
                is_page = response.headers.get("content-type", "").startswith("text/html")
                return Download(_read(vendor, response, most_bytes, deadline), is_page)
        finally:
            response.close()
        try:
            url, login = urljoin(url, location), {}
        except ValueError:
            url = ""
    raise RefusedError(f"{vendor} redirects it without end")


def _open(vendor: str, url: str, login: dict[str, str]) -> urllib3.BaseHTTPResponse:
    headers = {"User-Agent": "shunter", **login}
    try:
        return http.call(vendor, "GET", url, may_redirect=True, headers=headers, preload_content=False)
    except RefusedError as error:  # whose body is a web page
        raise RefusedError(f"{vendor} answered {error.vendor_status}", error.vendor_status) from None
    except urllib3.exceptions.HTTPError as error:
        raise VendorError(f"{vendor} broke off its answer ({type(error).__name__})") from None


def _read(vendor: str, response: urllib3.BaseHTTPResponse, most_bytes: int, deadline: float) -> bytes:
    if (response.length_remaining or 0) > most_bytes:
        raise TooLargeFileError
    data = bytearray()
    try:
        while chunk := response.read1(_CHUNK_BYTES, decode_content=True):
            data += chunk
            if len(data) > most_bytes:
                raise TooLargeFileError
            if time.monotonic() > deadline:
                raise VendorError(f"{vendor} took over {_SECONDS} s to send it")
    except urllib3.exceptions.HTTPError as error:
        raise VendorError(f"{vendor} broke it off ({type(error).__name__})") from None
    return bytes(data)
