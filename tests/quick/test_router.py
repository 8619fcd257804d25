"""No trigger that a Router is given is left in silence."""

import pytest

from shunter.shared.errors import ConflictError, ForbiddenError
from shunter.shared.operations.tools import TOOLS
from shunter.shared.records.transcript import FaultKind


def test_a_routers_closing_words_answer_the_one_thread_that_it_was_given(world):
    trigger = world.send("What do you do?")

    assert (world.state_of(trigger), world.replies()) == ("answered", ["Noted."])


def test_a_busy_router_gets_what_has_gathered_as_one_batch_and_its_closing_words_go_to_neither_thread(world):
    with world.playing_the_router():
        world.send("First.", "first")
        world.send("From Ann.", "ann")
        world.send("From Bob.", "bob")
        world.router.says("Hello.")
        assert ["From Ann." in prompt and "From Bob." in prompt for prompt in world.router.prompts] == [False, True]

        world.router.says("A secret of Ann's.")
        world.router_calls("reply", threadID="ann", text="For Ann.")
        world.router_calls("reply", threadID="bob", text="For Bob.")

    assert (world.replies("ann"), world.replies("bob")) == (["For Ann."], ["For Bob."])


def test_a_silent_router_is_reminded_once_and_then_the_sender_is_told(world):
    with world.playing_the_router():
        trigger = world.send("Fix the till.")
        world.router.says("")
        assert (world.state_of(trigger), len(world.router.prompts)) == ("working", 2)
        world.router.says("")

    assert world.state_of(trigger) == "failed"
    assert ["Nothing was done" in reply for reply in world.replies()] == [True]


def test_a_ticket_that_the_router_never_dispatches_is_told_to_the_thread(world):
    fields = {"title": "Till", "objective": "Fix it.", "acceptance": ["It works."], "directory": str(world.project)}
    with world.playing_the_router():
        trigger = world.send("Fix the till.")
        world.router_calls("ticket_create", threadID="T-1", **fields)

    assert world.state_of(trigger) == "blocked"
    assert "no Worker was started" in world.replies()[0]


def test_a_call_that_is_repeated_in_one_turn_is_done_once(world):
    with world.playing_the_router():
        world.send("Fix the till.")
        first, again = world.router_delegates("till"), world.router_delegates("till")

    assert (again.ticket_id, again.session_id) == (first.ticket_id, first.session_id)
    assert len(world.status()["workers"]) == 1


def test_a_router_cannot_send_work_to_a_directory_that_nobody_named(world):
    with world.playing_the_router():
        world.send("Fix the till.")
        with pytest.raises(ForbiddenError):
            world.router_delegates("till", directory=world.project.parent / "elsewhere")

    assert world.status()["workers"] == []


@pytest.mark.config("[budget]\ndispatches_per_trigger = 1")
def test_one_message_leads_to_a_limited_number_of_workers(world):
    with world.playing_the_router():
        world.send("Fix everything.")
        world.router_delegates("till")
        with pytest.raises(ConflictError, match="limit"):
            world.router_delegates("scales")

    assert ["limit" in reply for reply in world.replies()] == [True]


def test_a_turn_that_fails_for_good_tells_the_sender_the_cause(world):
    with world.playing_the_router():
        trigger = world.send("Fix the till.")
        world.router.fails(FaultKind.PERMANENT, "no such model")

    assert world.state_of(trigger) == "failed"
    assert ["no such model" in reply for reply in world.replies()] == [True]


@pytest.mark.config("[watchdog]\ninterval_seconds = 1000")
def test_a_turn_that_meets_an_overload_is_tried_again_after_longer_and_longer_waits_and_then_given_up(world):
    with world.playing_the_router():
        trigger = world.send("Fix the till.")
        for seconds in (2, 10, 30, 120, 600):
            world.router.fails(FaultKind.PASSING, "overloaded")
            world.wait(seconds - 1)
            assert (world.router.running, world.state_of(trigger)) == (False, "working")
            world.wait(1.5)
        world.router.fails(FaultKind.PASSING, "overloaded")

    assert world.state_of(trigger) == "failed"


def test_an_account_that_has_never_worked_fails_the_request_at_once(world):
    with world.playing_the_router():
        trigger = world.send("Hello.")
        world.router.fails(FaultKind.ACCOUNT, "bad key")

    assert world.state_of(trigger) == "failed"


def test_an_account_that_has_worked_before_makes_the_request_wait(world):
    world.send("Hello.", "earlier")
    with world.playing_the_router():
        trigger = world.send("Hello again.")
        world.router.fails(FaultKind.ACCOUNT, "out of credit")
    assert world.state_of(trigger) == "working"
    assert "out of credit" in world.replies()[0]

    world.wait(361)

    assert world.state_of(trigger) == "answered"


def test_every_parameter_of_every_tool_is_described():
    parameters = [(name, *it) for name, tool in TOOLS.items() for it in tool.schema()["properties"].items()]

    assert [(tool, name) for tool, name, schema in parameters if not schema.get("description")] == []
