import click

from shunter.scheduler.main import main


@click.command()
def scheduler() -> None:
    """Turn timers and host events into jobs. It starts neither Redis nor OpenCode."""
    main()
