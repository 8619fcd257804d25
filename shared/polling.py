"""Waits for a condition that nothing announces."""

from collections.abc import Callable
from typing import TypeVar

from tenacity import Retrying, retry_if_result, stop_after_delay, wait_exponential

T = TypeVar("T")


def poll(look: Callable[[], T], *, until: Callable[[T], bool], seconds: float, every: float = 0.1) -> T:
    """Gives the first answer that is good enough, or the last one when time is up."""
    return Retrying(
        retry=retry_if_result(lambda answer: not until(answer)),
        wait=wait_exponential(0.004, max=every),
        stop=stop_after_delay(seconds),
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )(look)
