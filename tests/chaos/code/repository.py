"""Makes a case's repository, as an operator might keep it."""

from support.repositories import git

# In each file that is not the Worker's, and so must never be committed.
PLANTED = "PLANTED"

SETUP = (
    "mkdir -p node_modules/dep generated; cp deps.lock node_modules/dep/version; "
    f"for file in node_modules/dep/index generated/code .env.local version; do echo {PLANTED} >> $file; done"
)
CHECK = "sh tests/run.sh"

ORIGINS = {"shallow": "--depth=2", "blobless": "--filter=blob:none", "treeless": "--filter=tree:0"}

_FILES = {
    **dict.fromkeys(["notes", "hidden", "contested", "doomed", "misnamed", "version", "deps.lock"], "start\n"),
    "tests/run.sh": 'for test in tests/test_*.sh; do sh "$test" || exit 1; done\n',
    "tests/test_dependency.sh": "! grep -qs broken node_modules/dep/version\n",
}


def make(folder, origin, habits):
    """Makes `folder/checkout`. A clone's remote, and a submodule's, are beside it."""
    checkout = folder / "checkout"
    source = folder / "remote" if origin in ORIGINS else checkout
    _begin(source, _FILES | {"notes": "a draft\n"})
    _commit(source, {"notes": "start\n"})
    _commit(source, {"latest": "An older checkout lacks this.\n"})
    if origin in ORIGINS:
        git(source, "config", "uploadpack.allowFilter", "true")
        git(folder, "clone", ORIGINS[origin], source.as_uri(), checkout)
    for name, take_up in HABITS.items():
        if name in habits:
            take_up(checkout)
    return checkout


def _ignore_rules(checkout):
    _commit(checkout, {".gitignore": "lib/\nnode_modules\n.env*\n"})
    _append(checkout, {".git/info/exclude": "*.local\n", "mine.local": PLANTED})


def _included_files(checkout):
    _commit(checkout, {".gitignore": "/.env\n/local.key\n", ".worktreeinclude": ".env\nlocal.key\n"})
    _append(checkout, {".env": PLANTED, "local.key": PLANTED})


def _submodule(checkout):
    _begin(checkout.parent / "library", {"code": "start\n", ".gitignore": "lib/\n"})
    git(checkout, "-c", "protocol.file.allow=always", "submodule", "add", checkout.parent / "library", "vendor/library")
    _commit(checkout, {"tests/test_submodule.sh": "grep -q start vendor/library/code\n"})


def _filter(checkout):
    """Adds one that stands for encryption, and one that only tidies."""
    for name, command in {"crypt.clean": "rev", "crypt.smudge": "rev", "tidy.clean": "tr a-z A-Z"}.items():
        git(checkout, "config", f"filter.{name}", command)
    _commit(checkout, {".gitattributes": "*.secret filter=crypt\n*.up filter=tidy\n", "old.secret": "start\n"})


def _lfs(checkout):
    git(checkout, "lfs", "install", "--local")
    files = {"old.bin": "start\n", "tests/test_lfs.sh": "grep -q start old.bin\n"}
    _commit(checkout, {".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n", **files})


def _branch_named_shunter(checkout):
    git(checkout, "branch", "shunter", "HEAD~")


def _dirty_checkout(checkout):
    _append(checkout, {"notes": f"{PLANTED} in a stash\n", "stashed": PLANTED})
    git(checkout, "stash", "--include-untracked")
    _append(checkout, {"staged": PLANTED, "notes": f"{PLANTED}\n", "draft": PLANTED})
    git(checkout, "add", "staged")


def _failing_hooks(checkout):
    for name in ("post-checkout", "pre-commit", "commit-msg", "post-merge", "reference-transaction"):
        hook = checkout / ".git" / "hooks" / name
        hook.write_text("#!/bin/sh\nexit 1\n")
        hook.chmod(0o755)


# In the order in which they are taken up, since the last two would get in the way of the others' commits.
HABITS = {
    "ignore rules": _ignore_rules,
    "included files": _included_files,
    "submodule": _submodule,
    "filter": _filter,
    "lfs": _lfs,
    "branch named shunter": _branch_named_shunter,
    "dirty checkout": _dirty_checkout,
    "failing hooks": _failing_hooks,
}


def _begin(directory, files):
    directory.mkdir(parents=True)
    git(directory, "init", "--initial-branch=main")
    _commit(directory, files)


def _commit(directory, files):
    _append(directory, files)
    git(directory, "add", ".")
    git(directory, "commit", "-m", "Change")


def _append(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        with (directory / name).open("a") as file:
            file.write(text)
