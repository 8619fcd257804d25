"""Runs a stack's `worker` and `shunter prune` with the traps laid, and kills what a sprung trap asks for."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial

import psutil

from chaos.cluster import start_patched
from chaos.code import traps
from chaos.code.cases import Victim
from shunter.cli.supervisor import process
from support import processes

_PRUNE = ["prune", "--worktrees-older-than", "0s"]
_PRUNE_SECONDS = 300


class Killer:
    def __init__(self, stack, laid, sabotage=None, *, workers=1):
        self._stack, self._traps, self._patch = stack, laid, partial(_patch, sabotage)
        self._lock, self._pruning, self._strikes = threading.Lock(), None, 0
        self._workers = workers

    @contextmanager
    def watching(self):
        done = threading.Event()
        self.restart_worker()
        with ThreadPoolExecutor(1) as pool:
            watch = pool.submit(self._watch, done)
            try:
                yield
            finally:
                done.set()
                for trap in self._traps:
                    trap.release()
                watch.result()

    def restart_worker(self):
        stack = self._stack
        with self._lock:
            stack.kill("worker")
            # Every lease is a dead worker's. Ending them early only saves the wait.
            for lease in stack.redis.zrange(stack.keys.leases, 0, -1):
                stack.redis.zadd(stack.keys.leases, {lease: 0}, xx=True)
            stack.processes["worker"] += [self._start_worker() for _ in range(self._workers)]

    def prune(self):
        """Runs `shunter prune`, and again for as long as a kill has struck meanwhile."""
        stack, strikes = self._stack, None
        streams = [stack.log_file.with_name(f"prune.{name}") for name in ("stdin", "stdout", "stderr")]
        while strikes != self._strikes:
            with self._lock:
                strikes = self._strikes
                self._pruning = processes._fork(_run_patched, self._patch, stack.environ, stack.project, streams)
            self._pruning.join(_PRUNE_SECONDS)
            self._pruning.kill()
        assert self._pruning.exitcode == 0, streams[2].read_text()

    def _watch(self, done):
        while not done.wait(0.02):
            for trap in self._traps:
                if not trap.has_struck and (script := trap.caught()):
                    trap.has_struck = True
                    self._strike(trap, script)
                    trap.release()

    def _strike(self, trap, script):
        stack, host, victim = self._stack, self._stack.host, trap.kill.victim
        with self._lock:
            self._strikes += 1
            if victim in (Victim.SCRIPT, Victim.SHELL):
                self._kill_script(script, with_children=victim is Victim.SCRIPT)
            elif victim is Victim.HOST:
                host._child.kill()
                host._child.wait()
                host.start()
            elif victim is Victim.TICKET:
                worker = stack.get(f"/v1/threads/{trap.thread}")["workers"][-1]
                stack.post("/v1/abort", {"sessionID": worker["sessionID"]})
            elif self._pruning:
                self._pruning.kill()
        if victim is Victim.WORKER and self._workers > 1 and self._strikes % 2:
            self._replace_one_worker()
        elif victim is Victim.WORKER:
            self.restart_worker()

    def _replace_one_worker(self):
        """Its leases run out by themselves, since they cannot be told from those of the one that goes on."""
        with self._lock:
            oldest = self._stack.processes["worker"].pop(0)
            oldest.kill()
            oldest.join()
            self._stack.processes["worker"].append(self._start_worker())

    def _start_worker(self):
        return start_patched("worker", self._stack.environ, self._stack.log_file, self._patch)

    def _kill_script(self, pid, *, with_children):
        with suppress(psutil.Error):
            # One that was not held may have ended, and its ID may be another process's by now.
            if (script := psutil.Process(pid)).environ().get("HOME") != str(self._stack.host.home):
                return
            if with_children:
                process.kill([script])
            else:
                script.kill()


def _patch(sabotage):
    if sabotage:
        sabotage()
    traps.lay_in_scripts()


def _run_patched(patch, environ, directory, streams):
    patch()
    processes._run_command(_PRUNE, environ, directory, streams)
