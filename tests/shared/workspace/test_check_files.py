import json
import random
import tomllib

import pytest

from shunter.shared.workspace.check_files import with_test_settings_of

PYPROJECT = '[project]\ndependencies = [{}]\n\n[tool.pytest.ini_options]\naddopts = "{}"\n'


def package(**fields):
    return json.dumps(fields)


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("package.json", package(scripts={"test": "a"}), package(scripts={"test": "a"}, dependencies={"b": "1"})),
        ("package.json", package(scripts={"test": "a"}), package(scripts={"test": "a", "docs": "b"})),
        ("web/package.json", package(jest={"a": 1}), "\ufeff" + package(jest={"a": 1}) + "\r\n"),
        ("pyproject.toml", PYPROJECT.format("", "-q"), PYPROJECT.format('"rich"', "-q")),
        ("setup.cfg", "[metadata]\nname = a\n", "[metadata]\nname = b\n"),
    ],
)
def test_a_change_to_anything_but_test_settings_does_not_count(path, before, after):
    assert with_test_settings_of(path, before, after) is None


def test_test_settings_go_back_and_new_dependencies_stay():
    merged = with_test_settings_of("pyproject.toml", PYPROJECT.format("", "-q"), PYPROJECT.format('"rich"', "-k no"))

    assert tomllib.loads(merged) == tomllib.loads(PYPROJECT.format('"rich"', "-q"))


def test_a_new_script_that_npm_runs_around_the_test_is_taken_out():
    merged = with_test_settings_of(
        "package.json", package(scripts={"test": "a"}), package(scripts={"test": "a", "pretest": "b", "docs": "c"})
    )

    assert json.loads(merged) == {"scripts": {"test": "a", "docs": "c"}}


@pytest.mark.parametrize("after", ["{", "[]", '{"scripts": 3}', "[" * 100_000])
def test_a_manifest_that_cannot_be_read_goes_back_whole(after):
    before = package(scripts={"test": "a"})

    assert with_test_settings_of("package.json", before, after) == before


@pytest.mark.parametrize("seed", range(50))
def test_the_result_has_the_old_settings_and_all_else_that_is_new(seed):
    rng = random.Random(seed)

    def some(keys):
        return {key: {rng.choice("ab"): rng.choice("xy")} for key in keys if rng.random() < 0.6}

    old_settings, new_settings = some(["jest", "mocha"]), some(["jest", "mocha"])
    old_rest, new_rest = some(["dependencies", "bin"]), some(["dependencies", "bin"])
    after = package(**new_settings, **new_rest)

    merged = with_test_settings_of("package.json", package(**old_settings, **old_rest), after)

    assert (merged is None) == (old_settings == new_settings)
    assert json.loads(merged or after) == old_settings | new_rest
