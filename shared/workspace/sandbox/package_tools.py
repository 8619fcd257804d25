"""Learns the host's registries from its package tools, and writes their settings out again without credentials."""

import ast
import json
import re
import tomllib
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

import tomlkit

from shunter.shared.records.sandbox import PackageSettings
from shunter.shared.rules.secrets import credentials_in

Said = Callable[[str], str]  # what a tool printed, by the name that package_tools.sh gives it

# Only settings that are known to hold no secret are passed on.
_PIP = ("index-url", "extra-index-url", "find-links", "trusted-host", "no-index", "cert", "constraint", "only-binary")
_NPM = re.compile(
    r"(@[\w.-]+:)?registry|cafile|strict-ssl|nodedir|ignore-scripts|omit-lockfile-registry-resolved"
    r"|replace-registry-host|legacy-peer-deps|save-exact|fund|audit|update-notifier"
)
_GO = ("GOPROXY", "GOSUMDB", "GONOSUMDB", "GONOPROXY", "GOPRIVATE", "GOFLAGS")
_URL = re.compile(r"""https?://[^\s"'`,|<>)\\]+""")
_LOGIN = re.compile(r"(?<=://)[^/\s]*@")
_DOWNLOAD = re.compile(r'href="(https?://[^"]+?\.(?:whl|tar\.gz|zip))["#?]|"(?:tarball|dl|location)":\s*"([^"]+)"')


def read(said: Said) -> tuple[PackageSettings, list[str]]:
    """Gives the settings, and for each registry a page that shows where its downloads are."""
    settings, pages = PackageSettings(), []
    for tool in (_pip, _uv, _npm, _yarn, _cargo, _go, _mise):
        with suppress(ValueError, SyntaxError):  # it is not installed, or printed a complaint
            pages += tool(lambda name: _without_credentials(said(name)), settings)
    settings.hosts = hosts_of([*settings.hosts, *pages])
    return settings, list(dict.fromkeys(pages))


def _without_credentials(text: str) -> str:
    """A URL keeps its place, since without it a tool would take the same names from a public registry."""

    def bare(found: re.Match[str]) -> str:
        scheme, host, *path = re.split("/+", found[0].partition("?")[0])
        return "/".join([f"{scheme}/", host, *("removed" if credentials_in("", part) else part for part in path)])

    return _URL.sub(bare, _LOGIN.sub("", text))


def downloads_in(page: str) -> list[str]:
    return hosts_of(link or address for link, address in _DOWNLOAD.findall(page.replace("\\/", "/")))


def hosts_of(urls: Iterable[str]) -> list[str]:
    """Gives each URL's name:port."""
    hosts = set()
    for url in filter(_URL.match, urls):
        with suppress(ValueError):
            parts = urlsplit(url)
            name = f"[{parts.hostname}]" if ":" in (parts.hostname or "") else parts.hostname
            hosts.add(f"{name}:{parts.port or (443 if parts.scheme == 'https' else 80)}")
    return sorted(hosts)


def _note_places(settings: PackageSettings, values: Iterable[object]) -> None:
    words = [word for value in values for word in str(value).split()]
    settings.hosts += [url for word in words for url in _URL.findall(word)]
    paths = (unquote(word.removeprefix("file://")).rstrip("/") for word in words if word.startswith(("/", "file:///")))
    # The files of a local index are beside its pages.
    settings.paths += [path.removesuffix("/simple") for path in paths]


def _python_pages(indexes: Iterable[str]) -> list[str]:
    return [f"{index.rstrip('/')}/pip/" for index in indexes if _URL.match(index)]


def _pip(said: Said, settings: PackageSettings) -> list[str]:
    found = re.findall(r"^(global|install|:env:)\.([\w-]+)=(.*)$", said("pip"), re.MULTILINE)
    by_rank = sorted(found, key=lambda item: ("global", "install", ":env:").index(item[0]))
    options = {name: " ".join(ast.literal_eval(value).split()) for _, name, value in by_rank if name in _PIP}
    if options:
        settings.files[".config/pip/pip.conf"] = "[global]\n" + "".join(f"{k} = {v}\n" for k, v in options.items())
    settings.config_files += re.findall(r"^ +(/.*), exists: True$", said("pip_files"), re.MULTILINE)
    _note_places(settings, options.values())
    default = re.search(r"--index-url.*?\(default:?\s+(\S+?)\)", said("pip_help"), re.DOTALL)
    index = options.get("index-url") or (default[1] if default else "")
    return _python_pages([index, *options.get("extra-index-url", "").split()])


def _uv(said: Said, settings: PackageSettings) -> list[str]:
    indexes = re.findall(r"^--(?:extra-)?index-url (\S+)", said("uv"), re.MULTILINE)
    if indexes:
        settings.files[".config/uv/uv.toml"] = tomlkit.dumps({"index-url": indexes[0], "extra-index-url": indexes[1:]})
    _note_places(settings, indexes)
    return _python_pages(indexes)


def _npm(said: Said, settings: PackageSettings) -> list[str]:
    config = _json_in(said("npm"))
    options = {name: value for name, value in config.items() if _NPM.fullmatch(name) and value is not None}
    settings.files[".npmrc"] = "".join(f"{name}={json.dumps(value)}\n" for name, value in options.items())
    settings.config_files += filter(None, [config.get("globalconfig")])
    _note_places(settings, options.values())
    return [f"{options['registry'].rstrip('/')}/npm/latest"] if "registry" in options else []


def _yarn(said: Said, settings: PackageSettings) -> list[str]:
    if _URL.fullmatch(registry := said("yarn").strip()):
        settings.files[".yarnrc"] = f"registry {json.dumps(registry)}\n"
        settings.hosts.append(registry)
    return []


def _cargo(said: Said, settings: PackageSettings) -> list[str]:
    config: dict[str, Any] = {}
    with suppress(ValueError):  # there is no such file
        config = tomllib.loads(said("cargo"))
    sources = config.get("source", {})
    registries = {name: {"index": it["index"]} for name, it in config.get("registries", {}).items() if "index" in it}
    http = {name: value for name, value in config.get("http", {}).items() if name == "cainfo"}
    kept = {"source": sources, "registries": registries, "http": http, "target": config.get("target", {})}
    settings.cargo_config = tomlkit.dumps({name: table for name, table in kept.items() if table})
    places = [value for table in [*sources.values(), *registries.values(), http] for value in table.values()]
    _note_places(settings, places)
    pages = [f"{place.removeprefix('sparse+').rstrip('/')}/config.json" for place in places if "sparse+" in str(place)]
    is_replaced = "replace-with" in sources.get("crates-io", {})
    return pages if is_replaced else pages + re.findall(r"`(https?://\S+/config\.json)`", said("cargo_default"))


def _go(said: Said, settings: PackageSettings) -> list[str]:
    config = _json_in(said("go"))
    settings.variables |= {name: config[name] for name in _GO if config.get(name)}
    _note_places(settings, [config.get("GOPROXY", "").replace(",", " "), config.get("GOROOT", "")])
    if (sums := config.get("GOSUMDB", "off").split()) and sums != ["off"]:
        settings.hosts.append(sums[1] if sums[1:] else f"https://{sums[0].partition('+')[0]}")
    return []


def _mise(said: Said, settings: PackageSettings) -> list[str]:
    settings.files[".config/mise/config.toml"] = tomlkit.dumps({"tools": tomllib.loads(said("mise")).get("tools", {})})
    return []


def _json_in(text: str) -> dict[str, Any]:
    """Skips any warnings around it."""
    return dict(json.JSONDecoder().raw_decode(text, text.index("{"))[0])
