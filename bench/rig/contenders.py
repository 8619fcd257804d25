"""Shunter and a peer behind one face, and what is measured of both."""

import itertools
import os
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import psutil

from bench.rig.crowd import Crowd
from bench.rig.deployment import BIN, Deployment
from bench.rig.fast_host import marked
from shunter.cli.supervisor import process
from shunter.shared import ids
from support.waiting import eventually

LIST = 100

_numbers = itertools.count()


@dataclass(frozen=True)
class Round:
    a_second: float
    cpu_milliseconds: float  # for each trigger, in the sender, the worker and Redis
    round_trips: float  # to Redis, for each trigger


class Contender:
    name: str

    def __init__(self, deployment: Deployment) -> None:
        self.deployment = deployment

    def send(self, triggers: list[dict[str, Any]]) -> None:
        raise NotImplementedError

    def settle(self) -> None:
        """Waits until each delivery is on record."""
        raise NotImplementedError

    def tidy(self) -> None:
        """Between rounds."""

    def deliver(self, threads: Sequence[str]) -> Round:
        """One trigger for each entry, in lists. Timed from the first list to the last trigger's arrival at the host."""
        triggers, (cpu, reads), began = _triggers(threads), self._spent(), time.time()
        for first in range(0, len(triggers), LIST):
            self.send(triggers[first : first + LIST])
        arrived = self._arrivals(triggers)
        self.settle()
        cpu_after, reads_after = self._spent()
        self.tidy()
        count = len(triggers)
        return Round(count / (max(arrived) - began), (cpu_after - cpu) * 1000 / count, (reads_after - reads) / count)

    def latencies(self, threads: Sequence[str], *, pause: float) -> list[float]:
        """Milliseconds from each call to the prompt's arrival at the host."""
        taken = []
        for trigger in _triggers(threads):
            began = time.time()
            self.send([trigger])
            time.sleep(pause)  # first, so that asking the host is not in the delivery's way
            taken.append((self._arrivals([trigger])[0] - began) * 1000)
        self.settle()
        self.tidy()
        return taken

    def acknowledge(self, threads: Sequence[str]) -> Round:
        """With no worker running."""
        triggers, (cpu, reads), began = _triggers(threads), self._spent(), time.time()
        for first in range(0, len(triggers), LIST):
            self.send(triggers[first : first + LIST])
        seconds, (cpu_after, reads_after), count = time.time() - began, self._spent(), len(triggers)
        return Round(count / seconds, (cpu_after - cpu) * 1000 / count, (reads_after - reads) / count)

    def _arrivals(self, triggers: list[dict[str, Any]]) -> list[float]:
        """Checks that each came once, and in its thread's order."""
        sent, came = defaultdict(list), defaultdict(list)
        for trigger in triggers:
            sent[trigger["threadID"]].append(int(trigger["id"]))
        arrivals = self.deployment.host.arrivals(len(triggers))
        for session, number, _ in arrivals:
            came[session].append(number)
        assert sorted(sent.values()) == sorted(came.values()), f"{self.name} lost, doubled or reordered a trigger"
        return [at for _, _, at in arrivals]

    def _spent(self) -> tuple[float, int]:
        """The CPU seconds of this process and all that it started, and how often Redis has read from a client."""
        everyone = [psutil.Process(), *psutil.Process().children(recursive=True)]
        seconds = sum(sum(member.cpu_times()[:2]) for member in everyone)
        return seconds, self.deployment.redis.info("stats")["total_reads_processed"]


class Shunter(Contender):
    name = "Shunter"

    def __init__(self, deployment: Deployment, threads: Sequence[str]) -> None:
        super().__init__(deployment.start("worker", "scheduler"))
        self._crowd = Crowd(deployment)
        self._workers = dict(zip(threads, self._crowd.add(threads), strict=True))
        self._unread: set[str] = set()

    def send(self, triggers: list[dict[str, Any]]) -> None:
        self._crowd.send(triggers)
        self._unread.update(trigger["threadID"] for trigger in triggers)

    def settle(self) -> None:
        eventually(lambda: not self.deployment.redis.exists(self.deployment.keys.pending("main")))
        eventually(lambda: not self.deployment.redis.exists(self.deployment.keys.queue, self.deployment.keys.leases))

    def tidy(self) -> None:
        self._crowd.read_transcripts([self._workers[thread] for thread in self._unread])
        self._unread.clear()

    def stop(self) -> None:
        self.deployment.kill()


class Peer(Contender):
    def __init__(self, deployment: Deployment, module: str, threads: Sequence[str]) -> None:
        super().__init__(deployment)
        os.environ.update(deployment.environ)  # a peer's module connects as it is imported, here and in its worker
        self._queue, self._pipeline = import_module(f"bench.peers.{module}"), import_module("bench.peers.pipeline")
        self.name, self.batch = self._queue.NAME, 1
        self._pipeline.know({thread: ids.fresh("ses_", 24) for thread in threads})
        program, *arguments = self._queue.WORKER.split()
        self._worker = process.spawn([BIN / program, *arguments], deployment.log_file, os.environ)

    def send(self, triggers: list[dict[str, Any]]) -> None:
        self._queue.enqueue(self._pipeline.accept(triggers), self.batch)

    def settle(self) -> None:
        eventually(self._pipeline.is_settled)

    def stop(self) -> None:
        if self._worker.poll() is None:
            process.end([psutil.Process(self._worker.pid)], grace_seconds=0.2)


def _triggers(threads: Sequence[str]) -> list[dict[str, Any]]:
    numbered = zip(threads, _numbers, strict=False)
    return [{"source": "bench", "id": str(n), "threadID": thread, "text": marked(n)} for thread, n in numbered]
