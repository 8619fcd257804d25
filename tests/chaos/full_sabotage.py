"""The judge can fail."""

import pytest

from chaos import killing, sabotage

LOST_PROMPTS = [("lose answers of", "host A"), ("lose answers of", "host B")]


@pytest.mark.timeout(300)
@pytest.mark.parametrize(
    ("patch", "kinds", "count"),
    [
        (sabotage.send_before_the_seal_is_committed, LOST_PROMPTS, "triggers doubled"),
        (sabotage.derive_no_trigger_id, [("lose answers of", "web")], "triggers doubled"),
        (sabotage.leave_the_mail_out_of_a_batchs_id, LOST_PROMPTS, "triggers lost"),
    ],
)
def test_the_kill_test_fails_when_a_mechanism_is_broken(tmp_path, patch, kinds, count):
    size = {"triggers": 120, "threads": 4, "fault_count": 4}

    outcome = killing.run(tmp_path, seed=1, kinds=kinds, patience=20, patch=patch, **size)

    print(f"\n{patch.__name__}: { {name: len(cases) for name, cases in outcome.verdict.failures.items()} }")
    assert count in outcome.verdict.failures
