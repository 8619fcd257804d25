"""A linked worktree becomes a clone with all that it held."""

import subprocess

import pytest

from shunter.shared.workspace import script
from support.repositories import commit, git, make_repository


@pytest.fixture
def repository(tmp_path):
    (tmp_path / "shop").mkdir()
    make_repository(tmp_path / "shop")
    return tmp_path / "shop"


def add_worktree(repository):
    git(repository, "worktree", "add", "-b", "shunter/x", tree := repository.with_name("tree"))
    return tree


def rebuild(repository, tree, *, restore=False):
    places = {"repository": str(repository), "tree": str(tree), "store": str(tree.with_name("store"))}
    branch = {"branch": "shunter/x", "head": git(repository, "rev-parse", "shunter/x"), "pin": "refs/shunter/heads/x"}
    arguments = script.arguments(places | branch | {"caches": [], "restore": restore, "enter": None})
    subprocess.run(["sh", "-c", script.text_of("rebuild"), "sh", *arguments], check=True)


def test_a_commit_in_a_submodule_is_still_there(repository, tmp_path):
    (tmp_path / "library").mkdir()
    make_repository(tmp_path / "library")
    git(repository, "-c", "protocol.file.allow=always", "submodule", "add", "../library")
    commit(repository)
    tree = add_worktree(repository)
    git(tree, "-c", "protocol.file.allow=always", "submodule", "update", "--init")
    made = commit(tree / "library", notes="mine\n")

    rebuild(repository, tree)

    assert (git(tree / "library", "rev-parse", "HEAD"), git(tree, "status", "--short")) == (made, "M library")
    assert len(git(repository, "worktree", "list").splitlines()) == 1


@pytest.mark.parametrize("is_half_removed", [True, False])
def test_missing_files_come_back_only_where_a_removal_may_have_taken_them(repository, is_half_removed):
    tree = add_worktree(repository)
    (tree / "notes").unlink()

    rebuild(repository, tree, restore=is_half_removed)

    assert (tree / "notes").exists() == is_half_removed
