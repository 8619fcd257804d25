import click
from click.shell_completion import get_completion_class


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands and options in SHELL.

    \b
    bash, in ~/.bashrc:   eval "$(shunter completion bash)"
    zsh, in ~/.zshrc:     eval "$(shunter completion zsh)"
    fish, in config.fish: shunter completion fish | source
    """
    completer = get_completion_class(shell)
    assert completer, "click has all three"
    click.echo(completer(context.find_root().command, {}, "shunter", "_SHUNTER_COMPLETE").source())
