"""docs/architecture.md leads to files that are there."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def paths_in(line):
    folder = ROOT
    for name in re.findall(r"`([\w.]*/[\w./]*|\w+\.(?:py|lua))`", line):
        if "/" in name:
            path = ROOT / name if (ROOT / name.partition("/")[0]).is_dir() else ROOT / "shared" / name
            folder = path if name.endswith("/") else path.parent
        else:
            path = folder / name
        yield path


def test_every_path_on_the_page_exists():
    named = [path for line in (ROOT / "docs/architecture.md").read_text().splitlines() for path in paths_in(line)]

    assert ROOT / "shared/lifecycle/sealing.py" in named
    assert [path for path in named if not path.exists()] == []
