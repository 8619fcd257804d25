"""Follow-ups to running Workers: Shunter, then each peer, on one Redis and one fast stand-in for the host."""

from collections.abc import Callable
from statistics import median

import click

from bench.rig.contenders import LIST, Peer, Round, Shunter
from bench.rig.deployment import on_fast_host
from bench.rig.table import Figure, at_least, at_most, detail, middle, p99, row

PEERS = ("on_rq", "on_celery", "on_dramatiq", "on_docket")
THREADS = [f"thread-{number}" for number in range(500)]
BURST = 20
BURSTS = [thread for thread in THREADS[:100] for _ in range(BURST)]
_PAUSE_SECONDS = 0.015


def measure(contender: Shunter | Peer, rounds: int, singles: int) -> dict[str, Figure]:
    def rate(work: str, one_round: Callable[[], Round]) -> Figure:
        taken = [one_round() for _ in range(rounds)]
        figure = middle([one.a_second for one in taken], "a second")
        cpu, trips = median(one.cpu_milliseconds for one in taken), median(one.round_trips for one in taken)
        detail(f"{contender.name:<9} {work:<12} {figure!s:<36} each {cpu:.2f} ms of CPU and {trips:.2f} round trips")
        return figure

    try:
        contender.deliver(THREADS[:LIST])  # to warm up
        found = {"apart": rate("apart", lambda: contender.deliver(THREADS))}
        found["bursts"] = found["batched"] = rate("bursts", lambda: contender.deliver(BURSTS))
        if isinstance(contender, Peer):
            contender.batch = LIST
            found["batched"] = rate("batched", lambda: contender.deliver(BURSTS))
        taken = contender.latencies([THREADS[n % len(THREADS)] for n in range(singles)], pause=_PAUSE_SECONDS)
        found |= {"p50": middle(taken, "ms"), "p99": p99(taken, "ms")}
        detail(f"{contender.name:<9} {'idle':<12} {found['p50']}, p99 {found['p99']}")
    finally:
        contender.stop()
    return found | {"acknowledged": rate("acknowledged", lambda: contender.acknowledge(THREADS * 2))}


@click.command(help=__doc__)
@click.option("--rounds", default=3, show_default=True, type=click.IntRange(1))
@click.option("--singles", default=200, show_default=True, type=click.IntRange(2), help="How many latencies to take.")
@click.option("--peer", "modules", multiple=True, default=PEERS, type=click.Choice(PEERS))
def main(rounds: int, singles: int, modules: tuple[str, ...]) -> None:
    with on_fast_host() as deployment:
        ours, peers = measure(Shunter(deployment, THREADS), rounds, singles), {}
        for module in modules:
            peer = Peer(deployment, module, THREADS)
            peers[peer.name] = measure(peer, rounds, singles)

    def best(work: str, choose: Callable[..., str] = max) -> tuple[str, Figure]:
        name = choose(peers, key=lambda name: peers[name][work].value)
        return name, peers[name][work]

    row(f"Follow-ups in bursts of {BURST} on 100 threads", ours["bursts"], best("bursts"), at_least(5))
    row("The same, if the peers batch too", ours["batched"], best("batched"))
    row("Follow-ups, each on its own thread", ours["apart"], best("apart"), at_least(1))
    if "RQ" in peers:
        row("The same, against stock RQ", ours["apart"], ("RQ", peers["RQ"]["apart"]), at_least(5))
    row(f"Triggers acknowledged, in lists of {LIST}", ours["acknowledged"], best("acknowledged"), at_least(2))
    row("Accept to delivery, idle, p50", ours["p50"], best("p50", min), at_most(1))
    row("Accept to delivery, idle, p99", ours["p99"], goal=at_most(15, "ms"))


if __name__ == "__main__":
    main()
