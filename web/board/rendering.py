"""Templates, and the headers of every page. A page is one response: its style and script are in it, allowed by hash."""

import base64
import hashlib
from pathlib import Path

from fastapi.responses import HTMLResponse
from jinja2 import ChainableUndefined, Environment, FileSystemLoader
from markupsafe import Markup

from shunter.shared.errors import ShunterError
from shunter.shared.text import printable
from shunter.web.board import formats, plots

_HERE = Path(__file__).parent
_STYLE, _SCRIPT = (Markup((_HERE / name).read_text("utf-8")) for name in ("board.css", "board.js"))


def _allowed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


HEADERS = {
    "Content-Security-Policy": f"default-src 'none'; style-src {_allowed(_STYLE)}; script-src {_allowed(_SCRIPT)}; "
    "connect-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

_templates = Environment(
    loader=FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=ChainableUndefined,  # a view leaves out what is absent
    finalize=lambda value: printable(value) if type(value) is str else value,
)
_templates.filters |= formats.FILTERS
_templates.globals |= {"style": _STYLE, "script": _SCRIPT, "stacked": plots.stacked}


def render(template: str, **values: object) -> str:
    return _templates.get_template(f"{template}.html.jinja").render(values)


def page(template: str, **values: object) -> HTMLResponse:
    return HTMLResponse(render(template, **values), headers=HEADERS)


def error_page(error: ShunterError, back: str) -> HTMLResponse:
    return HTMLResponse(render("error", error=error, back=back), error.status, HEADERS)
