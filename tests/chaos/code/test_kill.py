from chaos.code import running
from chaos.code.cases import Case, Ending, Kill, Turn, Victim

CASES = [
    Case(
        "verified",
        (Turn(("edit", "node_modules", "force_add", "serve")),),
        habits=("included files", "dirty checkout", "failing hooks"),
        has_setup=True,
        has_checks=True,
        kill=Kill(Victim.WORKER, "deliver", step=3),
    ),
    Case(
        "retried",
        (Turn(("stash", "odd_names"), Ending.ABORTED), Turn(("amend",), is_retry=True, after_review=True)),
        origin="shallow",
        habits=("branch named shunter",),
        kill=Kill(Victim.SCRIPT, "remove", step=5),
    ),
    Case(
        "kept",
        (Turn(("ignored_source", "commit_in_submodule", "dot_env"), Ending.REFUSED),),
        habits=("ignore rules", "submodule"),
        kill=Kill(Victim.SCRIPT, "commit", step=30),
    ),
]


def test_a_few_cases_with_a_kill_each_leave_every_count_at_zero(tmp_path):
    verdict = running.run(tmp_path, CASES)

    assert verdict.failures == {}
    seen = verdict.seen
    assert (seen["turns"], seen["verified"], seen["kills of a worker"], seen["kills of a script"]) == (4, 1, 1, 2)
