"""How long each page of the board takes with a large history, and whether open boards slow intake.

    PYTHONPATH=tests .venv/bin/python -m bench.board

The store is filled as in bench.history, with 90 days of spending besides. Intake is then timed with only `web` running,
one trigger a request, in turns with and without the boards. Each trigger changes what every board shows. A board is
the stream that a page's script holds open, read by another process; no browser runs.
"""

import asyncio
import multiprocessing
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.synchronize import Event

import click
import psutil

from bench.history import THREAD, Subject
from bench.rig.deployment import on_real_host
from shunter.shared.records.spend import Spend
from shunter.shared.store import ledger
from shunter.shared.store.transition import Transition, transact
from support.stack import Stack
from support.waiting import PATIENCE

SLOWEST_PAGE_MILLISECONDS = 100
LEAST_INTAKE_RATIO = 0.9
_TURN_SECONDS = 3


def spend(tx: Transition) -> None:
    for days_ago in range(1, 90):
        for account in (ledger.TOTAL, *(f"{ledger.PROJECT}{number}" for number in range(8))):
            amount = Spend(dollars=1, tokens=1000, prompt_tokens=900, cached_tokens=700)
            ledger.add(tx, tx.keys.day_spend(ledger.day(tx.now - days_ago * 86400)), account, amount)


def page_milliseconds(stack: Stack, path: str, rounds: int) -> list[float]:
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        assert stack.http("GET", path).status == 200, path
        times.append((time.perf_counter() - began) * 1000)
    return times


def watch(port: int, token: str, paths: list[str], all_open: Event) -> None:
    async def keep_reading(path: str, barrier: asyncio.Barrier) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        headers = f"Host: 127.0.0.1\r\nAuthorization: Bearer {token}\r\nAccept: text/event-stream"
        writer.write(f"GET {path} HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        await reader.readuntil(b"data: ")
        await barrier.wait()
        all_open.set()
        while await reader.read(1 << 20):
            pass

    async def read_all() -> None:
        barrier = asyncio.Barrier(len(paths))
        await asyncio.gather(*(keep_reading(path, barrier) for path in paths))

    asyncio.run(read_all())


@contextmanager
def open_boards(stack: Stack, paths: list[str]) -> Iterator[None]:
    forks = multiprocessing.get_context("forkserver")
    all_open = forks.Event()
    if not paths:
        yield
        return
    watcher = forks.Process(target=watch, args=(stack.runtime.machine.port, stack.token, paths, all_open), daemon=True)
    watcher.start()
    try:
        assert all_open.wait(PATIENCE * 2), "not every board got its first page"
        yield
    finally:
        watcher.kill()
        watcher.join()


def intake_milliseconds(stack: Stack) -> list[float]:
    times, ends = [], time.perf_counter() + _TURN_SECONDS
    while (began := time.perf_counter()) < ends:
        stack.send("One more.", "intake")
        times.append((time.perf_counter() - began) * 1000)
    return times


@click.command(help=__doc__)
@click.option("--tickets", default=100_000, show_default=True)
@click.option("--boards", default=50, show_default=True)
@click.option("--rounds", default=5, show_default=True, help="Turns of intake; each page is fetched 5 times as often.")
def main(tickets: int, boards: int, rounds: int) -> None:
    with on_real_host() as stack:
        stack.kill()
        subject = Subject(stack)
        click.echo(f"Storing {tickets:,} tickets...", err=True)
        subject.fill(tickets)
        transact(stack.store, spend)
        paths = ["/", "/board/tickets", "/board/tickets?q=request", "/board/tickets?q=absent", "/board/tickets?q=title"]
        paths += [f"/board/tickets/{subject.ticket.id}", f"/board/thread?threadID={THREAD}", "/board/messages"]
        paths += ["/board/costs", "/board/costs?days=90", "/board/system", "/docs", "/metrics"]
        pages = {path: page_milliseconds(stack, path, rounds * 5) for path in paths}

        stack.kill("worker", "scheduler")
        cases = {"none": [], "the same page": ["/"] * boards, "each its own": [f"/?{n}" for n in range(boards)]}
        turns, cpu_seconds = defaultdict(list), defaultdict(float)
        web = psutil.Process(stack.processes["web"][0].pid)
        for _ in range(rounds):
            for case, watched in cases.items():
                with open_boards(stack, watched):
                    before = sum(web.cpu_times())
                    turns[case].append(intake_milliseconds(stack))
                    cpu_seconds[case] += sum(web.cpu_times()) - before

    click.echo(f"{'ms':<40}{'median':>8}{'first':>8}{'worst':>8}")
    for path, times in pages.items():
        click.echo(f"{path:<40}{statistics.median(times):>8.1f}{times[0]:>8.1f}{max(times[1:]):>8.1f}")
    click.echo(
        f"\n{f'intake, with {boards} boards':<40}{'a second':>9}{'ratio':>7}{'p50 ms':>8}{'p99 ms':>8}  web's CPU"
    )
    rates = {case: statistics.median(map(len, taken)) / _TURN_SECONDS for case, taken in turns.items()}
    for case, taken in turns.items():
        centiles = statistics.quantiles([each for times in taken for each in times], n=100)
        click.echo(f"{case:<40}{rates[case]:>9.0f}{rates[case] / rates['none']:>7.2f}", nl=False)
        each = cpu_seconds[case] / sum(map(len, taken)) * 1000
        click.echo(f"{centiles[49]:>8.2f}{centiles[98]:>8.2f}  {each:.2f} ms a trigger")
    is_slow = max(map(statistics.median, pages.values())) > SLOWEST_PAGE_MILLISECONDS
    sys.exit(is_slow or min(rates.values()) < rates["none"] * LEAST_INTAKE_RATIO)


if __name__ == "__main__":
    main()
