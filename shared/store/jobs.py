"""Jobs as RQ stores them, so that a commit can write one along with the state that calls for it."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

Argument = str | int | float | None

LARGEST_GROUP = 8  # a job calls the host for each of its subjects in turn, so the last waits for the others

# How often a job may lose its process before it counts as failed.
_LIVES = "20"
_TIMEOUT_SECONDS = "120"
_FAILED_KEPT_SECONDS = str(7 * 24 * 3600)


class Job(StrEnum):
    """Each is the function of its name in the module of its name under worker/jobs/."""

    ADMIT = "admit"
    CATCH_UP = "catch_up"
    CHECK_HOST = "check_host"
    DELIVER = "deliver"
    DISPATCH = "dispatch"
    DO_UPKEEP = "do_upkeep"
    EQUIP = "equip"
    PASS_ON = "pass_on"
    PLAN_UPKEEP = "plan_upkeep"
    POST = "post"
    PUBLISH = "publish"
    REACT = "react"
    RETAIN = "retain"
    ROUTE = "route"
    SYNC = "sync"
    TICK = "tick"
    UNPARK = "unpark"
    VERIFY = "verify"
    WATCHDOG = "watchdog"


@dataclass(frozen=True)
class JobCall:
    job: Job
    args: tuple[Argument, ...] = ()
    failures: int = 0

    def __str__(self) -> str:
        return json.dumps([self.job, *self.args], ensure_ascii=False)

    @classmethod
    def parse(cls, text: str) -> "JobCall":
        job, *args = json.loads(text)
        return cls(Job(job), tuple(args))

    def rq_fields(self, queue_name: str, status: str, now: float) -> list[str]:
        function = f"shunter.worker.jobs.{self.job}.{self.job}"
        keywords = {"failures": self.failures} if self.failures else {}
        date = rq_date(now)
        return [
            *("data", json.dumps([function, None, self.args, keywords])),
            *("description", str(self)),
            *("origin", queue_name),
            *("status", status),
            *("created_at", date),
            *("enqueued_at", date),
            *("timeout", _TIMEOUT_SECONDS),
            *("retries_left", _LIVES),
            *("result_ttl", "0"),
            *("failure_ttl", _FAILED_KEPT_SECONDS),
        ]


def in_groups(subjects: Sequence[str]) -> list[Sequence[str]]:
    """As few as can be, and of even size."""
    groups = math.ceil(len(subjects) / LARGEST_GROUP)
    return [subjects[first::groups] for first in range(groups)]


def rq_date(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
