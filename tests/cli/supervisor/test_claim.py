import json

import psutil
import pytest

from shunter.cli.supervisor.claim import Claim
from shunter.cli.supervisor.process import is_alive


@pytest.mark.parametrize(("earlier_by", "is_ours"), [(0, True), (60, False)])
def test_a_listed_process_is_ended_unless_its_pid_has_gone_to_a_stranger(tmp_path, earlier_by, is_ours):
    listing = tmp_path / "processes.json"
    with psutil.Popen(["sleep", "60"]) as sleeper:
        Claim(tmp_path).record({"web": sleeper})
        web = json.loads(listing.read_text())["web"]
        listing.write_text(json.dumps({"web": web | {"started": web["started"] - earlier_by}}))
        found, survived = Claim(tmp_path).end_holder(), is_alive(sleeper)
        sleeper.kill()
    assert (found, survived) == (is_ours, not is_ours)


def test_a_damaged_list_does_not_stop_the_next_start(tmp_path):
    (tmp_path / "processes.json").write_text('{"web": ')
    with Claim(tmp_path) as claim:
        assert list(claim.processes()) == ["up"]
