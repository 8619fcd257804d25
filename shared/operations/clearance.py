"""Whether the channels may start: each has its secrets, and a stranger's words cannot lead a Worker to Shunter's."""

import os
from contextlib import suppress

from shunter.shared.channels import channel
from shunter.shared.config.sources import channels_in, secret_names
from shunter.shared.errors import SetupError, UnavailableError
from shunter.shared.lifecycle.installation import installation
from shunter.shared.runtime import Runtime
from shunter.shared.store.transition import transact

_CLEARED_SECONDS = 60
_WITHIN_REACH = """
printf '\\0'
for name; do
  case $name in
    /*) [ ! -r "$name" ] ;;
    *) [ -z "$(printenv "$name")" ] ;;
  esac || printf '%s\\0' "$name"
done"""

_cleared_until: dict[str, float] = {}


def check_channels(runtime: Runtime) -> None:
    """As a process starts. A host that is away is asked later, before any of a channel's words reach it."""
    for name in channels_in(runtime.options.sources):
        channel(runtime.options, name)
        with suppress(UnavailableError):
            _check_reach(runtime, name)


def check_host(runtime: Runtime, name: str) -> None:
    if _cleared_until.get(name, 0) < (now := runtime.store.now()):
        _check_reach(runtime, name)
        _cleared_until[name] = now + _CLEARED_SECONDS


def secrets(runtime: Runtime) -> list[str]:
    """All that must not be posted."""
    own, machine = transact(runtime.store, installation), runtime.machine
    values = [os.environ.get(name) for name in secret_names(runtime.options.sources)]
    values += [own.api_token, own.router_token, machine.token, machine.opencode_password, machine.named_redis_url]
    return [value for value in values if value]


def _check_reach(runtime: Runtime, name: str) -> None:
    if channels_in(runtime.options.sources)[name].trust_workers:
        return
    machine = runtime.machine
    private = [machine.home, machine.token_file, machine.redis_socket, machine.config_file]
    variables = ["SHUNTER_TOKEN", "SHUNTER_REDIS_URL", *secret_names(runtime.options.sources)]
    if found := runtime.host.shell.run(_WITHIN_REACH, *map(str, private), *variables).split("\0")[1:-1]:
        raise SetupError(
            f"sources.{name} does not start, since its Workers could read {', '.join(found)}; run OpenCode as another "
            "user or on another machine, with no access to these, or set trust_workers = true to accept the risk"
        )
