"""A whole Shunter that shares nothing with the user's own."""

import os
from pathlib import Path

from shunter.cli.demo.opencode import PrivateOpenCode
from shunter.cli.supervisor.process import free_port

_USERS_OWN = ("SHUNTER_", "OPENCODE_", "REDIS_URL")


def environment(folder: Path, host: PrivateOpenCode, config: str = "") -> dict[str, str]:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "shunter.toml").write_text(config)
    return {name: value for name, value in os.environ.items() if not name.startswith(_USERS_OWN)} | {
        "SHUNTER_HOME": str(folder / "state"),
        "SHUNTER_CONFIG": str(folder / "shunter.toml"),
        "PORT": str(free_port()),
        "OPENCODE_URL": host.url,
        "OPENCODE_PASSWORD": host.password,
    }
