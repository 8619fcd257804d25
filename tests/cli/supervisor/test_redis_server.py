import pytest
import redis

from shunter.cli.supervisor.redis_server import PrivateRedis
from shunter.shared.config import read_machine
from shunter.shared.errors import SetupError


@pytest.fixture
def machine(tmp_path):
    return read_machine({"SHUNTER_HOME": str(tmp_path / "a b")})


def test_an_acknowledged_write_survives_a_kill(machine):
    with PrivateRedis(machine) as server:
        redis.from_url(machine.redis_url).set("key", "kept")
        server.kill()
        server.start()
        assert redis.from_url(machine.redis_url).get("key") == b"kept"


def test_it_is_durable_and_closed_to_other_users(machine):
    with PrivateRedis(machine):
        settings = redis.from_url(machine.redis_url).config_get("port", "appendfsync", "maxmemory-policy")
    assert settings == {"port": "0", "appendfsync": "always", "maxmemory-policy": "noeviction"}
    assert machine.redis_socket.parent.stat().st_mode & 0o777 == 0o700


def test_a_second_server_on_the_same_data_is_refused(machine):
    with PrivateRedis(machine), pytest.raises(SetupError, match="already listens"):
        PrivateRedis(machine).start()


def test_a_folder_that_is_a_link_is_refused(machine, tmp_path):
    machine.home.mkdir()
    (machine.home / "redis").symlink_to(tmp_path)
    with pytest.raises(SetupError, match="is a link"):
        PrivateRedis(machine).start()


def test_a_server_on_path_is_preferred_and_its_last_words_are_shown(machine, tmp_path, monkeypatch):
    (tmp_path / "redis-server").write_text("#!/bin/sh\necho bad data file\nexit 1\n")
    (tmp_path / "redis-server").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SetupError, match="bad data file"):
        PrivateRedis(machine).start()


def test_a_server_that_appears_on_path_later_is_not_given_the_data_of_the_bundled_one(machine, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with PrivateRedis(machine):
        redis.from_url(machine.redis_url).set("key", "kept")
    (tmp_path / "redis-server").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "redis-server").chmod(0o755)
    with PrivateRedis(machine):
        assert redis.from_url(machine.redis_url).get("key") == b"kept"
