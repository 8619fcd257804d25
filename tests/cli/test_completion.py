import pytest
from click.testing import CliRunner

from shunter.cli.main import main


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("tick", ["tickets", "ticket"]), ("--v", ["--version"]), ("tickets --status fa", ["failed"])],
)
def test_the_shell_is_offered_commands_options_and_choices(typed, offered):
    asking = {"_SHUNTER_COMPLETE": "bash_complete", "COMP_WORDS": f"shunter {typed}"}
    result = CliRunner().invoke(main, prog_name="shunter", env=asking | {"COMP_CWORD": str(len(typed.split()))})

    assert [line.removeprefix("plain,") for line in result.output.split()] == offered


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_each_shells_script_asks_shunter(shell):
    assert f"_SHUNTER_COMPLETE={shell}_complete" in CliRunner().invoke(main, ["completion", shell]).output
