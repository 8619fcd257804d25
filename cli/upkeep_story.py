"""`shunter why` for a session."""

from shunter.cli.output import clock, say, show
from shunter.shared.operations.upkeep_story import story
from shunter.shared.operations.wire import View
from shunter.shared.store.reader import Store


def tell(store: Store, session_id: str, as_json: bool) -> None:
    show(story(store, session_id), as_json, _in_words)


def _in_words(found: View) -> None:
    say(f"Idle upkeep of {found['sessionID']}", bold=True)
    for step in found["steps"]:
        say(f"{clock(step['at'])}  {step['detail']}")
    if not found["steps"]:
        say("It has decided nothing for this session lately.")
