import re
from itertools import product
from pathlib import Path

import pytest

from shunter.shared.errors import ConflictError
from shunter.shared.records.attempt import Attempt, AttemptEnd, Phase
from shunter.shared.records.ticket import Status, Ticket
from shunter.shared.records.wait import WaitKind
from shunter.shared.rules.moves import ATTEMPT_MOVES, check_attempt_move, worker_state

PAGE = (Path(__file__).parents[3] / "docs" / "states.md").read_text()


def test_the_docs_draw_every_legal_move_and_no_other_and_list_every_wait():
    drawn = set(re.findall(r"^    (\w+) --> (\w+): (.*)", PAGE, re.MULTILINE))

    assert drawn == {(start, end, cause) for start, ends in ATTEMPT_MOVES.items() for end, cause in ends.items()}
    assert {kind for kind in WaitKind if f"`{kind}`" not in PAGE} == {WaitKind.PROCESS}


def test_nothing_follows_the_end_and_work_that_is_being_verified_does_not_start_again():
    refused = set()
    for start, end in product(Phase, Phase):
        try:
            check_attempt_move(Attempt.model_construct(id="tk_1.1", phase=start), end)
        except ConflictError:
            refused.add((start, end))

    assert refused == {
        *(("ended", phase) for phase in Phase),
        *(("verifying", phase) for phase in ("queued", "starting")),
    }


@pytest.mark.parametrize(
    ("phase", "status", "end", "state"),
    [
        (Phase.QUEUED, Status.IN_PROGRESS, None, "running"),
        (Phase.QUEUED, Status.BLOCKED, None, "idle"),
        (Phase.RUNNING, Status.BLOCKED, None, "running"),
        (Phase.VERIFYING, Status.IN_PROGRESS, None, "running"),
        (Phase.WAITING, Status.IN_PROGRESS, None, "idle"),
        (Phase.ENDED, Status.FAILED, AttemptEnd(state="aborted", text=""), "aborted"),
    ],
)
def test_a_workers_state_follows_from_its_attempt(phase, status, end, state):
    assert worker_state(Attempt.model_construct(phase=phase, end=end), Ticket.model_construct(status=status)) == state
