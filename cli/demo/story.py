"""The demo's repository and six messages, and the narration of what becomes of them."""

import json
import shlex
import subprocess
from pathlib import Path

from shunter.cli.demo.script import TEST_COMMAND
from shunter.cli.output import say
from shunter.shared.errors import ShunterError
from shunter.shared.incoming import Incoming
from shunter.shared.lifecycle.intake import accept
from shunter.shared.operations import merge
from shunter.shared.operations.receipts import receipt
from shunter.shared.polling import poll
from shunter.shared.records.trigger import Stage
from shunter.shared.rules.receipts import ReceiptState
from shunter.shared.runtime import Runtime
from shunter.shared.store.reader import Store

_FILES = {
    "prices.py": "def total(price, discount):\n    return price + discount\n",
    "test_prices.py": """\
import unittest

from prices import total


class Prices(unittest.TestCase):
    def test_a_discount_lowers_the_total(self):
        self.assertEqual(total(10, 3), 7)
""",
}
# Each round is sent once the one before has been answered and merged, so T-2 starts from a passing test.
_ROUNDS = (
    {
        "T-1": f"Fix the failing test. Run it with `{TEST_COMMAND}`.",
        "T-3": "What do you do?",
    },
    {"T-1": "Give the function a docstring too.", "T-2": "Write a short README."},
    {"T-1": "Run the tests once more.", "T-2": "Add a public-domain licence file as well."},
)
_SHOWN = (Stage.ROUTED, Stage.WAITING, Stage.DISPATCHED, Stage.CHECKED, Stage.FAILED)


def make_repository(folder: Path) -> Path:
    folder.mkdir()
    for name, text in _FILES.items():
        (folder / name).write_text(text)
    _git(folder, "init", "--quiet")
    _git(folder, "add", ".")
    _git(folder, "commit", "--quiet", "-m", "Add prices")
    return folder


def config(repository: Path) -> str:
    return f"[projects.shop]\ndirectory = {json.dumps(str(repository))}\nchecks = [{json.dumps(TEST_COMMAND)}]\n"


def merge_what_is_ready(runtime: Runtime, seconds: float) -> None:
    """Does as `shunter merge --all --wait` does."""
    say("     you: shunter merge --all", bold=True)
    queued = [ticket["id"] for ticket in merge.merge_all(runtime, merge.Merging()) if "skipped" not in ticket]
    endings = poll(
        lambda: [merge.progress(runtime.store, ticket_id) for ticket_id in queued],
        until=lambda tickets: all(ticket["over"] for ticket in tickets),
        seconds=seconds,
    )
    for ticket in endings:
        say(f"{ticket['threadID']}    {ticket['title']!r}: {ticket.get('mergeNote', ticket['merge'])}", fg="green")


def _git(repository: Path, *arguments: str) -> str:
    settings = [
        "user.name=Shunter demo",
        "user.email=demo@example.com",
        "commit.gpgsign=false",
        "core.hooksPath=/dev/null",
    ]
    command = ["git", *(part for setting in settings for part in ("-c", setting)), *arguments]
    return subprocess.run(command, cwd=repository, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_passes(repository: Path) -> bool:
    return subprocess.run(shlex.split(TEST_COMMAND), cwd=repository, capture_output=True).returncode == 0


def tell(runtime: Runtime, repository: Path, seconds_a_round: float) -> int:
    """Gives the number of threads whose every message was dealt with."""
    store, let_down = runtime.store, set()
    for messages in _ROUNDS:
        say()
        incoming = {
            thread: Incoming(source="demo", thread_id=thread, text=text, author="you", directory=str(repository))
            for thread, text in messages.items()
        }
        narrator = _Narrator(store, [answer["id"] for answer in accept(store, incoming)])
        for thread, text in messages.items():
            say(f"{thread}  you: {text}", bold=True)
        states = poll(narrator.catch_up, until=lambda now: all(s.over for s in now.values()), seconds=seconds_a_round)
        if not all(state.over for state in states.values()):
            raise ShunterError(f"the demo's messages were not answered within {seconds_a_round:g} s")
        let_down |= {
            thread for thread, state in states.items() if state not in (ReceiptState.DONE, ReceiptState.ANSWERED)
        }
        merge_what_is_ready(runtime, seconds_a_round)
    return len({thread for messages in _ROUNDS for thread in messages} - let_down)


class _Narrator:
    def __init__(self, store: Store, trigger_ids: list[str]) -> None:
        self._store = store
        self._told = dict.fromkeys(trigger_ids, 0)

    def catch_up(self) -> dict[str, ReceiptState]:
        states = {}
        for trigger_id, told in self._told.items():
            found = receipt(self._store, trigger_id)
            thread, replies = found["threadID"], {reply["id"]: reply["text"] for reply in found["replies"]}
            for step in found["steps"][told:]:
                if step["stage"] is Stage.REPLY:
                    lines = filter(None, replies[step["replyID"]].splitlines())
                    say(f"{thread}  reply: " + f"\n{'':12}".join(lines), fg="green")
                elif step["stage"] in _SHOWN:
                    say(f"{thread}    {step['stage']} {step['detail']}", dim=True)
            self._told[trigger_id], states[thread] = len(found["steps"]), found["state"]
        return states
