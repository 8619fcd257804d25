"""Kills a worker process just after each write to Redis and each outside call that changes something, once each."""

import os
import re
import signal
import sys
import threading
import time
from functools import partial, wraps
from pathlib import Path

from chaos.cluster import Cluster
from chaos.killing import settled_verdict
from shunter.shared.channels import http
from shunter.shared.opencode.client import Client
from shunter.shared.store.transition import Transition
from shunter.worker.threaded import ThreadedWorker

_IDS = re.compile(r"\b(ses|msg|sh)_\w+")
_PASSING_THROUGH = ("transact", "decide")
_current = threading.local()


def crash_once_at_each_point(folder, wanted):
    """Runs in the worker process. A point is a job and the step just made; its file says that it has been hit."""

    def passed(step):
        point = f"{getattr(_current, 'job', None)} after {step}"
        if hasattr(_current, "job") and re.search(wanted, point):
            try:
                (folder / point.replace("/", " ")).touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)

    def after(function, name_step):
        @wraps(function)
        def wrapped(*arguments, **keywords):
            result = function(*arguments, **keywords)
            if step := name_step(result, *arguments):
                passed(step)
            return result

        return wrapped

    perform = ThreadedWorker._perform

    def perform_named(worker, lease, fields):
        _current.job = re.search(r"\w+", fields[fields.index(b"description") + 1].decode())[0]
        return perform(worker, lease, fields)

    ThreadedWorker._perform = perform_named
    Transition.commit = after(Transition.commit, _commit_step)
    Client.call = after(Client.call, lambda _, __, method, path, *___: method != "GET" and _call_step(method, path))
    http.call = after(http.call, lambda *_: "posting the reply")


def _commit_step(committed, tx):
    """Named for where it was asked for and the jobs that it queued, which tells a job's outcomes apart."""
    changed = any(read.record and read.record.version != read.version for read in tx._reads.values())
    if not (committed and (changed or tx._commands or tx._jobs)):
        return None
    frame = sys._getframe(2)
    while frame.f_code.co_name in _PASSING_THROUGH:
        frame = frame.f_back
    queued = " ".join(sorted({call.job for call in tx._jobs})) or "nothing"
    return f"the commit at {Path(frame.f_code.co_filename).name}:{frame.f_lineno}, which queued {queued}"


def _call_step(method, path):
    return f"{method} {_IDS.sub('ID', path)}"


def sweep(folder, wanted, stories):
    """Plays each story, which is given the cluster and a count of the points so far. Gives the points and verdict."""
    hit = folder / "points"
    hit.mkdir()
    config = "max_workers = 1\nwatchdog.interval_seconds = 5"
    patch = partial(crash_once_at_each_point, hit, wanted)
    with Cluster(folder, hosts="A", machines=1, config=config, patch=patch) as cluster:
        done = threading.Event()
        reviver = threading.Thread(target=_keep_reviving, args=(cluster, done))
        reviver.start()
        try:
            for story in stories:
                story(cluster, lambda: len(list(hit.iterdir())))
            verdict = settled_verdict(cluster, patience=30)
        finally:
            done.set()
            reviver.join()
    del verdict.wrong["processes that died"]
    return sorted(point.name for point in hit.iterdir()), verdict


def _keep_reviving(cluster, done):
    store = cluster.runtime.store
    while not done.is_set():
        if cluster.processes["worker", 0].is_alive():
            time.sleep(0.01)
            continue
        # Every lease is the dead worker's. Ending them now only saves the wait.
        for lease in store.redis.zrange(store.keys.leases, 0, -1):
            store.redis.zadd(store.keys.leases, {lease: 0}, xx=True)
        cluster.start("worker", 0)
