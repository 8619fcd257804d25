import click

from shunter.cli.connecting import with_redis
from shunter.cli.output import json_option, say, show
from shunter.shared.idle import savings as operation
from shunter.shared.wire import View

_LINES = {"keepAlives": "Keep-alives", "compactions": "Compactions", "saved": "Saved, on returns"}


@click.command()
@json_option
def savings(as_json: bool) -> None:
    """Show what idle upkeep spent, against what it saved."""
    with with_redis() as runtime:
        show(operation.savings(runtime.store), as_json, _in_words)


def _in_words(found: View) -> None:
    if not found["models"]:
        say("Idle upkeep has spent nothing so far.")
        return
    for model in found["models"]:
        say(model["model"], bold=True)
        for name, label in _LINES.items():
            say(f"  {label:<18}{model[name]['count']:>7,}  {_amount(model[name])}")
        say(f"  {_verdict(model['net'])}")
        if model["keepAlivesStopped"]:
            say("  Keep-alives are off for a day: they brought no cache hits. Check cache_ttl_seconds.", fg="yellow")
    if len(found["models"]) > 1:
        say(f"In all: {_verdict(found['net'])}", bold=True)
    say(
        "\nThe host reports no usage for a keep-alive, and a saving is measured against what a return would have cost."
        "\nTokens are weighted by price: one is an uncached input token.",
        dim=True,
    )


def _verdict(net: View) -> str:
    is_loss = net["dollars" if "dollars" in net else "tokens"] < 0
    size = net | {unit: -net[unit] for unit in ("dollars", "tokens") if unit in net} if is_loss else net
    return f"{'A loss' if is_loss else 'A gain'} of {_amount(size)}"


def _amount(amount: View) -> str:
    figure = f"{amount['tokens']:,} tokens"
    if "dollars" in amount:
        figure = f"{'-' if amount['dollars'] < 0 else ''}${abs(amount['dollars']):,.4f}, {figure}"
    return figure + (" (estimated)" if amount["estimated"] else "")
