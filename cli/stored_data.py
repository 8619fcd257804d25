"""Reaching the stored data whether or not `up` is running."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from shunter.cli.supervisor.claim import Claim
from shunter.cli.supervisor.redis_server import PrivateRedis
from shunter.shared.runtime import Runtime


@contextmanager
def with_redis() -> Iterator[Runtime]:
    """Starts Shunter's own Redis for as long as it is needed, if that is the one in use and it is not running."""
    runtime = Runtime.open()
    with ExitStack() as started:
        server = PrivateRedis(runtime.machine)
        if not runtime.machine.named_redis_url and not server.is_ready():
            started.enter_context(Claim(runtime.machine.home))
            started.enter_context(server)
        yield runtime
