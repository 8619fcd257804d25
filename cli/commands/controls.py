"""Commands for what only a person may do: answer a request, grant budget, pause, drain."""

import click

from shunter.cli.connecting import connect
from shunter.cli.output import json_option, say, show
from shunter.shared.operations import controls
from shunter.shared.operations.controls import answer
from shunter.shared.runtime import Runtime
from shunter.shared.validation import validated
from shunter.shared.wire import View


@click.command()
@click.argument("name", metavar="ID")
@click.argument("words", metavar="[ANSWER]", nargs=-1)
@click.option("--always", is_flag=True, help="Add the domain to its project's allow_hosts in shunter.toml.")
@json_option
def approve(name: str, words: tuple[str, ...], always: bool, as_json: bool) -> None:
    """Allow what a Worker asks for, this once, ANSWER its question, or approve the plan of the ticket ID.

    A domain is allowed for its ticket.
    """
    runtime = connect()
    lasting = _allow_always(runtime, name) if always else ""
    given = answer(runtime.store, name, granted=True, text=" ".join(words))
    show(given, as_json, lambda _: say(f"Approved {given['id']}.{lasting}"))


def _allow_always(runtime: Runtime, name: str) -> str:
    from shunter.cli.project import config_file  # late, since it is slow to import

    project, domain = controls.domain_asked_for(runtime.store, name)
    listed, path = runtime.options.projects[project].sandbox.allow_hosts, runtime.machine.config_file
    config_file.write(path, project, {"sandbox": {"allow_hosts": list(dict.fromkeys([*listed, domain]))}})
    return f" {path} now lists {domain} for {project}; `shunter restart` applies that to other tickets."


@click.command()
@click.argument("name", metavar="ID")
@click.argument("words", metavar="[REASON]", nargs=-1)
@json_option
def deny(name: str, words: tuple[str, ...], as_json: bool) -> None:
    """Refuse what a Worker asks for. It is told the REASON, and goes on. Denying a plan cancels its ticket."""
    given = answer(connect().store, name, granted=False, text=" ".join(words))
    show(given, as_json, lambda _: say(f"Denied {given['id']}."))


@click.command()
@click.argument("ticket", required=False)
@click.option("--thread", help="Raise this thread's budget, not a ticket's.")
@click.option("--day", is_flag=True, help="Raise today's budget, not a ticket's.")
@click.option("--dollars", type=float, help="How much more.  [default: the usual budget again]")
@json_option
def grant(ticket: str | None, thread: str | None, day: bool, dollars: float | None, as_json: bool) -> None:
    """Let TICKET, a thread or the day, spend more. Work that the budget stopped continues in the same session."""
    request = validated(controls.Grant, {"ticketID": ticket, "threadID": thread, "day": day, "dollars": dollars})
    show(controls.grant(connect().store, request), as_json, _show_grant)


def _show_grant(found: View) -> None:
    say(f"Granted more to {found.get('id', 'today')}.")
    if "waiting" in found:
        say(f"It still waits: {found['waiting']}", fg="yellow")


@click.command()
def pause() -> None:
    """Hold deliveries, dispatches and upkeep. Messages are still accepted, and runs in hand go on to their end."""
    controls.pause(connect().store)
    say("Paused. `shunter resume` lets work go on.")


@click.command()
def resume() -> None:
    """End a pause, and try at once any provider that refused the account."""
    controls.resume(connect().store)
    say("Resumed.")


@click.command()
@click.argument("host")
@click.option("--undo", is_flag=True, help="Let it take new Workers again.")
def drain(host: str, undo: bool) -> None:
    """Give HOST no new Workers. Those that it has go on, and still get their follow-ups."""
    found = controls.drain(connect().store, host, drained=not undo)
    say(f"{host} takes new Workers again." if undo else f"{host} is draining; {found['running']} Workers run on it.")
