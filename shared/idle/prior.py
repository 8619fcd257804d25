"""What is believed about returns before any has been seen.

The numbers are printed by bench/fit_idle_prior.py. They are fitted on 350 Claude Code conversations from the
kv-cache-tester project (https://github.com/callanjfox/kv-cache-tester, Apache-2.0), recorded for research at WEKA.
"""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Prior:
    """Weights are log odds, by the name of a field of `Signals`."""

    shares: Mapping[str, tuple[float, ...]]  # by phase: of quiet periods, those that end in each span
    comes_back: Mapping[str, float]
    comes_late: Mapping[str, float]  # for each unit of a span's lateness
    keeps_context: Mapping[str, float]
    keeps_context_when_late: float


PRIOR = Prior(
    shares={
        "idle": (0.238, 0.0935, 0.0751, 0.0864, 0.0482, 0.0864, 0.0567, 0.0269, 0.0425),
        "waiting": (0.3623, 0.2396, 0.0417, 0.0394, 0.037, 0.0556, 0.0127, 0.0035, 0.0023),
    },
    comes_back={
        "idle": 0.16,
        "waiting": 0.07,
        "size": -0.57,
        "returns": 0.29,
        "lateness": -0.42,
        "waiting_replies": -0.61,
        "curt": -0.97,
        "fresh_starts": -0.3,
    },
    comes_late={"idle": -0.08, "waiting": 0.0, "lateness": 0.54, "curt": 0.66},
    keeps_context={"idle": 1.85, "waiting": 1.73, "recent_quiet": 0.92, "fresh_starts": -0.51},
    keeps_context_when_late=-0.54,
)
