import click

from shunter.web.main import main


@click.command()
def web() -> None:
    """Run the HTTP API and the Router's tools. It starts neither Redis nor OpenCode."""
    main()
