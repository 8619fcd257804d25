import json
from pathlib import Path

import click

from shunter.shared.config import read_machine
from shunter.shared.idle import simulate as simulation
from shunter.shared.opencode.server import Server

_MEANINGS = {
    "nothing": "let every cache lapse",
    "plugin": "compact a set time after each run, even if the cache is cold by then",
    "fixed": "the same, but never after the cache's deadline",
    "cost": "keep alive, compact or let lapse, whichever is expected to cost least",
    "oracle": "the least that knowing the future would cost",
}


@click.command()
@click.argument("file", metavar="[FILE.csv]", type=click.Path(path_type=Path), required=False)
@click.option("--host", "from_host", is_flag=True, help="Replay your own OpenCode history, which is only read.")
@click.option(
    "--sessions",
    type=click.IntRange(1, 1_000_000),
    default=500,
    show_default=True,
    help="With --host: how many of the newest.",
)
@click.option(
    "--ttl",
    type=click.IntRange(1, 86_400),
    default=300,
    show_default=True,
    metavar="SECONDS",
    help="The cache's lifetime.",
)
@click.option("--json", "as_json", is_flag=True, help="Print each policy's ratio as JSON.")
def simulate(file: Path | None, from_host: bool, sessions: int, ttl: int, as_json: bool) -> None:
    """Replay past requests, and show what idle time would have cost under each policy.

    The file has a row for each model request, with the columns trace, t, in, prefix_shared, static_tokens, stop and
    api_time.
    """
    if from_host == (file is not None):
        raise click.UsageError("give either a file or --host")
    traces = simulation.read_traces(file) if file else simulation.host_traces(Server(read_machine()).host, sessions)
    ratios = simulation.simulate(traces, ttl)
    if as_json:
        click.echo(json.dumps(ratios))
        return
    requests = sum(len(trace.requests) for trace in traces)
    click.echo(f"Sessions: {len(traces):,}. Requests: {requests:,}. Cache lifetime: {ttl:,} s.")
    click.echo("The idle bill, as a ratio to doing nothing:\n")
    for policy, ratio in ratios.items():
        click.echo(f"  {policy:<8}{ratio:6.3f}  {_MEANINGS[policy]}")
