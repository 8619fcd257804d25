"""A case's repository, and the files that each ticket's change writes there."""

from support.merging import make_shop
from support.repositories import commit

CHECK = "sh check"


def make(checkout, tickets):
    checkout.mkdir(parents=True)
    make_shop(checkout)
    numbers = range(1, tickets + 1)
    commit(checkout, diary="start\n", **{path(n): f"start {path(n)}\n" for n in numbers for path in (edited, deleted)})
    return checkout


def edited(number):
    return f"part-{number}"


def deleted(number):
    return f"old-{number}"


def added(number):
    return f"new-{number}/file"


def added_too(number):
    """Gives the one that the person may ignore."""
    return f"settings-{number}"
