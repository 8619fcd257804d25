"""Jobs run at least once, and their effects happen once."""

import pytest

from quick.world import World
from shunter.shared.operations import controls
from support.repositories import make_repository

CONFIG = '[projects.shop]\ndirectory = "$PROJECT"\nchecks = ["cat proof"]'


def a_long_story(world):
    """Has a follow-up, an approval, a subtask, a restart, a failed check and an abort."""
    make_repository(world.project)
    work = world.start(directory=world.project)
    world.send("Mind the scales.")
    work.worker.asks("git fetch")
    world.control(controls.answer, world.status()["approvals"][0]["id"], granted=True)
    with world.playing_the_router():
        work.worker.reports("blocked")
        part = world.router_delegates("part", directory=world.project, parentTicketID=work.ticket_id)
    world.host.go_down()
    world.host.come_back()
    world.wait(2)
    world.send("Unread words.", "other")
    world.call("abort_session", sessionID=part.session_id)
    work.worker.reports("done")
    (work.worker.directory / "proof").write_text("here")
    work.worker.reports("done")
    world.wait(60)
    assert (work.status, work.ticket["verified"], part.status) == ("done", True, "failed")
    return work, part


def effects(world, works):
    """What users and the host can see, but for IDs and times."""
    return {
        "moves": [[move["status"] for move in work.ticket["history"]] for work in works],
        "workers": [(work.listed["state"], work.listed.get("phase"), "commit" in work.ticket) for work in works],
        "slots": [host["running"] for host in world.status()["hosts"]],
        "checks": [[check["exitStatus"] for check in work.ticket["evidence"]] for work in works],
        "receipt": [step["stage"] for step in world.receipt(works[0].trigger_id)["steps"]],
        "replies": len(world.replies()),
        "spent": world.status()["today"],
        "host": [(a.role, len(a.prompts), len(a.answers), a.running) for a in world.host.sessions.values()],
    }


@pytest.mark.config(CONFIG)
def test_running_each_job_twice_changes_nothing(world, tmp_path, monkeypatch):
    once = effects(world, a_long_story(world))
    again = World(tmp_path / "again", monkeypatch, CONFIG)
    again.processes.runs_of_each_job = 2

    assert effects(again, a_long_story(again)) == once


@pytest.mark.config(CONFIG)
def test_running_every_job_again_afterwards_and_backwards_changes_nothing(world):
    works = a_long_story(world)
    before = effects(world, works)

    for job in world.processes.history[::-1]:
        world.processes.perform(job)
    world.wait(2)

    assert effects(world, works) == before
