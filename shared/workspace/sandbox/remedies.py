"""Says what to do about a sandbox that does not work, on the system that the host is."""

from typing import NamedTuple

from shunter.shared.workspace import script

_INSTALLERS = {
    "debian": "apt install",
    "fedora": "dnf install",
    "arch": "pacman -S",
    "alpine": "apk add",
    "suse": "zypper install",
}
_APPARMOR = (
    "run `sudo apt install apparmor-profiles && sudo install -m 644 "
    "/usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && "
    "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`"
)


class Fault(NamedTuple):
    cause: str
    remedy: str

    def in_words(self, host: str | None) -> str:
        where = f" on {host}" if host else ""
        then = 'then run `shunter doctor`; or set mode = "off" under [sandbox] in shunter.toml'
        return f"The sandbox does not work{where}, so tickets wait: {self.cause}. On the host, {self.remedy}, {then}."


def remedy(complaint: str, found: script.Answers) -> str:
    """Says what to do on this system, given what the sandbox said as it failed."""
    if found.one("system") == "Darwin":
        return "run `npm install --global @anthropic-ai/sandbox-runtime@0.0.78`"
    if missing := found.all("missing"):
        installer = next((words for name, words in _INSTALLERS.items() if name in found.one("release")), None)
        return f"run `sudo {installer} {' '.join(missing)}`" if installer else f"install {' and '.join(missing)}"
    if not any(words in complaint for words in ("namespace", "uid map", "RTM_NEW", "Operation not permitted")):
        return "put that right"
    if found.one("container"):
        return "start its container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined`"
    if found.one("apparmor") == "1":
        return _APPARMOR
    return "run `sudo sysctl user.max_user_namespaces=15000`, on Debian 10 with `kernel.unprivileged_userns_clone=1`"
