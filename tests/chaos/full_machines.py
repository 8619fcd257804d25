"""A machine that dies, and one that is cut off."""

import time
from functools import partial

import pytest

from chaos.cluster import Cluster, start_patched
from chaos.holding import a_delivery_in_hand
from chaos.killing import RECOVERY_SECONDS, seconds_to_resume, settled_verdict
from chaos.namespaces import NEAR, Link, enter
from chaos.proxy import Proxy
from support.waiting import eventually

JOB_KINDS = ("worker", "scheduler")


def test_a_killed_processs_job_runs_again_within_ten_seconds(stack):
    stack.ask("First.")
    stack.quiet()
    with a_delivery_in_hand(stack, "Second.") as trigger:
        stack.kill("worker")
        killed_at = time.time()

    stack.start("worker")
    eventually(lambda: "delivered" in stack.stages(trigger))

    print(f"\nits message was delivered {time.time() - killed_at:.1f} s after the kill")
    assert time.time() - killed_at < RECOVERY_SECONDS


@pytest.mark.timeout(300)
def test_a_machine_that_is_cut_off_loses_its_jobs_to_another_and_doubles_nothing_when_it_is_back(tmp_path):
    with Link() as link, Cluster(tmp_path, hosts="A", machines=1) as cluster:
        store, config = cluster.runtime.store, (tmp_path / "shunter.toml").read_text()
        relays = {name: Proxy(proxy.port, listener=link.listener()) for name, proxy in cluster.proxies.items()}
        for name, relay in relays.items():
            cluster.callback(relay.close)
            config = config.replace(cluster.proxies[name].url, relay.url)
        (tmp_path / "far.toml").write_text(config)
        far = {"SHUNTER_CONFIG": str(tmp_path / "far.toml"), "REDIS_URL": f"redis://{NEAR}:{relays['redis'].port}"}

        def send_and_time():
            for thread in [0, 1, 2] * 5:
                cluster.sender.send(thread)
            return seconds_to_resume(cluster, patience=60)

        for kind in JOB_KINDS:
            cluster.kill(kind, 0)
            environ = cluster.environs[0] | far
            cluster.processes[kind, "far"] = start_patched(kind, environ, cluster.log_file, partial(enter, link.far))
        send_and_time()
        cluster.sender.send(0)
        eventually(lambda: store.redis.zcard(store.keys.leases))

        link.cut()
        for kind in JOB_KINDS:
            cluster.start(kind, 0)
        taken_over = send_and_time()
        assert settled_verdict(cluster, patience=60).failures == {}
        link.restore()
        send_and_time()
        for kind in JOB_KINDS:
            cluster.processes[kind, 0].terminate()
            cluster.processes.pop((kind, 0)).join()
        send_and_time()

        verdict = settled_verdict(cluster, patience=90)
        print(f"\nwork went on {taken_over:.1f} s after the cut; {verdict.seen}")
        assert (verdict.failures, verdict.seen["triggers"]) == ({}, 61)
