"""The [idle] table."""

from typing import Literal

from shunter.shared.config.section import Section


class Idle(Section):
    policy: Literal["cost", "fixed", "off"] = "cost"
