import click

from shunter.worker.main import main


@click.command()
def worker() -> None:
    """Run jobs. It starts neither Redis nor OpenCode."""
    main()
