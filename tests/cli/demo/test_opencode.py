import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import urllib3

from shunter.cli.demo.opencode import PrivateOpenCode, install
from shunter.cli.demo.standin import Answer, Call, StandIn
from shunter.cli.supervisor.process import is_alive, wait_until
from shunter.shared.errors import SetupError

KEEPALIVE = "This is a keep-alive request. Do not perform any work or use tools. Reply with exactly: OK"

FAKE_NPM = f"""#!{sys.executable}
import pathlib, sys
with open(sys.argv[0] + ".runs", "a") as runs:
    runs.write("run\\n")
if pathlib.Path(sys.argv[0] + ".offline").exists():
    sys.exit("no network")
for name, status in [("cli-linux", 1), ("cli-linux-musl", 0)]:
    build = pathlib.Path("node_modules/@opencode", name, "bin/opencode")
    build.parent.mkdir(parents=True)
    build.write_text(f"#!/bin/sh\\nexit {{status}}\\n")
    build.chmod(0o755)
"""


@pytest.fixture
def npm(tmp_path, monkeypatch):
    for name in ("PATH", "HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    npm = tmp_path / "npm"
    npm.write_text(FAKE_NPM)
    npm.chmod(0o755)
    return npm


def test_racing_installs_fetch_once_and_keep_the_build_that_runs(npm):
    with ThreadPoolExecutor() as pool:
        [binary] = set(pool.map(lambda _: install(), range(4)))
    assert "exit 0" in binary.read_text()
    assert npm.with_suffix(".runs").read_text() == "run\n"


def test_a_failed_install_says_why_and_does_not_spoil_the_next(npm):
    npm.with_suffix(".offline").touch()
    with pytest.raises(SetupError, match="no network"):
        install()
    npm.with_suffix(".offline").unlink()
    assert install().exists()


def test_a_missing_npm_is_named(npm):
    npm.unlink()
    with pytest.raises(SetupError, match="npm is needed"):
        install()


def test_a_private_opencode_works_through_the_stand_in_and_survives_a_kill(tmp_path, monkeypatch):
    monkeypatch.setenv("SHUNTER_TOKEN", "secret")
    (tmp_path / "note").write_text("old\n")
    steps = [
        Call("edit", {"path": "note", "oldString": "old", "newString": "new"}),
        Call("read", {"path": "absent"}),
        Call("shell", {"command": "env"}),
        Call("grep", {"pattern": "new"}),
    ]

    def script(request):
        return Answer(calls=[steps[len(request.calls)]]) if len(request.calls) < len(steps) else Answer("done")

    with StandIn(script) as model, PrivateOpenCode(tmp_path / "host", model.url) as host:

        def call(method, path, body=None):
            headers = urllib3.make_headers(basic_auth=f"opencode:{host.password}")
            response = urllib3.request(method, f"{host.url}/api{path}", json=body, headers=headers, timeout=60)
            assert response.status < 300, response.data
            return response.json()["data"] if response.data else None

        def run(action, body):
            call("POST", f"/session/ses_a/{action}", body)
            call("POST", "/experimental/session/ses_a/wait")

        call("POST", "/session", {"id": "ses_a", "title": "a", "location": {"directory": str(tmp_path)}})
        run("prompt", {"text": "go"})
        last = model.requests[-1]
        edit, read, shell, grep = last.calls
        assert (tmp_path / "note").read_text() == "new\n"
        assert (last.session, last.prompts, last.new_prompts, last.new_calls) == ("ses_a", ["go"], [], [grep])
        assert (edit.failed, read.failed) == (False, True)
        assert f"HOME={host.home}" in shell.result
        assert "SHUNTER_" not in shell.result
        assert shutil.which("rg") or "ripgrep is not installed" in grep.result

        assert call("POST", "/session/ses_a/generate", {"prompt": KEEPALIVE}) == {"text": "OK"}
        run("compact", {"id": "msg_compaction"})
        compaction = call("GET", "/session/ses_a/message/msg_compaction")
        assert compaction["status"] == "completed"
        assert compaction["tokens"]["cache"]["read"] == last.usage.cache_read + last.usage.cache_write
        assert [(r.is_keepalive, r.is_compaction) for r in model.requests[-2:]] == [(True, False), (False, True)]

        model.script = lambda _: Answer(calls=[Call("shell", {"command": "echo $$ > new; mv new pid; exec sleep 60"})])
        call("POST", "/session/ses_a/prompt", {"text": "hang"})
        assert wait_until((tmp_path / "pid").exists, 30)
        sleeper = psutil.Process(int((tmp_path / "pid").read_text()))
        host.kill()
        assert not is_alive(sleeper)
        host.start()
        assert call("GET", "/session/ses_a")["title"] == "a"
