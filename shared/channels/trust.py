"""Checks that each channel has its secrets, and that a stranger's words cannot lead a Worker to Shunter's."""

from collections.abc import Mapping
from contextlib import suppress

from shunter.shared.channels import channel
from shunter.shared.config.sources import channels_in, secret_names
from shunter.shared.errors import InvalidError, SetupError, UnavailableError
from shunter.shared.lifecycle import alerts
from shunter.shared.rules import addresses
from shunter.shared.runtime import Runtime
from shunter.shared.store.transition import transact

_WITHIN_REACH = """
printf '\\0'
for name; do
  case $name in
    /*) [ ! -r "$name" ] ;;
    *) [ -z "$(printenv "$name")" ] ;;
  esac || printf '%s\\0' "$name"
done"""


def check_channels(runtime: Runtime) -> None:
    """Checks every channel as a process starts. A host that is away is asked when a Worker is to start on it."""
    for name in channels_in(runtime.options.sources):
        channel(runtime.options, name)
        for host in runtime.options.host_names:
            with suppress(UnavailableError):
                check_host(runtime.at(host), name)


def check_worker(runtime: Runtime, thread_id: str) -> None:
    """Checks the host before a channel's Worker starts.

    The cause names the operator's files, so only they are told it.
    """
    name = addresses.source_and_place(thread_id)[0]
    if name not in channels_in(runtime.options.sources):
        return
    cause = f"clearance-{name}-{runtime.host_name}"
    try:
        check_host(runtime, name)
    except SetupError as error:
        text = str(error)
        transact(runtime.store, lambda tx: alerts.fire(tx, cause, text))
        raise InvalidError(
            "no Worker may start for this channel until its operator has seen `shunter status`"
        ) from None
    transact(runtime.store, lambda tx: alerts.clear(tx, cause))


def check_host(runtime: Runtime, name: str) -> None:
    options, machine = runtime.options, runtime.machine
    source = channels_in(options.sources)[name]
    projects = [project for project in source.projects if runtime.host_name in options.hosts_with(project)]
    if source.trust_workers or not projects:
        return
    variables = [*operators_variables(runtime.environ), *secret_names(options.sources)]
    # Where the sandbox is on and does not work, no Worker starts.
    if all(options.sandbox_of(project).is_on for project in projects):
        if given := [variable for variable in variables if variable in options.env]:
            raise SetupError(f"sources.{name} does not start, since its Workers get {given[0]}; take that out of `env`")
        return
    private = [machine.home, machine.token_file, machine.redis_socket, machine.config_file]
    if found := runtime.shell.run(_WITHIN_REACH, *map(str, private), *variables).split("\0")[1:-1]:
        where = f" on {runtime.host_name}" if options.hosts else ""
        raise SetupError(
            f"sources.{name} does not start, since its Workers{where} could read {', '.join(found)}; turn the sandbox "
            "on, run OpenCode as another user or on another machine, or set trust_workers = true to accept the risk"
        )


def operators_variables(environ: Mapping[str, str]) -> list[str]:
    """Lists the variables that make their holder the operator.

    Unless Shunter uses it, REDIS_URL is some project's own.
    """
    is_ours = environ.get("REDIS_URL") and not environ.get("SHUNTER_REDIS_URL")
    return ["SHUNTER_TOKEN", "SHUNTER_REDIS_URL", *(["REDIS_URL"] if is_ours else [])]
