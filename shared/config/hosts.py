"""The [hosts.NAME] tables."""

from pydantic import PositiveInt

from shunter.shared.config.machine import HttpUrl
from shunter.shared.config.section import Section, VariableName


class HostOptions(Section):
    url: HttpUrl | None = None  # without one it is the host of OPENCODE_URL, or the user's own service
    password_env: VariableName | None = None
    max_workers: PositiveInt | None = None
    projects: list[str] | None = None  # without a list it has them all
