import itertools
from collections import Counter

import pytest

from chaos import crash_points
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


@pytest.mark.timeout(1200)
def test_a_crash_after_any_write_or_outside_call_of_any_job_loses_and_doubles_nothing(tmp_path):
    stories = [
        two_threads_share_one_slot_until_no_point_is_new,
        idle_sessions_are_compacted,
        the_host_is_away_when_work_comes,
    ]

    points, verdict = crash_points.sweep(tmp_path, "", stories)

    by_job = Counter(point.split()[0] for point in points)
    print(f"\n{len(points)} crash points: {dict(by_job)}\n{verdict.seen}")
    assert verdict.failures == {}
    assert {"route", "deliver", "dispatch", "admit", "sync", "verify", "post", "do_upkeep", "unpark"} <= set(by_job)
