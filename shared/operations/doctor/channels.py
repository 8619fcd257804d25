"""Checks whether the channels can start."""

from redis import RedisError

from shunter.shared.channels import channel
from shunter.shared.channels.trust import check_host
from shunter.shared.config.sources import channels_in
from shunter.shared.errors import SetupError
from shunter.shared.operations.doctor.diagnosis import Diagnosis, failed, ok
from shunter.shared.runtime import Runtime
from shunter.shared.store import heartbeats


def can_start(runtime: Runtime) -> Diagnosis:
    try:
        for name in channels_in(runtime.options.sources):
            if not _have_their_secrets(runtime):
                channel(runtime.options, name)
            check_host(runtime, name)
    except SetupError as error:
        cause, _, fix = str(error).partition("; ")
        return failed(cause, fix or "see docs/channels.md")
    return ok(", ".join(channels_in(runtime.options.sources)) or "none is configured")


def _have_their_secrets(runtime: Runtime) -> bool:
    """Looks for a running scheduler, which proves that it has the secrets.

    They need not be in the shell that runs this.
    """
    try:
        schedulers = [process for process in heartbeats.running(runtime.store) if process.kind == "scheduler"]
    except RedisError:
        return False
    return any("sources" not in process.differences_from(runtime.options) for process in schedulers)
