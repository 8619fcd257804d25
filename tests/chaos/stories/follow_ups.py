"""A finished Worker is hidden on its host, and is shown again by the end of its first step on a follow-up."""

from support.model import in_turn, shell
from support.waiting import eventually


def play(stage):
    stack = stage.start()
    thread = stage.mention("Do it.")
    stage.settle()
    [worker] = (request.session for request in stack.model.worker_requests)

    def is_shown():
        return "archived" not in stack.opencode("GET", f"/session/{worker}")["time"]

    for number in stage.rounds():
        assert not is_shown()
        gate = stack.model.gate()
        stack.model.worker = in_turn(shell("true"), gate)
        stage.mention("More.", thread)
        stage.until(lambda gate=gate: gate.held)
        eventually(is_shown)
        gate.open()
        stage.settle()
        assert stack.texts_read_by(worker) == ["Do it.", *["More."] * number]
