"""Reading what a person or a reviewer answers."""

import pytest

from shunter.shared.records.spend import Spend
from shunter.shared.rules import admission
from shunter.shared.rules.commands import ThreadCommand, command
from shunter.shared.rules.reviews import findings


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        (" Approve.\n", ThreadCommand("approve")),
        ("approved `ASK_3f9c1a`", ThreadCommand("approve", "ask_3f9c1a")),
        ("deny ask_3f9c1a: not that\nfile", ThreadCommand("deny", "ask_3f9c1a", "not that\nfile")),
        ("grant $2.50", ThreadCommand("grant", dollars=2.5)),
        ("grant 0.05", ThreadCommand("grant", dollars=0.05)),
        ("grant $0.00", None),
        ("approve if it is safe", None),
        ("I do not approve", None),
        ("approve ask_1 and ask_2", None),
        ("denying that is hard", None),
        ("grant access to the team", None),
    ],
)
def test_only_a_whole_message_approves_or_grants(text, meant):
    assert command(text) == meant


def test_a_reviewers_lines_are_read_as_models_write_them_and_an_item_left_out_is_unclear():
    answer = (
        "Here is my review.\n\n**1. Met** - it is there\n- Item 2: NOT MET: no test\n4) metal is not a verdict\n9. met"
    )

    found = findings(["a", "b", "c", "d"], answer)

    assert [(finding.judgement, finding.reason) for finding in found] == [
        ("met", "it is there"),
        ("unmet", "no test"),
        ("unclear", "not judged"),
        ("unclear", "not judged"),
    ]


@pytest.mark.parametrize(("dollars", "limit_after"), [(None, 23), (2, 15)])
def test_a_grant_counts_from_what_was_spent_so_that_an_overshoot_does_not_eat_it(dollars, limit_after):
    usual, spent = Spend(dollars=10, unpriced_tokens=1000), Spend(dollars=13)

    limit = usual + admission.grant(spent, usual, usual, dollars)

    assert (limit.dollars, admission.exhausted(spent, usual), admission.exhausted(spent, limit)) == (
        limit_after,
        True,
        False,
    )
