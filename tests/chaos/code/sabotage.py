"""Ways to break workspaces on purpose, each applied inside the processes that a test forks."""

from shunter.shared.workspace import commands, patterns, removal, script
from shunter.shared.workspace.checks import Checker


def prune_without_looking():
    run = removal._run
    removal._run = lambda runtime, workspace, checkout, *rest, **more: run(runtime, workspace, None, *rest, **more)


def refuse_no_file():
    patterns.REFUSED = ()


def check_the_base_and_not_the_commit():
    Checker._run_on = lambda self, name, kind, change, *_: self.run(name, kind, change.repository, change.root)


def merge_what_is_delivered():
    _add_to_script("deliver", 'theirs merge --quiet --ff-only "$commit"')


def end_no_process_of_a_worker():
    tasks_of = commands.tasks_of
    commands.tasks_of = lambda owner, session_ids=(): tasks_of(owner)


def leave_half_of_a_workspace():
    _add_to_script("remove", 'mkdir "$meta.removed"')


def _add_to_script(name, line):
    text_of = script.text_of
    script.text_of = lambda wanted: text_of(wanted) + f"{line}\n" * (wanted == name)
