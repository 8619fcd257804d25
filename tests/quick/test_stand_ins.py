"""The stand-ins keep up with what they stand in for."""

import inspect

import pytest

from quick.host import StandInCaches, StandInHost, StandInSession
from quick.shell import LocalShell
from shunter.shared.opencode.caching import PromptCaches
from shunter.shared.opencode.host import Host
from shunter.shared.opencode.session import HostSession
from shunter.shared.opencode.shell import Shell


def parameters(method):
    return [(p.name, p.kind, p.default) for p in inspect.signature(method).parameters.values()]


@pytest.mark.parametrize(
    ("stand_in", "real"),
    [(StandInHost, Host), (StandInSession, HostSession), (StandInCaches, PromptCaches), (LocalShell, Shell)],
)
def test_a_stand_ins_methods_take_the_same_arguments_as_the_real_ones(stand_in, real):
    shared = [name for name in vars(real) if name in vars(stand_in) and not name.startswith("_")]
    named = [name for name in shared if getattr(stand_in, name).__name__ == name]  # not the setters that do nothing

    assert named
    assert {n: parameters(getattr(stand_in, n)) for n in named} == {n: parameters(getattr(real, n)) for n in named}
