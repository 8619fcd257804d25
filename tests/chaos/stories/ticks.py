"""A cron source sends one trigger a tick, and a polled one takes each comment once."""

from datetime import UTC, datetime

from shunter.cli.demo.script import triggers_in
from shunter.shared.channels.records import Schedule
from support.github import issue, written
from support.vendor import all_said_to_models

EACH_SECOND = "* * * * * *"
CRON = f'[sources.often]\nkind = "cron"\nschedule = "{EACH_SECOND}"\ntext = "Tidy up."\nproject = "shop"'


def cron(stage):
    stack = stage.stack
    # A tick that was missed, so that the one which crashes first is known.
    missed = Schedule(id="often", terms=f"{EACH_SECOND} UTC", due=int(stack.store.now()) - 3600, version=1)
    stack.redis.set(stack.keys.record(Schedule.kind, missed.id), missed.model_dump_json())
    gate = stack.model.worker = stack.model.gate()
    stage.start(sources=CRON)

    stage.until(lambda: gate.held and stack.redis.zcard(stack.keys.ignored("often")) >= 2)
    assert len(gate.held) == 1
    gate.open()
    stage.until(lambda: len(gate.held) >= 3)

    runs = [shown.attributes["thread"] for request in gate.held for shown in triggers_in(request.prompts)]
    assert runs[0] == f"often:{datetime.fromtimestamp(missed.due, UTC).isoformat()}"
    assert runs == sorted(set(runs))


def polling(stage):
    github = stage.github
    github.lists["/issues"] = [issue(1, created_at="2020-01-01T00:00:00Z")]
    stack = stage.start(sources=github.config('mode = "poll"', "poll_seconds = 0.3", "batch_seconds = 0"))
    stage.until(lambda: github.unchanged)
    asked = []

    for number in stage.rounds():
        asked += [f"round {number}, {which}" for which in ("first", "second", "third")]
        new = [written(f"@shunter {text}", issue_url="issues/1") for text in asked[-3:]]
        github.lists["/issues/comments"] = github.lists.get("/issues/comments", []) + new
        stage.until(lambda last=asked[-1]: last in all_said_to_models(stack))
        stage.settle()

        [worker] = {request.session for request in stack.model.worker_requests}
        assert stack.texts_read_by(worker) == asked
