"""Whether this machine can start a sandbox, and the config of a test that does not say."""

import json
import os
import shutil
import subprocess
from functools import cache

import pytest

OFF = '[sandbox]\nmode = "off"\n'


@cache
def works():
    trial = ["bwrap", "--unshare-all", "--unshare-user", "--ro-bind", "/", "/", "true"]
    return bool(shutil.which("bwrap")) and subprocess.run(trial, capture_output=True).returncode == 0


needs_sandbox = pytest.mark.skipif(not (works() or os.environ.get("CI")), reason="it needs a bubblewrap that works")


def unless_configured(config, folder):
    """Confines Workers as users' are, but lets them write to the test's folder, where they leave it their marks."""
    if "[sandbox]" in config:
        return config
    return config + (f"\n[sandbox]\nwrite = [{json.dumps(str(folder))}]\n" if works() else f"\n{OFF}")
