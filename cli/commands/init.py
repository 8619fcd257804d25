import click

from shunter.cli.config_template import template
from shunter.cli.output import say
from shunter.shared.config import read_machine
from shunter.shared.errors import SetupError


@click.command()
@click.option("--force", is_flag=True, help="Replace the file if there is one.")
@click.option("--print", "only_print", is_flag=True, help="Print it, and write nothing.")
def init(force: bool, only_print: bool) -> None:
    """Write a shunter.toml with every option explained and commented out, at SHUNTER_CONFIG if that is set."""
    if only_print:
        click.echo(template(), nl=False)
        return
    path = read_machine().config_file
    if path.exists() and not force:
        raise SetupError(f"{path} exists; --print shows what would be written, and --force replaces it")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(template(), encoding="utf-8")
    except OSError as error:
        raise SetupError(f"cannot write {path}: {error.strerror}; set SHUNTER_CONFIG to a place of yours") from None
    say(f"Wrote {path}. Edit it, start Shunter with `shunter up`, and check it with `shunter doctor`.")
