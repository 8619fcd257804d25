"""Decides which sessions get upkeep, and under which options."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from shunter.shared.config.sections import IdleOptions
from shunter.shared.errors import ConflictError
from shunter.shared.polling import poll
from shunter.shared.store.connection import OUTAGES
from shunter.shared.store.reader import Store

RENEW_SECONDS = 1
_PUBLISHED_SECONDS = 5


def applying(store: Store, *, is_shunters: bool) -> IdleOptions | None:
    """Gives the options, or None for a session to be left alone.

    A running `shunter autocompact` decides for a person's.
    """
    idle = store.options.idle
    if not is_shunters:
        if published := store.redis.get(store.keys.autocompact):
            idle = IdleOptions.model_validate_json(published)
        elif idle.sessions != "all":
            return None
    return None if idle.policy == "off" else idle


@contextmanager
def published(store: Store, idle: IdleOptions) -> Iterator[Callable[[], None]]:
    """Makes every process look after a person's sessions under these options, for as long as they are renewed."""
    key, options = store.keys.autocompact, idle.model_dump_json(exclude_unset=True)
    # Those of one that was killed run out meanwhile.
    if not poll(
        lambda: store.redis.set(key, options, ex=_PUBLISHED_SECONDS, nx=True),
        until=bool,
        seconds=_PUBLISHED_SECONDS + 1,
    ):
        raise ConflictError("`shunter autocompact` is already running; stop that one first")
    try:
        yield lambda: store.redis.set(key, options, ex=_PUBLISHED_SECONDS)
    finally:
        with suppress(*OUTAGES):
            store.redis.delete(key)
