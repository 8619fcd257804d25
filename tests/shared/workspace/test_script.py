import random
import subprocess
from pathlib import Path

import pytest

from shunter.shared.workspace import script

PRELUDE = Path(script.__file__).parent / "scripts" / "prelude.sh"


@pytest.mark.parametrize("seed", range(20))
def test_any_text_reaches_a_script_and_comes_back_as_it_was(seed):
    rng = random.Random(seed)
    pieces = ["$(false)", "`false`", "'", '"', "\\", "\n", " ", "*", "=", "error=", "%s", "-n", "应", ";"]
    value = "".join(rng.choices(pieces, k=8))
    text = PRELUDE.read_text() + '\necho noise; answer got "$given"'

    output = subprocess.check_output(["sh", "-c", text, "sh", *script.arguments({"given": value})], text=True)

    answers = script.Answers(output)
    assert (answers.all("got"), answers.one("error"), answers.complaint) == ([value], "", "noise")
