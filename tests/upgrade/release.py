"""Installs the release that stored format 1, from this repository's history, in a virtual environment of its own."""

import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

COMMIT = "37383916d545b7a8c983d4f79118e6e02aa72ecf"
CHECKOUT = Path(__file__).resolve().parents[2]


def install(folder=CHECKOUT / ".cache" / f"release-{COMMIT[:7]}", *more_packages):
    """Gives the folder of its programs. Its source is left in `folder`/source."""
    source, programs, marker = folder / "source", folder / "venv" / "bin", folder / "installed"
    # A virtual environment stops working when it moves, or when its Python does.
    made_for = "\n".join([COMMIT, str(folder), sys.base_prefix, sys.version, *more_packages])
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f"{folder.name}.lock")):
        if not marker.exists() or marker.read_text() != made_for:
            shutil.rmtree(folder, ignore_errors=True)
            source.mkdir(parents=True)
            subprocess.run(["tar", "-xf", "-"], input=_archive(), cwd=source, check=True)
            subprocess.run([sys.executable, "-m", "venv", "--without-pip", programs.parent], check=True)
            pip = [sys.executable, "-m", "pip", "--python", programs / "python", "install", "--quiet"]
            flags = ["--disable-pip-version-check", "--constraint", source / "constraints.txt"]
            subprocess.run([*pip, *flags, source, *more_packages], cwd=folder, check=True)
            marker.write_text(made_for)
    return programs


def _archive():
    done = subprocess.run(["git", "archive", COMMIT], cwd=CHECKOUT, capture_output=True)
    if done.returncode:
        said = done.stderr.decode().strip()
        raise RuntimeError(f"git cannot give commit {COMMIT[:7]} ({said}); in a shallow clone, `git fetch --unshallow`")
    return done.stdout


if __name__ == "__main__":
    install()
