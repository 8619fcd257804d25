"""What a host's sandboxes are made of, how a session is confined, and what a sandbox has refused."""

import re
from typing import Literal, Self

from pydantic import Field, model_validator

from shunter.shared.records.base import Data, Record


class PackageSettings(Data):
    """How the host's package tools are set up, without their credentials."""

    files: dict[str, str] = Field(default_factory=dict)  # by their paths from the home folder
    variables: dict[str, str] = Field(default_factory=dict)
    cargo_config: str = ""
    hosts: list[str] = Field(default_factory=list)  # the registries and their downloads, as name:port
    paths: list[str] = Field(default_factory=list)  # local mirrors and certificates
    config_files: list[str] = Field(default_factory=list)  # the host's own, which may hold credentials


class HostFacts(Data):
    is_mac: bool
    program: str  # bubblewrap, or on macOS the folder of sandbox-runtime
    disables_userns: bool
    mounts_proc: bool
    runtime: str  # OpenCode's binary, which also runs the plugin's programs
    plugin: str  # the folder that holds those
    home: str
    state: str
    temporary: str
    host_data: str
    private: list[str]  # Shunter's and OpenCode's own; a folder ends with a slash
    closed_ports: list[int]
    links: dict[str, str]  # such as /bin, where that is one
    folders: list[str]
    toolchains: list[str]  # by their paths from the home folder
    user_sites: list[str]  # likewise
    variables: dict[str, str]
    packages: PackageSettings


class SandboxState(Record):
    """What came of last trying a sandbox on the host that has this ID."""

    kind = "sandbox"

    made_for: str  # a digest of the plugin and of the paths that the config lists
    checked_at: float
    due_at: float
    facts: HostFacts | None = None
    problem: str | None = None  # with its remedy


class Confinement(Data):
    """What a sandbox's folder on the host was last made for."""

    folder: str
    opened_for: str  # a digest of what OpenCode reads only as it loads the folder; empty once that is removed
    base: str = ""  # the commit whose AGENTS.md, skills and agents it has
    policy: str = ""  # a digest of what the plugin reads as it goes
    refusals_read: int = 0

    @property
    def location(self) -> str:
        return f"{self.folder}/session"


class Refusal(Data):
    option: Literal["allow_hosts", "read", "write"]  # which would allow it
    subject: str = Field(max_length=500, pattern=r"^[^\x00-\x1f`]+$")
    askable: bool = False  # a person can allow it by approving a request
    asked: bool = False
    approved: bool | None = None

    @model_validator(mode="after")
    def _only_a_plain_name_is_asked_about(self) -> Self:
        self.askable &= self.option == "allow_hosts" and bool(
            re.fullmatch(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*", self.subject)
        )
        return self
