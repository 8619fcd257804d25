import os
import signal
import time
from urllib.parse import urlsplit

import pytest

from chaos.redis_servers import DURABLE, IN_URL, PASSWORD, Servers, stack_on
from shunter.shared.store.connection import connect
from support.waiting import eventually

WAIT_FOR_ONE = "wait_for_replicas = 1"


@pytest.fixture(params=["bundled", "redis-server"])
def servers(request, tmp_path):
    with Servers(tmp_path, request.param) as servers:
        yield servers


@pytest.fixture
def on(tmp_path, shared_host, shared_stand_in):
    return lambda url, config="": stack_on(url, tmp_path, shared_host, shared_stand_in, config)


def with_replicas(servers, count):
    primary = servers.start(*DURABLE, "repl-diskless-sync-delay 0")
    replica_of = f"replicaof 127.0.0.1 {urlsplit(primary).port}"
    replicas = [servers.start(*DURABLE, "repl-diskless-sync-delay 0", replica_of) for _ in range(count)]
    with connect(primary) as client:
        eventually(lambda: client.pipeline(transaction=False).set("ready", 1).wait(count, 100).execute()[1] == count)
    return primary, replicas


def test_redis_with_a_password_serves_and_a_wrong_one_is_named_and_not_shown(servers, on):
    url = servers.start(*DURABLE)
    with on(url) as stack:
        assert stack.start().ask("Do it.")["state"] == "done"

        stack.environ["REDIS_URL"] = url.replace(IN_URL, "mistaken")
        said = stack.cli("status")
        assert (said.returncode, "password" in said.stderr, "mistaken" in said.stderr) == (1, True, False), said.stderr


def test_redis_over_tls_serves_and_an_unknown_certificate_is_refused(servers, on):
    key, certificate = servers.certificate()
    tls = [f"tls-key-file {key}", f"tls-cert-file {certificate}", "tls-auth-clients no"]
    url = servers.start(*DURABLE, *tls, port_option="tls-port", query=f"?ssl_ca_certs={certificate}")
    with on(url) as stack:
        assert stack.start().ask("Do it.")["state"] == "done"

        stack.environ["REDIS_URL"] = url.partition("?")[0]
        said = stack.cli("status")
        assert (said.returncode, "certificate" in said.stderr, "Traceback" in said.stderr) == (1, True, False)


def test_while_no_replica_has_it_a_trigger_is_neither_acknowledged_nor_told_to_a_session(servers, on):
    primary, [replica] = with_replicas(servers, 1)
    with on(primary, WAIT_FOR_ONE) as stack:
        stack.start().ask("First.")
        [worker] = [worker["sessionID"] for worker in stack.workers()]

        os.kill(servers.children[replica].pid, signal.SIGSTOP)
        refusals = [stack.http("POST", "/v1/triggers", stack.trigger("Second.", id="2")).status for _ in range(2)]
        assert (refusals, stack.texts_read_by(worker)) == ([503, 503], ["First."])
        os.kill(servers.children[replica].pid, signal.SIGCONT)

        assert stack.ask("Second.", id="2")["state"] == "done"
        assert stack.texts_read_by(worker) == ["First.", "Second."]


def test_a_sentinel_failover_loses_and_doubles_nothing_that_was_acknowledged(servers, on):
    primary, _ = with_replicas(servers, 2)
    watch = [f"monitor main 127.0.0.1 {urlsplit(primary).port} 2", f"auth-pass main {PASSWORD}"]
    watch += ["down-after-milliseconds main 1000", "failover-timeout main 3000"]
    settings = [f"requirepass {PASSWORD}", *(f"sentinel {line}" for line in watch)]
    sentinels = [servers.start(*settings, flags=["--sentinel"]) for _ in range(3)]
    for sentinel in map(connect, sentinels):
        eventually(lambda s=sentinel: (len(s.sentinel_slaves("main")), len(s.sentinel_sentinels("main"))) == (2, 2))
    addresses = ",".join(f"127.0.0.1:{urlsplit(sentinel).port}" for sentinel in sentinels)
    texts, gaps = [f"Job {number}." for number in range(100)], []

    with on(f"redis+sentinel://:{IN_URL}@{addresses}/main?sentinel_password={IN_URL}", WAIT_FOR_ONE) as stack:
        stack.start().ask("First.")
        for text in texts:
            if text == texts[50]:
                servers.children[primary].kill()
            began, trigger = time.time(), stack.trigger(text, id=text)
            eventually(lambda trigger=trigger: stack.http("POST", "/v1/triggers", trigger).status == 202)
            gaps.append(time.time() - began)

        assert stack.ask(texts[-1], id=texts[-1])["state"] == "done"
        [worker] = stack.workers()
        assert stack.texts_read_by(worker["sessionID"]) == ["First.", *texts]
        print(f"\nintake was refused for {max(gaps):.1f} s")
