"""Each count of the judge for code can rise."""

import pytest

from chaos.code import judge, running, sabotage
from chaos.code.cases import Case, Turn
from chaos.code.merges import judge as merge_judge
from chaos.code.merges import running as merge_running
from chaos.code.merges import sabotage as merge_sabotage
from chaos.code.merges.cases import Case as MergeCase
from chaos.code.merges.cases import Deed, Moment, Work


@pytest.mark.parametrize(
    ("patch", "deeds", "count"),
    [
        (sabotage.prune_without_looking, ("stash", "ignored_source"), judge.WORK_LOST),
        (sabotage.refuse_no_file, ("dot_env", "node_modules"), judge.FOREIGN),
        (sabotage.check_the_base_and_not_the_commit, ("break_a_test",), judge.WRONGLY_VERIFIED),
        (sabotage.merge_what_is_delivered, ("edit",), judge.OPERATORS_CHANGED),
        (sabotage.end_no_process_of_a_worker, ("serve",), judge.LEFT_BEHIND),
        (sabotage.leave_half_of_a_workspace, ("edit",), judge.LEFT_BEHIND),
    ],
)
def test_a_broken_build_raises_its_count_and_no_other(tmp_path, patch, deeds, count):
    is_confined = patch is not sabotage.end_no_process_of_a_worker  # a sandbox would end them all the same
    case = Case("broken", (Turn(deeds),), has_checks=count == judge.WRONGLY_VERIFIED, is_confined=is_confined)

    verdict = running.run(tmp_path, [case], sabotage=patch)

    print(f"\n{patch.__name__}: {verdict.failures}")
    assert list(verdict.failures) == [count]


@pytest.mark.parametrize(
    ("patch", "tickets", "deeds", "count"),
    [
        (merge_sabotage.forget_the_first_landing, (Work.APART,), (), merge_judge.MERGED_TWICE),
        (merge_sabotage.land_without_checking, (Work.CLASHES, Work.CLASHES), (), merge_judge.FAILING_TIPS),
        (
            merge_sabotage.write_over_what_is_in_the_way,
            (Work.APART,),
            ("edit", "add_ignored"),
            merge_judge.PERSONS_LOST,
        ),
    ],
)
def test_a_broken_merge_queue_raises_its_count_and_no_other(tmp_path, patch, tickets, deeds, count):
    case = MergeCase("broken", tickets, tuple(Deed(name, Moment.BEFORE) for name in deeds))

    verdict = merge_running.run(tmp_path, [case], sabotage=patch)

    print(f"\n{patch.__name__}: {verdict.failures}")
    assert list(verdict.failures) == [count]
