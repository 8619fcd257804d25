"""Whether the channels can start."""

from shunter.shared.config.sources import channels_in
from shunter.shared.errors import SetupError
from shunter.shared.operations.clearance import check_channels
from shunter.shared.operations.doctor.finding import Finding, failed, ok
from shunter.shared.runtime import Runtime


def can_start(runtime: Runtime) -> Finding:
    try:
        check_channels(runtime)
    except SetupError as error:
        cause, _, fix = str(error).partition("; ")
        return failed(cause, fix or "see docs/channels.md")
    return ok(", ".join(channels_in(runtime.options.sources)) or "none is configured")
