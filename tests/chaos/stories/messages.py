"""Requests and follow-ups on the kill test's cluster, before its judge."""

import itertools

from chaos.judge import transcripts_on
from support.waiting import eventually

PATIENCE = 600
_threads = itertools.count()


def answered(cluster, threads):
    before = len(cluster.receiver.replies)
    for thread in threads:
        cluster.sender.send(thread)
    eventually(lambda: len(cluster.receiver.replies) >= before + len(threads) and cluster.is_quiet(), PATIENCE)


def two_threads_share_one_slot_until_no_point_is_new(cluster, points):
    for _ in range(5):
        before, threads = points(), [next(_threads), next(_threads)]
        answered(cluster, threads)
        answered(cluster, threads)
        if points() == before:
            return


def idle_sessions_are_compacted(cluster, _):
    eventually(lambda: any(said.texts("compaction") for said in transcripts_on(cluster.hosts["A"])), PATIENCE)


def the_host_is_away_when_work_comes(cluster, _):
    store, before = cluster.runtime.store, len(cluster.receiver.replies)
    cluster.hosts["A"].kill()
    cluster.sender.send(0)
    eventually(lambda: store.redis.exists(store.keys.parked("A")))
    cluster.hosts["A"].start()
    eventually(lambda: len(cluster.receiver.replies) > before, PATIENCE)
