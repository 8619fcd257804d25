"""A finished Worker gets each follow-up once, in the session that it had."""

from support.model import DONE, in_turn, shell


def play(stage):
    stack = stage.start()
    thread = stage.mention("Do it.")
    stage.settle()
    [worker] = (request.session for request in stack.model.worker_requests)

    for number in stage.rounds():
        stack.model.worker = in_turn(shell("true"), DONE)
        stage.mention("More.", thread)
        stage.settle()
        assert stack.texts_read_by(worker) == ["Do it.", *["More."] * number]
