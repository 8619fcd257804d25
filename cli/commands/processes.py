"""Commands that start and stop Shunter's processes. Each imports only what it runs."""

import sys

import click

from shunter.cli.supervisor.claim import Claim
from shunter.shared.config import read_machine


@click.command()
@click.option("--detach", "-d", is_flag=True, help="Return once Shunter answers, and leave it running.")
def up(detach: bool) -> None:
    """Start Redis, OpenCode and Shunter's three processes, and restart a process that dies.

    Redis is started unless REDIS_URL names one. Your own OpenCode service is used unless OPENCODE_URL names a server.
    """
    from shunter.cli.supervisor import detached, foreground

    if detach:
        click.echo(f"{detached.start()}\n`shunter down` stops it.")
    else:
        foreground.run(lambda whereabouts: click.echo(f"{whereabouts}\nCtrl-C stops it."), echo=sys.stderr)


@click.command()
def down() -> None:
    """Stop what `up` started. OpenCode's service is yours, and keeps running."""
    home = read_machine().home
    click.echo("Shunter has stopped." if Claim(home).end_holder() else f"Shunter is not running on {home}.")


@click.command()
def restart() -> None:
    """Apply an edit of shunter.toml, by restarting the three processes that `up` runs.

    A config that is not valid stops nothing. Redis and OpenCode keep running, and Workers go on.
    """
    from shunter.cli.output import say
    from shunter.cli.supervisor import restarts

    say(restarts.request(read_machine().home))


@click.command()
def web() -> None:
    """Run the HTTP API and the Router's tools. It starts neither Redis nor OpenCode."""
    from shunter.web.main import main

    main()


@click.command()
def worker() -> None:
    """Run jobs. It starts neither Redis nor OpenCode."""
    from shunter.worker.main import main

    main()


@click.command()
def scheduler() -> None:
    """Turn timers and host events into jobs. It starts neither Redis nor OpenCode."""
    from shunter.scheduler.main import main

    main()
