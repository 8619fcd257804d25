"""Fails any job or request of a test's processes that acts from inside a transition."""

import threading
import time
from functools import wraps

from slack_sdk import WebClient

from shunter.shared.channels import http
from shunter.shared.opencode.client import Client
from shunter.shared.store import transition

_thread = threading.local()


def enforce():
    rehearse = transition.rehearse

    def marking(decide):
        def marked(tx):
            _thread.is_deciding = True
            try:
                return decide(tx)
            finally:
                _thread.is_deciding = False

        return marked

    transition.rehearse = wraps(rehearse)(lambda store, decide: rehearse(store, marking(decide)))
    for owner, name in [
        (Client, "call"),
        (http, "call"),
        (WebClient, "api_call"),
        (time, "sleep"),
        (transition.Transition, "commit"),
    ]:
        setattr(owner, name, _outside_only(getattr(owner, name)))


def _outside_only(act):
    @wraps(act)
    def guarded(*arguments, **keywords):
        assert not getattr(_thread, "is_deciding", False), f"a transition called {act.__qualname__}"
        return act(*arguments, **keywords)

    return guarded
