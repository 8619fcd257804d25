"""Moving a branch that is checked out, and noticing one that was merged by hand, with the real scripts and git."""

import os
import subprocess

import pytest

from shunter.shared.workspace import script
from support.repositories import commit, git, make_repository


def run(name, before="", **variables):
    text = script.text_of(name).replace("\nlock_merges\n", f"\n{before}\nlock_merges\n")
    environ = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(["sh", "-c", text, "sh", *script.arguments(variables)], capture_output=True, env=environ)
    return script.Answers((done.stdout + done.stderr).decode())


def write(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


class Checkout:
    """Has main checked out, and a commit on top of that which edits, adds and deletes files."""

    def __init__(self, path):
        self.path = path
        make_repository(path)
        self.old = commit(path, doomed="1\n", apart="1\n", **{".gitignore": "*.local\nbuild\n"})
        git(path, "checkout", "--detach")
        write(path, dict.fromkeys(["notes", "new", "a.local", "src/b c", "build", 'odd"\tname'], "start\nnew\n"))
        git(path, "rm", "doomed")
        git(path, "add", "--force", ".")
        self.new = commit(path)
        git(path, "checkout", "main")

    def land(self, before=""):
        steps = f"ticket {self.old} {self.new}"
        return run("land", before, repository=str(self.path), target="main", old=self.old, new=self.new, steps=steps)

    def state(self):
        files = {
            path: path.read_bytes() for path in self.path.rglob("*") if path.is_file() and ".git" not in path.parts
        }
        own = sorted(
            path.name for path in (self.path / ".git").glob("*") if "lock" in path.name or "shunter" in path.name
        )
        return files, own, git(self.path, "ls-files", "--stage", "-v"), git(self.path, "for-each-ref")


@pytest.fixture
def it(tmp_path):
    return Checkout(tmp_path)


def test_the_files_follow_and_all_else_of_the_persons_survives(it):
    write(it.path, {"apart": "stashed\n"})
    git(it.path, "stash")
    write(it.path, {"apart": "staged\n", "src/mine": "1\n", "mine.local": "1\n"})
    git(it.path, "add", "apart")
    write(it.path, {"apart": "edited\n"})

    assert [it.land().one("landed") for _ in range(2)] == ["yes", "yes"]

    assert git(it.path, "status", "--porcelain", "--ignored").splitlines() == [
        "MM apart",
        "?? src/mine",
        "!! mine.local",
    ]
    assert [git(it.path, "show", f"{where}:apart") for where in ("", "stash")] == ["staged", "stashed"]
    assert (git(it.path, "log", "-g", "--format=%H", "main").split()[:2], it.state()[1]) == ([it.new, it.old], [])


@pytest.mark.parametrize(
    ("files", "command", "named"),
    [
        ({"notes": "mine\n"}, "true", "notes"),
        ({"notes": "mine\n"}, "git add notes && git restore --source=HEAD notes", "notes"),
        ({"notes": "mine\n"}, "git update-index --assume-unchanged notes", "notes"),
        ({"notes": "mine\n"}, "git update-index --skip-worktree notes", "notes"),
        ({}, "rm notes", "notes"),
        ({"doomed": "mine\n"}, "true", "doomed"),
        ({"new": "mine\n"}, "true", "new"),
        ({"a.local": "mine\n"}, "true", "a.local"),
        ({"build/deep/output": "mine\n"}, "true", "build/deep/output"),
        ({"src": "mine\n"}, "true", "src"),
        ({"src": "mine\n"}, "git add src", "src"),
        ({}, "ln -s /tmp src", "src"),
        ({"src/b c": "mine\n"}, "true", "src/b c"),
        ({'odd"\tname': "mine\n"}, "true", r'"odd\"\tname"'),
    ],
)
def test_a_file_that_is_in_the_way_is_named_and_nothing_changes(it, files, command, named):
    write(it.path, files)
    subprocess.run(command, shell=True, cwd=it.path, check=True)
    before = it.state()

    assert (it.land().about("ticket", "in_the_way"), it.state()) == ([named], before)


@pytest.mark.parametrize(
    ("command", "doing"),
    [
        ("git rebase --exec false HEAD~", "a rebase of main"),
        ("git bisect start && git checkout HEAD~", "a bisect of main"),
        ("git merge --no-ff --no-commit $(git commit-tree -p HEAD -m Other 'HEAD^{tree}')", "a merge is in progress"),
    ],
)
def test_it_waits_for_what_a_person_is_in_the_middle_of(it, command, doing):
    git(it.path, "config", "user.name", "Ann")
    git(it.path, "config", "user.email", "ann@example.com")
    subprocess.run(command, shell=True, cwd=it.path, capture_output=True)
    before = it.state()

    assert (doing in it.land().one("busy"), it.state()) == (True, before)


def test_a_branch_that_has_moved_stays_and_one_in_another_worktree_takes_its_files_there(it, tmp_path_factory):
    git(it.path, "reset", "--soft", "HEAD~")
    assert it.land().one("moved")

    git(it.path, "reset", "--hard", it.old)
    git(it.path, "checkout", "-b", "other")
    git(it.path, "worktree", "add", linked := tmp_path_factory.mktemp("linked") / "main", "main")

    assert it.land().one("landed")
    assert ((linked / "new").exists(), (it.path / "new").exists(), git(linked, "status", "-s")) == (True, False, "")


@pytest.mark.parametrize("last", ["no-overwrite", "update-ref"])
@pytest.mark.parametrize("is_edited", [False, True])
def test_a_landing_that_is_killed_is_undone_but_for_what_a_person_has_edited_since(it, last, is_edited):
    half_written = ': >new; echo "$new" >.git/refs/heads/main.lock' if last == "update-ref" else ": >new"
    first = 'command git "$@"; ' * (last == "no-overwrite")
    it.land(f'git() {{ case "$*" in *{last}*) {first}{half_written}; kill -9 $$; exit 1 ;; esac; command git "$@"; }}')
    assert (it.path / ".git/index.lock").exists()
    if is_edited:
        write(it.path, {"notes": "mine\n"})

    found = it.land()

    assert (found.one("landed"), it.state()[1]) == ("" if is_edited else "yes", [])
    assert git(it.path, "status", "--porcelain", "--ignored") == ("M notes" if is_edited else "")


def test_the_files_are_put_back_if_the_branch_moves_at_the_last_instant(it):
    other = git(it.path, "commit-tree", "-p", "HEAD", "-m", "Other", "HEAD^{tree}")
    files = it.state()[0]

    found = it.land(
        f'git() {{ case "$*" in *update-ref*) command git update-ref HEAD {other} ;; esac; command git "$@"; }}'
    )

    assert (found.one("moved"), it.state()[:2], git(it.path, "status", "-s")) == ("yes", (files, []), "")


_LINES = "".join(f"{number}\n" for number in range(20))


@pytest.mark.parametrize(
    ("how", "found"),
    [
        ("git merge --no-ff --no-edit work", "merged"),
        ("git merge --squash work && git commit -m Squashed", "merged"),
        (
            "git merge --squash work && git commit -m Squashed && sed -i s/one/uno/ notes && git commit -am Later",
            "merged",
        ),
        ("git cherry-pick work~ work && sed -i s/one/uno/ notes && git commit -am Later", "merged"),
        ("git update-ref refs/remotes/origin/main work", "merged_on_remote"),
        ("git cherry-pick work~", None),
        ("sed -i 's/^15$/one/' notes && touch added && git add . && git commit -m Alike", None),
        ("true", None),
    ],
)
def test_a_change_is_noticed_however_it_was_merged_and_only_if_all_of_it_was(tmp_path, how, found):
    make_repository(tmp_path)
    root = commit(tmp_path, notes=_LINES)
    git(tmp_path, "checkout", "-b", "work")
    commit(tmp_path, notes=_LINES.replace("\n5\n", "\none\n"))
    work = commit(tmp_path, added="1\n")
    git(tmp_path, "checkout", "main")
    commit(tmp_path, notes=_LINES + "theirs\n")
    for key, value in {"user.name": "Ann", "user.email": "ann@example.com", "branch.main.remote": "origin"}.items():
        git(tmp_path, "config", key, value)
    git(tmp_path, "config", "branch.main.merge", "refs/heads/main")
    git(tmp_path, "remote", "add", "origin", "nowhere")
    subprocess.run(how, shell=True, cwd=tmp_path, check=True, capture_output=True)

    answers = run("find_merged", repository=str(tmp_path), changes=f"ticket {root} {work} work main")

    assert [key for key in ("merged", "merged_on_remote") if answers.all(key)] == ([found] if found else [])


@pytest.mark.parametrize(
    "how", ["git merge --squash work~", "git merge --squash work && git commit -m All && git rm added"]
)
def test_a_change_is_not_noticed_if_it_undoes_part_of_what_was_merged_or_was_itself_undone(tmp_path, how):
    make_repository(tmp_path)
    root = commit(tmp_path, notes="old\n")
    git(tmp_path, "checkout", "-b", "work")
    commit(tmp_path, notes="new\n", added="1\n")
    work = commit(tmp_path, notes="old\n")
    git(tmp_path, "checkout", "main")
    for key, value in {"user.name": "Ann", "user.email": "ann@example.com"}.items():
        git(tmp_path, "config", key, value)
    subprocess.run(f"{how} && git commit -m Theirs", shell=True, cwd=tmp_path, check=True, capture_output=True)

    answers = run("find_merged", repository=str(tmp_path), changes=f"ticket {root} {work} work main")

    assert (len(answers.all("compared")), answers.all("merged")) == (1, [])


def test_a_target_that_is_another_name_for_a_branch_is_refused(it):
    git(it.path, "symbolic-ref", "refs/heads/master", "refs/heads/main")
    before = it.state()

    answers = run("land", repository=str(it.path), target="master", old=it.old, new=it.new, steps="")

    assert (answers.all("landed"), it.state()) == ([], before)


def test_removing_a_branch_takes_its_own_stale_lock_and_leaves_another_gits(it):
    git(it.path, "branch", "shunter/a", it.new)
    stale, live = it.path / ".git/refs/heads/shunter/a.lock", it.path / ".git/refs/heads/main.lock"
    stale.touch()
    live.touch()

    run("remove_branches", repository=str(it.path), pin="refs/pin", commit=it.new, branches=f"{it.new} shunter/a")

    assert (git(it.path, "branch", "--list", "shunter/a"), stale.exists(), live.exists()) == ("", False, True)


def test_an_ignored_file_that_appears_after_the_last_look_is_not_overwritten(it):
    answers = it.land('git() { case "$*" in *no-overwrite*) echo mine >a.local ;; esac; command git "$@"; }')

    assert (answers.about("ticket", "in_the_way"), (it.path / "a.local").read_text()) == (["a.local"], "mine\n")
    assert (git(it.path, "rev-parse", "main"), git(it.path, "status", "--porcelain")) == (it.old, "")


def test_a_sparse_checkout_in_another_worktree_stays_sparse(it, tmp_path_factory):
    other = tmp_path_factory.mktemp("other")
    git(it.path, "checkout", "--detach")
    git(it.path, "worktree", "add", other, "main")
    git(other, "sparse-checkout", "set", "docs")

    assert it.land().one("landed")

    assert ((other / "new").exists(), (other / "src").exists(), git(other, "status", "--porcelain")) == (
        True,
        False,
        "",
    )
