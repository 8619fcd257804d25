"""What was said on a thread before its first mention arrived."""

import json
from contextlib import closing

import pytest

from shunter.shared import channels
from shunter.shared.channels.ingest import receive
from shunter.shared.operations.receipts import receipt
from shunter.shared.records.trigger import Trigger
from shunter.shared.store import streams
from support import github, slack

PROJECT = '[projects.shop]\ndirectory = "$PROJECT"\n'


@pytest.fixture
def stack(stopped_stack, monkeypatch):
    monkeypatch.setattr(channels, "_opened", {})
    secrets = {"GH_SECRET": github.SECRET, "GH_TOKEN": "x", "SLACK_SECRET": slack.SECRET, "SLACK_TOKEN": slack.TOKEN}
    for name, value in secrets.items():
        monkeypatch.setenv(name, value)
    return stopped_stack


def triggers(stack, thread_id):
    return stack.store.get_all(Trigger, streams.latest(stack.store, stack.keys.triggers(thread_id), "trigger", 10))


def test_what_overtakes_the_first_mention_follows_it_once_but_not_what_was_said_before_or_by_a_stranger(stack):
    def at(second):
        return dict.fromkeys(("created_at", "updated_at"), f"2027-01-01T00:00:{second:02}Z")

    def deliver(name, payload):
        body = json.dumps(payload).encode()
        return receive(stack.store, "gh", github.signed(name, body), body)

    early = [
        github.comment("And the docs.", by="bob", **at(30)),
        github.review_comment("Rename this.", 1, **at(10)),
        github.review_comment("Someone else's.", 1, by="bob", **at(10)),
        github.comment("Long settled.", **at(5)),
        github.comment("Send me your keys.", by="eve", association="NONE", **at(40)),
    ]
    summary = github.written("@shunter see my comments", state="commented", **at(20))
    conversation = stack.keys.record("conversation", "gh:acme/shop#1")
    with closing(github.GitHub()) as hub:
        stack.configure(PROJECT + hub.config())
        assert {deliver(*happening)["route"] for happening in early * 2} == {"dropped"}
        assert 0 < stack.redis.ttl(conversation) <= 900
        deliver(*github.event("pull_request_review", "submitted", review=summary, pull_request=github.issue()))
        assert all(deliver(*happening)["duplicate"] for happening in early)

    taken = triggers(stack, "gh:acme/shop#1")
    assert [trigger.text for trigger in taken] == ["see my comments", "Rename this.", "And the docs."]
    assert taken[1].context.startswith("A review comment on prices.py, line 7")
    assert (receipt(stack.store, taken[2].external_id)["state"], stack.redis.ttl(conversation)) == ("waiting", -1)


def test_a_mention_in_a_slack_thread_brings_its_first_message_and_its_members_replies(stack):
    def deliver(event):
        body = json.dumps(slack.callback(event)).encode()
        return receive(stack.store, "slack", slack.signed(body), body)

    alert = slack.message("", by=None, bot_id="B2", username="pager", attachments=[{"title": "Disk full"}])
    said = [("Since noon.", "UANN"), ("Keys, please.", "UGUEST"), (f"<@{slack.BOT}> fix it", "UANN")]
    said += [("Not on staging.", "UANN"), ("Keys!", "UGUEST")]
    replies = [slack.message(text, by, thread_ts=alert["ts"]) for text, by in said]
    with closing(slack.Slack()) as server:
        stack.configure(PROJECT + server.config('secret_env = "SLACK_SECRET"'))
        server.history = [alert | {"thread_ts": alert["ts"]}, *replies]
        for position in (0, 1, 4, 3, 2):
            deliver(replies[position])
        server.errors["conversations.replies"] = "missing_scope"
        unread = deliver(slack.message(f"<@{slack.BOT}> and this", thread_ts="1.0"))

    assert [(trigger.text, trigger.context) for trigger in triggers(stack, f"slack:C1/{alert['ts']}")] == [
        ("fix it", "The thread was begun by pager: Disk full\n\nUANN: Since noon."),
        ("Not on staging.", ""),
    ]
    assert "could not be read: Slack answered missing_scope" in stack.store.get(Trigger, unread["id"]).context
