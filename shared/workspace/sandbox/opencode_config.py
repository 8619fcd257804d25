"""Writes what OpenCode reads for a confined session: our config, its shell and rules, and part of the project's."""

import json
import posixpath
import re
import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from shunter.shared.errors import InvalidError
from shunter.shared.records.sandbox import HostFacts

PLUGIN_ID = "shunter.sandbox"
CONFIGS = ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")
INHERITED = [f".opencode/{name}{plural}" for name in ("agent", "mode", "skill") for plural in ("", "s")]
INHERITED += [".claude/skills", ".agents/skills"]

# The rest can run a command or read a file outside, and a project's config may be one that a Worker wrote.
_HARMLESS = ("agent", "agents", "default_agent", "model", "permission", "permissions", "compaction", "tool_output")
_FILE = re.compile(r"\{file:([^}]+)\}")

Reader = Callable[[Collection[str]], Mapping[str, str]]  # of the project's files, by their paths from its top


def ours(host: HostFacts, folder: str) -> str:
    config = {
        "shell": f"{folder}/bash",
        "plugins": [host.plugin],
        "snapshots": False,
        "formatter": False,
    }
    return json.dumps(config)


def shell(host: HostFacts) -> str:
    """Gives the program that OpenCode runs as `bash -c COMMAND`. Only what runs inside bears the session's mark."""
    client = shlex.join([host.runtime, f"{host.plugin}/shell.ts"])
    return (
        "#!/bin/sh\ncd / && session=$OPENCODE_SESSION_ID && unset OPENCODE_SESSION_ID\n"
        f'BUN_BE_BUN=1 exec {client} "$SANDBOX_SOCKET" "$SANDBOX_DIRECTORY" "$session" "$2"'
    )


def session_rules(tools: Sequence[str]) -> dict[tuple[str, str], bool]:
    """Says what a confined session may do, and on what. Without the plugin, none of that reaches anything."""
    harmless = ("shell", "subagent", "skill", "question", "todowrite", "external_directory", "sandboxed:*", *tools)
    staged = {(action, "stage/*"): True for action in ("read", "edit")}
    return {("*", "*"): False} | {(action, "*"): True for action in harmless} | staged


def inherited(level: str, path: str, text: str, location: str, read: Reader) -> dict[str, str]:
    """Gives the harmless part of a project's config, with the text of the files that it names, as files to write."""
    import json5  # late, since few projects have a config

    try:
        config = dict(json5.loads(text.removeprefix("\ufeff").strip() or "{}"))
    except (ValueError, TypeError) as error:
        raise InvalidError(f"the project's {level}{path} is not valid JSON: {error}") from None
    kept = {name: config[name] for name in _HARMLESS if name in config}
    listed = [name for name in config.get("instructions") or [] if isinstance(name, str)]

    def whole(name: str, beside: str = path) -> str:
        return posixpath.normpath(posixpath.join(level, posixpath.dirname(beside), name))

    wanted = {*map(whole, _FILE.findall(json.dumps(kept))), *(whole(name, "") for name in listed)}
    inside = [name for name in wanted if not name.startswith(("/", "..", "~"))]
    texts = read(inside) if inside else {}
    files = {}
    if instructions := "\n\n".join(texts[whole(name, "")] for name in listed if whole(name, "") in texts):
        files[f"{path}.md"], kept["instructions"] = instructions, [f"{location}/{path}.md"]

    def filled(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: filled(item) for key, item in value.items()}
        return _FILE.sub(lambda found: texts.get(whole(found[1]), ""), value) if isinstance(value, str) else value

    # OpenCode fills in {file:…} and {env:…} before it parses, so an escape leaves them as text.
    return files | {path: re.sub(r"\{(?=file:|env:)", r"\\u007b", json.dumps(filled(kept)))}
