"""Lets a command wait for what the processes do."""

from collections.abc import Iterator

from shunter.cli.output import say
from shunter.shared.operations.status import trouble_text
from shunter.shared.store.reader import Store


def after_each_change(store: Store) -> Iterator[None]:
    """Yields at once, and then whenever stored state may have changed. It says so if all work is held up."""
    told = None
    while True:
        yield
        if (trouble := trouble_text(store)) not in (None, told):
            say(f"waiting: {(told := trouble)}", err=True, fg="yellow")
        store.redis.xread({store.keys.events: "$"}, block=200)
