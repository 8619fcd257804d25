"""A Redis that Shunter must not run on."""

import pytest

from shunter.cli.supervisor.redis_server import PrivateRedis
from shunter.shared.config import read_machine
from shunter.shared.errors import SetupError
from shunter.shared.records.installation import FORMAT, ONLY, Installation
from shunter.shared.runtime import Runtime
from shunter.shared.store.transition import transact


@pytest.mark.parametrize(
    ("setting", "fix"),
    [(("appendonly", "no"), "appendonly yes"), (("maxmemory-policy", "allkeys-lru"), "maxmemory-policy noeviction")],
)
def test_a_volatile_redis_is_refused_with_the_fix_unless_it_is_allowed(tmp_path, setting, fix):
    config = tmp_path / "shunter.toml"
    config.touch()
    environ = {"SHUNTER_HOME": str(tmp_path), "SHUNTER_CONFIG": str(config)}
    with PrivateRedis(read_machine(environ)):
        runtime = Runtime.open(environ)
        runtime.store.redis.config_set(*setting)

        with pytest.raises(SetupError, match=f"config set {fix}.*allow_volatile_redis"):
            runtime.check()
        config.write_text("allow_volatile_redis = true")
        assert Runtime.open(environ).check_store().format == FORMAT


def test_data_of_a_newer_format_stops_a_process_from_starting_and_a_running_one_from_accepting(stopped_stack):
    stack = stopped_stack.start("web")
    stack.send("Before.")
    transact(stack.store, lambda tx: setattr(tx.get(Installation, ONLY), "format", FORMAT + 1))

    worker, response = stack.cli("worker"), stack.http("POST", "/v1/triggers", stack.trigger("After."))

    complaint = f"this Redis holds data of format {FORMAT + 1}, and this Shunter reads {FORMAT}; upgrade it"
    assert (worker.returncode, worker.stderr) == (1, f"Error: {complaint}\n")
    assert (response.status, response.json()["error"]["message"]) == (503, complaint)
    assert stack.redis.xlen(stack.keys.triggers("T-1")) == 1
