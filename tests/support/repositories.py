import subprocess


def git(directory, *arguments):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *map(str, arguments)]
    return subprocess.run(command, cwd=directory, check=True, capture_output=True, text=True).stdout.strip()


def commit(directory, **files):
    for name, text in files.items():
        (directory / name).write_text(text)
    git(directory, "add", ".")
    git(directory, "commit", "-m", "Change")
    return git(directory, "rev-parse", "HEAD")


def make_repository(directory):
    git(directory, "init", "--initial-branch=main")
    return commit(directory, notes="start\n")
