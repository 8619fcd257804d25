"""Makes the files in format-1/ anew: `PYTHONPATH=tests .venv/bin/python -m upgrade.make_fixtures`.

None of today's code takes part. The release's Python runs release_story.py, with the release's own tests/support.
"""

import os
import shutil
import subprocess

from upgrade import release
from upgrade.format_1 import ROOT


def main():
    shutil.rmtree(ROOT, ignore_errors=True)
    # Under ROOT, since a failed job's traceback names the files of the installation.
    programs = release.install(ROOT / "release", "websockets")
    path = os.pathsep.join(map(str, [ROOT / "release" / "source" / "tests", release.CHECKOUT / "tests"]))
    story = [programs / "python", "-P", "-m", "upgrade.release_story"]
    subprocess.run(story, env=os.environ | {"PYTHONPATH": path}, cwd=ROOT, check=True)
    shutil.rmtree(ROOT)  # after a failure it stays, with the logs


if __name__ == "__main__":
    main()
