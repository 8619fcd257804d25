"""A Worker's requests are put to its Slack thread once, and each answer is acted on once."""

import re

from shunter.cli.demo.standin import Answer, Call
from support.model import DONE, in_turn

READS_SECRET = Answer(calls=[Call("read", {"path": ".env"})])
ASKS = Answer(calls=[Call("question", {"questions": [{"question": "Which colour?", "header": "c", "options": []}]})])


def play(stage):
    stack = stage.start()
    (stack.project / ".env").write_text("KEY=hidden\n")
    stack.model.worker = in_turn(READS_SECRET, READS_SECRET, ASKS, DONE)

    for _ in stage.rounds():
        thread = stage.mention("Read it.")
        for before, answer in enumerate(("approve", "deny Not twice.", "Green.")):
            stage.until(lambda t=thread, n=before: sum("The Worker asks" in text for text in stage.said_on(t)) > n)
            stage.mention(answer, thread)
        stage.settle()

        last = stack.model.worker_requests[-1]
        approved, denied, answered = (call.result for call in last.calls)
        assert ("KEY=hidden" in approved, "Not twice." in denied, '="Green."' in answered) == (True, True, True)
        assert stack.texts_read_by(last.session) == ["Read it."]
        assert [re.sub(r"ask_\w+", "ID", text.splitlines()[0]) for text in stage.said_on(thread)] == [
            "The Worker asks for permission: read .env",
            "ID was approved by UANN.",
            "The Worker asks for permission: read .env",
            "ID was denied by UANN: Not twice.",
            "The Worker asks (ID):",
            "ID was answered by UANN: Green.",
            "Did it.",
        ]
        assert any(call.path == "/reactions.add" and thread in str(call) for call in stage.slack.calls)
