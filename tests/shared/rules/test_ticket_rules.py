import re
from pathlib import Path

import pytest

from shunter.shared.errors import ConflictError
from shunter.shared.ids import dedupe_key
from shunter.shared.records.ticket import Status, Ticket
from shunter.shared.rules.moves import check_ticket_move

FINAL = {"done", "failed", "cancelled", "superseded"}


def moves_from(status, *, by_shunter):
    allowed = set()
    for to in Status:
        try:
            check_ticket_move(Ticket.model_construct(id="tk_1", status=Status(status)), to, by_shunter=by_shunter)
            allowed.add(to)
        except ConflictError as error:
            assert error.code == "tickets.invalid_status"
    return allowed


@pytest.mark.parametrize(
    ("status", "anyones", "shunters"),
    [
        ("open", FINAL | {"in_progress"}, {"blocked"}),
        ("in_progress", FINAL | {"blocked"}, {"open"}),
        ("blocked", FINAL | {"in_progress"}, set()),
        *((status, set(), set()) for status in sorted(FINAL)),
    ],
)
def test_these_are_the_only_moves(status, anyones, shunters):
    assert moves_from(status, by_shunter=False) == anyones
    assert moves_from(status, by_shunter=True) == anyones | shunters


def test_the_docs_draw_the_same_table():
    page = (Path(__file__).parents[3] / "docs" / "router.md").read_text()
    for status in (status for status in Status if not status.final):
        [(anyones, shunters)] = re.findall(rf"^\| `{status}` \|(.*)\|(.*)\|$", page, re.MULTILINE)
        assert set(re.findall(r"`(\w+)`", anyones)) == moves_from(status, by_shunter=False)
        assert set(re.findall(r"`(\w+)`", anyones + shunters)) == moves_from(status, by_shunter=True)


def test_requests_are_duplicates_whatever_their_case_and_spacing_but_only_on_one_source_and_thread():
    key = dedupe_key("cli", "T-1", "Fix the Straße")

    assert dedupe_key("cli", "T-1", "\n fix\u3000THE  strasse\t") == key
    others = [("ci", "T-1", "Fix the Straße"), ("cli", "T-2", "Fix the Straße"), ("cli", "T-1", "Fixthe Straße")]
    assert key not in {dedupe_key(*other) for other in others}
    assert dedupe_key("a", "b c", "d") != dedupe_key("a b", "c", "d")
