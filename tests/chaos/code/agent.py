"""The scripted model of one case's Workers."""

import shlex
import threading
from pathlib import Path

from chaos.code.cases import Ending
from shunter.cli.demo.standin import Failure
from support.model import DONE, shell
from support.workspaces import BLOCKED

DEEDS = Path(__file__).with_name("deeds.sh")
_SENT_BACK = "could not be committed"


class Agent:
    """Does the turn's deeds, and ends as the turn says. It goes by the disk, since a kill can lose an answer."""

    def __init__(self, folder):
        self.folder, self.ledger = folder, folder / "ledger"
        self.ledger.touch()

    def begin(self, number, turn):
        self._number, self._turn = number, turn
        self.session_to_abort, self.aborted = None, threading.Event()

    def answer(self, request):
        if not self.has_done(self._number):
            return self._do(self._number, self._turn.deeds)
        mending = f"{self._number}M"
        if any(_SENT_BACK in prompt for prompt in request.new_prompts) and not self.has_done(mending):
            return self._do(mending, ["mend"])
        if self._turn.ending is Ending.ABORTED:
            self.session_to_abort = request.session
            self.aborted.wait()
        refusal = Failure(400, "invalid_request_error", "Bad request.")
        return {Ending.BLOCKED: BLOCKED, Ending.REFUSED: refusal}.get(self._turn.ending, DONE)

    def has_done(self, name):
        return (self.folder / f"turn-{name}" / "done").exists()

    def _do(self, name, deeds):
        """Runs the deeds once. Unconfined they outlive a killed host, and then the resumed run waits for them."""
        turn = shlex.quote(str(self.folder / f"turn-{name}"))
        command = shlex.join(["sh", str(DEEDS), str(self.ledger), str(name), *deeds])
        once = f"if mkdir {turn} 2>/dev/null; then {command} >{turn}/log 2>&1; fi; touch {turn}/done"
        return shell(f"flock --close {turn}.lock sh -c {shlex.quote(once)}")
