"""Whether this machine can start a sandbox, and which tests have one."""

import json
import os
import shutil
import subprocess
from functools import cache

import pytest

OFF = '\n[sandbox]\nmode = "off"\n'


@cache
def works():
    trial = ["bwrap", "--unshare-all", "--unshare-user", "--ro-bind", "/", "/", "true"]
    return bool(shutil.which("bwrap")) and subprocess.run(trial, capture_output=True).returncode == 0


needs_sandbox = pytest.mark.skipif(not (works() or os.environ.get("CI")), reason="it needs a bubblewrap that works")


def writing_to(folder):
    """Confines Workers where that can be done, but lets them leave their marks in the test's folder."""
    return f"\n[sandbox]\nwrite = [{json.dumps(str(folder))}]\n" if works() else OFF
