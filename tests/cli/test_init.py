import re
import tomllib
from typing import get_args

from click.testing import CliRunner
from pydantic import BaseModel

from shunter.cli.config_template import template
from shunter.cli.main import main
from shunter.shared.config import Options, read_machine, read_options


def unset(value, path=""):
    """The options that the file did not give."""
    if isinstance(value, BaseModel):
        for name, field in type(value).model_fields.items():
            holds_tables = any(isinstance(a, type) and issubclass(a, BaseModel) for a in get_args(field.annotation))
            if name not in value.model_fields_set or (holds_tables and not getattr(value, name)):
                yield path + name
            yield from unset(getattr(value, name), f"{path}{name}.")
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from unset(item, path)


def test_uncommented_the_file_is_valid_and_sets_every_option():
    uncommented = re.sub(r"(?m)^# ", "", template())

    assert list(unset(Options.model_validate(tomllib.loads(uncommented)))) == []
    assert "watchdog.interval_seconds" in unset(Options())


def test_every_option_has_its_words():
    unexplained = [entry for entry in template().split("\n\n") if not entry.startswith("## ")]

    assert unexplained == [], "add these to cli/config_words.toml"


def test_init_writes_a_file_that_changes_nothing_and_replaces_one_only_when_forced(tmp_path):
    path = tmp_path / "new folder" / "shunter.toml"
    runner = CliRunner(env={"SHUNTER_CONFIG": str(path)})

    assert str(path) in runner.invoke(main, ["init"]).stdout
    assert read_options(read_machine(runner.env)) == Options()

    path.write_text("mine")
    assert ("--force" in runner.invoke(main, ["init"]).stderr, path.read_text()) == (True, "mine")
    assert "cannot write" in runner.invoke(main, ["init"], env={"SHUNTER_CONFIG": f"{path}/under"}).stderr
    runner.invoke(main, ["init", "--force"])
    assert path.read_text() == runner.invoke(main, ["init", "--print"]).stdout
