"""Whether the channels can start."""

from shunter.shared.channels import channel
from shunter.shared.config.sources import channels_in
from shunter.shared.errors import SetupError
from shunter.shared.operations.clearance import check_host
from shunter.shared.operations.doctor.finding import Finding, failed, ok
from shunter.shared.runtime import Runtime


def can_start(runtime: Runtime) -> Finding:
    try:
        for name in channels_in(runtime.options.sources):
            channel(runtime.options, name)
            check_host(runtime, name)
    except SetupError as error:
        cause, _, fix = str(error).partition("; ")
        return failed(cause, fix or "see docs/channels.md")
    return ok(", ".join(channels_in(runtime.options.sources)) or "none is configured")
