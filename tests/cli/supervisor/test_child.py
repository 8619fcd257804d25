import os

import psutil

from shunter.cli.supervisor import logs
from shunter.cli.supervisor.child import Child
from shunter.cli.supervisor.process import is_alive, wait_until


def shell(script, folder):
    return Child("shell", ["sh", "-c", script], os.environ, folder, logs.Log(folder, "shell"))


def test_a_process_that_keeps_dying_waits_ever_longer_up_to_a_limit(tmp_path):
    child = shell("exit 1", tmp_path)
    delays = []
    for _ in range(9):
        child.start()
        assert wait_until(child.reap, 10)
        delays.append(child.delay)
    assert delays == [0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 10, 10]
    assert not child.is_due


def test_what_a_dead_process_had_forked_is_killed(tmp_path):
    child = shell("sleep 60 & echo $!; wait", tmp_path)
    child.start()
    assert wait_until(lambda: child.last_lines, 10)
    forked = psutil.Process(int(child.last_lines[0]))
    child.process.kill()
    assert wait_until(child.reap, 10)
    assert wait_until(lambda: not is_alive(forked), 10)


def test_a_log_keeps_its_newest_lines_in_a_bounded_space(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "FILE_BYTES", 100)
    log = logs.Log(tmp_path, "web")
    for number in range(200):
        log.write(f"{number}% done")
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) <= 300
    assert (tmp_path / "web.log").read_text().endswith("199% done\n")
