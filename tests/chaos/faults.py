"""What the kill test does to a cluster. Each fault lasts for about the time given, and has ended when it returns."""

import os
import signal
import time
from dataclasses import dataclass

from shunter.shared.polling import poll
from shunter.worker.threaded import LEASE_SECONDS
from support.processes import KINDS

# The requests that change something, on each path.
_WRITES = {
    "host A": r"^(POST|DELETE) /api/(session|shell)",
    "host B": r"^(POST|DELETE) /api/(session|shell)",
    "web": r"^POST /hooks|tools/call",
    "redis": r'"versions"',
    "receiver": r"^POST ",
}


@dataclass(frozen=True)
class Fault:
    act: str
    target: str
    seconds: float
    machine: int = 0

    def __str__(self):
        return f"{self.act} {self.target}"

    def strike(self, cluster):
        {"kill": self._kill, "pause": self._pause, "cut": self._cut, "lose answers of": self._lose}[self.act](cluster)

    def _kill(self, cluster):
        if self.target in KINDS:
            cluster.kill(self.target, self.machine)
            time.sleep(self.seconds)
            cluster.start(self.target, self.machine)
            return
        server = cluster.redis if self.target == "redis" else cluster.hosts[self.target.removeprefix("host ")]
        server.kill()
        time.sleep(self.seconds)
        server.start()

    def _pause(self, cluster):
        pid = cluster.processes[self.target, self.machine].pid
        os.kill(pid, signal.SIGSTOP)
        time.sleep(LEASE_SECONDS + 1 + self.seconds)
        os.kill(pid, signal.SIGCONT)

    def _cut(self, cluster):
        proxy = cluster.proxies[self.target]
        proxy.refusing = True
        proxy.cut()
        time.sleep(self.seconds)
        proxy.refusing = False

    def _lose(self, cluster):
        proxy = cluster.proxies[self.target]
        enough = proxy.answers_lost + 3
        proxy.lose_answers(_WRITES[self.target])
        poll(lambda: proxy.answers_lost, until=lambda lost: lost >= enough, seconds=1 + self.seconds)
        proxy.lose_answers(None)


EVERY_KIND = [
    *(("kill", target) for target in (*KINDS, "worker", "redis", "host A", "host B")),
    *(("pause", target) for target in KINDS),
    *((act, target) for target in _WRITES for act in ("cut", "lose answers of")),
]


def rounds(chance, count, kinds=EVERY_KIND):
    """Each kind comes once before any comes again. A round is up to three faults at once, on different targets."""
    deck = [kind for _ in range(count // len(kinds) + 1) for kind in chance.sample(kinds, len(kinds))][:count]
    planned, size = [], 0
    for act, target in deck:
        if not planned or len(planned[-1]) == size or any(fault.target == target for fault in planned[-1]):
            planned.append([])
            size = chance.randint(1, 3)
        planned[-1].append(Fault(act, target, chance.uniform(0.1, 1), chance.randrange(2)))
    return planned
