"""Carries `shunter restart` to the supervisor, and its answer back, as files in the state folder.

The supervisor does the restart itself, so its environment, its terminal and its Redis stay as they are.
"""

import json
from collections.abc import Callable
from pathlib import Path

from shunter.cli.supervisor import process
from shunter.cli.supervisor.claim import Claim
from shunter.shared import ids
from shunter.shared.errors import SetupError, ShunterError
from shunter.shared.polling import poll

_TAKE_SECONDS = 90  # it may be starting, or busy with another restart
_ANSWER_SECONDS = 600


def request(home: Path) -> str:
    """Has the supervisor restart its processes, and gives what it says once they run."""
    supervisor = Claim(home).supervisor()
    if supervisor is None:
        raise SetupError(
            f"`shunter up` is not running on {home}; start it, or restart the processes with whatever runs them"
        )
    asked = home / f"{ids.fresh('restart-')}.request"
    answer = asked.with_suffix(".answer")
    try:
        asked.touch()
        if not process.wait_until(lambda: not (asked.exists() and process.is_alive(supervisor)), _TAKE_SECONDS):
            raise SetupError(f"process {supervisor.pid} does not answer; run `shunter down`, then `shunter up`")
        poll(lambda: answer.exists() or not process.is_alive(supervisor), until=bool, seconds=_ANSWER_SECONDS)
        said = json.loads(answer.read_bytes())
    except FileNotFoundError:
        raise SetupError(f"the restart did not finish; see {home / 'logs' / 'up.log'}") from None
    finally:
        asked.unlink(missing_ok=True)
        answer.unlink(missing_ok=True)
    if not said["restarted"]:
        raise SetupError(said["text"])
    return str(said["text"])


def serve(home: Path, restart: Callable[[], str]) -> None:
    """Answers all the requests that wait, with one restart."""
    if not (waiting := list(home.glob("restart-*.request"))):
        return
    for asked in waiting:
        asked.unlink(missing_ok=True)
    try:
        said = {"restarted": True, "text": restart()}
    except ShunterError as error:
        said = {"restarted": False, "text": str(error)}
    for asked in waiting:
        draft = asked.with_suffix(".new")
        draft.write_text(json.dumps(said))
        draft.replace(asked.with_suffix(".answer"))
