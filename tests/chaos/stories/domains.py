"""A domain that `setup` was refused is asked about once, denied once at the deadline, and the cause is told once."""

from support.repositories import make_repository


def play(stage):
    make_repository(stage.stack.project)
    stack = stage.start(top="watchdog.approval_seconds = 0.2", project='setup = "curl -fsS http://a.example/"')
    stack.model.router = stack.model.worker  # which leaves the ticket as it is

    for _ in stage.rounds():
        thread = stage.mention("Do it.")
        stage.until(lambda thread=thread: len(stage.said_on(thread)) >= 3)
        stage.settle()

        said = "\n".join(stage.said_on(thread))
        assert [said.count(it) for it in ("asks for permission", "was denied", "No Worker could be made")] == [1] * 3
