import sys

import click

from shunter.cli.supervisor import detached, foreground


@click.command()
@click.option("--detach", "-d", is_flag=True, help="Return once Shunter answers, and leave it running.")
def up(detach: bool) -> None:
    """Start Redis, OpenCode and Shunter's three processes, and restart a process that dies.

    Redis is started unless REDIS_URL names one. Your own OpenCode service is used unless OPENCODE_URL names a server.
    """
    if detach:
        click.echo(f"{detached.start()}\n`shunter down` stops it.")
    else:
        foreground.run(lambda whereabouts: click.echo(f"{whereabouts}\nCtrl-C stops it."), echo=sys.stderr)
