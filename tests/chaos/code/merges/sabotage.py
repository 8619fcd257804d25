"""Ways to break the merge queue on purpose, each applied inside the processes that a test forks."""

from shunter.shared.merge import noticing, queue
from shunter.shared.workspace import script


def forget_the_first_landing():
    """It takes three faults, since either of the last two would make the first harmless."""
    _change_scripts(
        "\nanswer landed yes\n", '\n[ "$(theirs log -1 --format=%s "$old")" = Change ] || answer landed yes\n'
    )
    _change_scripts('if ! ours diff-tree --quiet "$at" HEAD; then', "if true; then")
    noticing.compare = lambda *_: False


def land_without_checking():
    queue._Running._check = lambda *_: None


def write_over_what_is_in_the_way():
    _change_scripts("\nin_the_way() {\n", "\nin_the_way() {\n  cat >/dev/null && return\n")
    _change_scripts("--no-overwrite-ignore", "--force")


def _change_scripts(old, new):
    with_sourced = script._with_sourced
    assert any(old in file.read_text() for file in script._FOLDER.rglob("*.sh")), f"no script has {old!r}"
    script._with_sourced = lambda file: with_sourced(file).replace(old, new)
