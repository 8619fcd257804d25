"""Threads and tickets for tests of the Router's tools."""

from shunter.cli.demo.standin import Answer
from support.waiting import eventually


def a_ticket(stack, **fields):
    usual = {"title": "Fix it", "objective": "Fix the thing.", "acceptance": ["It works."]}
    return usual | {"directory": str(stack.project)} | fields


def a_thread(stack, text="Some words.", thread="T-1", **more):
    """A thread whose trigger the Router has answered in words alone. Gives the trigger's ID."""
    usual, stack.model.router = stack.model.router, Answer("Heard.")
    trigger = stack.ask(text, thread, **more)["id"]
    stack.model.router = usual
    return trigger


def own_directory(stack, name):
    """Two Workers never edit one directory at once."""
    (stack.project / name).mkdir(exist_ok=True)
    return str(stack.project / name)


def running_apart(stack, thread):
    """As `stack.running`, but beside other Workers. Gives its session ID."""
    gate = stack.model.worker = stack.model.gate()
    stack.send("Work on this.", thread, directory=own_directory(stack, thread))
    return eventually(lambda: gate.held)[0].session


def becomes(stack, ticket_id, status):
    eventually(lambda: stack.ticket(ticket_id)["status"] == status)
    return stack.ticket(ticket_id)
