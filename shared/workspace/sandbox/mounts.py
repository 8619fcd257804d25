"""Decides which of the host's files a sandbox has, and says so in bubblewrap's terms or in Seatbelt's."""

import json
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, auto

from shunter.shared.records.sandbox import HostFacts

SOCKETS = "{sockets}"  # which the plugin fills in
_SOCKETS_INSIDE = "/run/shunter"


class Access(Enum):
    READ = auto()
    WRITE = auto()
    HIDDEN_FOLDER = auto()
    HIDDEN_FILE = auto()


Mounts = Mapping[str, Access]


def holds(folder: str, path: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def plan(host: HostFacts, wanted: Mounts, checkouts: Sequence[str]) -> dict[str, Access]:
    """Adds the system's folders to what is `wanted`, and hides what is private within either. The innermost rules."""
    system = dict.fromkeys(_system_folders(host, checkouts), Access.READ)
    # The home folder and checkouts come along with a folder that is wanted, but not with one of the system's.
    personal = {path: Access.HIDDEN_FOLDER for path in (host.home, *checkouts) if not _within(path, wanted)}
    # A private path is given only to whoever names it.
    private = {
        path.rstrip("/"): Access.HIDDEN_FOLDER if path[-1] == "/" else Access.HIDDEN_FILE for path in host.private
    }
    mounts = _without_repeats(system | personal | private | dict(wanted) | {host.runtime: Access.READ})
    # Its /tmp is its own, and no mount point may lie beneath a folder that a Worker could have swapped for a link.
    in_tmp = {"/".join(path.split("/")[:3]) for path in mounts if path.startswith("/tmp/") and "/tmp" not in mounts}
    return dict.fromkeys(sorted(in_tmp - mounts.keys()), Access.HIDDEN_FOLDER) | mounts


def _system_folders(host: HostFacts, checkouts: Sequence[str]) -> list[str]:
    """Leaves out what a stray entry of PATH would bring: the temporary folder, or part of a checkout."""
    in_home = (f"{host.home}/{path}" for path in host.toolchains + host.user_sites)
    found = [*host.folders, *host.packages.paths, *in_home]
    return [path for path in found if not (holds(path, host.temporary) or _within(path, [*host.links, *checkouts]))]


def _within(path: str, folders: Iterable[str]) -> bool:
    return any(holds(folder, path) for folder in folders)


def _without_repeats(mounts: Mounts) -> dict[str, Access]:
    """Sorts them from the outside in, and drops each that says what the one around it does: each takes time."""
    kept: dict[str, Access] = {}
    for path in sorted(mounts, key=lambda path: path.split("/")):
        around = next((kept[folder] for folder in reversed(kept) if holds(folder, path)), Access.HIDDEN_FOLDER)
        is_hidden_already = around is Access.HIDDEN_FOLDER and mounts[path] is Access.HIDDEN_FILE
        if around is not mounts[path] and not is_hidden_already:
            kept[path] = mounts[path]
    return kept


def command(host: HostFacts, mounts: Mounts, temporary: str | None) -> list[str]:
    """Gives the words that run the rest confined. With a `temporary` folder of its own it also has the sockets."""
    return _seatbelt(host, mounts, temporary) if host.is_mac else _bubblewrap(host, mounts, temporary)


def sockets_inside(host: HostFacts) -> str:
    return SOCKETS if host.is_mac else _SOCKETS_INSIDE


def _bubblewrap(host: HostFacts, mounts: Mounts, temporary: str | None) -> list[str]:
    # Without --cap-drop, root could make a read-only folder writable again.
    words = [host.program, "--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--new-session"]
    words += ["--disable-userns"] * host.disables_userns
    words += ["--proc", "/proc"] if host.mounts_proc else ["--ro-bind", "/proc", "/proc"]
    words += ["--dev", "/dev", "--chdir", "/"]
    words += ["--bind", temporary, "/tmp", "--ro-bind", SOCKETS, _SOCKETS_INSIDE] if temporary else ["--tmpfs", "/tmp"]
    for link, target in host.links.items():
        words += ["--symlink", target, link]
    for path, access in mounts.items():
        words += {
            Access.READ: ["--ro-bind-try", path, path],
            Access.WRITE: ["--bind-try", path, path],
            Access.HIDDEN_FOLDER: ["--tmpfs", path],
            Access.HIDDEN_FILE: ["--dev-bind", "/dev/null", path],
        }[access]
    for path in [*(path for path, access in mounts.items() if access is Access.HIDDEN_FOLDER), "/"]:
        words += ["--remount-ro", path]
    return [*words, "--"]


def _seatbelt(host: HostFacts, mounts: Mounts, temporary: str | None) -> list[str]:
    def having(*accesses: Access) -> list[str]:
        return [path for path, access in mounts.items() if access in accesses]

    writable = [*having(Access.WRITE), *filter(None, [temporary])]
    # There a denial of writing outranks all, so it must not cover a folder that is to be writable.
    others = [path for path in mounts if not any(holds(path, folder) for folder in writable)]
    rules = {
        "library": host.program,
        "readable": [*having(Access.READ), *host.links, "/dev"],
        "writable": [*writable, "/dev/null"],
        "read_only": [path for path in others if _within(path, writable)],
        "hidden": having(Access.HIDDEN_FOLDER, Access.HIDDEN_FILE),
        "sockets": SOCKETS if temporary else None,
        "closed_ports": host.closed_ports,
    }
    return ["env", "BUN_BE_BUN=1", host.runtime, "--cwd=/", f"{host.plugin}/seatbelt.ts", json.dumps(rules)]
