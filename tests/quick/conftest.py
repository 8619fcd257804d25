import logging

import pytest

from quick.world import World


@pytest.fixture
def world(request, tmp_path, monkeypatch, caplog):
    """`@pytest.mark.config("...")` gives it a shunter.toml."""
    config = "\n".join(marker.args[0] for marker in request.node.iter_markers("config"))
    yield World(tmp_path, monkeypatch, config)
    # A job that raises is only logged, and tried again.
    assert [record.getMessage() for record in caplog.get_records("call") if record.levelno >= logging.WARNING] == []
