import pytest

from shunter.shared.rules.verification import stated_subject


@pytest.mark.parametrize(
    ("report", "subject"),
    [
        ("Done.\nCommit: Round refunds down\nOutcome: done", "Round refunds down"),
        ("- **Commit subject:** `Round refunds down`\r\n", "Round refunds down"),
        ("Commit: Try one thing\ncommit message: Try another thing", "Try another thing"),
        ("Commit: 3738391 on the branch", None),
        ("I did not commit: it was not needed", None),
        ("Commit: none", None),
    ],
)
def test_a_report_states_its_commits_subject_on_a_line_of_its_own(report, subject):
    assert stated_subject(report) == subject
