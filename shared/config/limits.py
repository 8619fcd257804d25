"""The [watchdog] and [budget] tables."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from shunter.shared.config.section import Seconds, Section

Dollars = Annotated[float, Field(gt=0)]


class Watchdog(Section):
    interval_seconds: Seconds = 60
    stall_seconds: Seconds = 1800
    on_stall: Literal["interrupt", "alert"] = "interrupt"
    approval_seconds: Seconds = 3600
    provider_retry_seconds: Seconds = 300


class Budget(Section):
    ticket_dollars: Dollars = 10
    day_dollars: Dollars = 100
    ticket_tokens: PositiveInt = 20_000_000
    day_tokens: PositiveInt = 200_000_000
    dispatches_per_trigger: PositiveInt = 20
    router_turns_per_trigger: PositiveInt = 30
    subtasks: PositiveInt = 10
    subtask_depth: PositiveInt = 2
