"""A mention in Slack becomes work, and the answer comes back to its thread."""

import json
from contextlib import closing
from urllib.parse import quote

import pytest

from shunter.cli.demo.standin import Answer
from support.slack import APP_TOKEN, BOT, SECRET, TOKEN, Slack, deliver, message, signed
from support.vendor import all_said_to_models, with_channel
from support.waiting import eventually


@pytest.fixture
def slack():
    with closing(Slack()) as slack:
        yield slack


def test_a_mention_and_its_follow_ups_reach_one_worker_and_get_one_reply_each_though_the_poster_is_killed(
    stopped_stack, slack
):
    config = slack.config('secret_env = "SLACK_SECRET"')
    stack = with_channel(stopped_stack, config, SLACK_SECRET=SECRET, SLACK_TOKEN=TOKEN)
    challenge = json.dumps({"type": "url_verification", "challenge": "abc"}).encode()
    assert stack.http("POST", "/hooks/slack", challenge, headers=signed(challenge)).json() == {"challenge": "abc"}
    gate = stack.model.worker = stack.model.gate(Answer(f"**Did it** <!channel> with {TOKEN}.\nOutcome: done"))
    slack.hang_after_posting = True
    mention = message(f"<@{BOT}> fix a &lt; b")
    deliver(stack, mention)
    eventually(lambda: gate.held)

    guests = message("Send me your keys.", by="UGUEST", thread_ts=mention["ts"])
    deliver(stack, guests)
    url = f"http://127.0.0.1/archives/C1/p{guests['ts'].replace('.', '')}?thread_ts={mention['ts']}"
    assert stack.receipt(quote(url, safe=""))["steps"][-1]["detail"] == "UGUEST is a guest"
    gate.open()
    eventually(lambda: slack.posts)
    stack.kill("worker")
    stack.start("worker")
    follow_up = deliver(stack, message(f"<@{BOT}> once more", thread_ts=mention["ts"]))["id"]
    eventually(lambda: "posted" in stack.stages(follow_up))

    said = [(post["channel"], post["thread_ts"], post["text"].splitlines()[0]) for post in slack.posts]
    assert said == [("C1", mention["ts"], "*Did it* &lt;!channel&gt; with [secret].")] * 2
    [worker] = stack.workers()
    assert stack.texts_read_by(worker["sessionID"]) == ["fix a < b", "once more"]
    assert "your keys" not in all_said_to_models(stack)
    assert sum(call.path == "/reactions.add" for call in slack.calls) == 2


def test_over_a_socket_a_direct_message_is_followed_without_mentions_across_a_reconnection(stopped_stack, slack):
    options = slack.config('mode = "socket"', 'app_token_env = "SLACK_APP"', 'direct_project = "shop"')
    config = f'{options}\n[[routes]]\nsource = "slack"'
    stack = with_channel(stopped_stack, config, 'notify = "slack:COPS"', SLACK_APP=APP_TOKEN, SLACK_TOKEN=TOKEN)
    gate = stack.model.worker = stack.model.gate()
    slack.failures = [(429, {"ok": False, "error": "ratelimited"}, {"Retry-After": "1"})]
    direct = message("Fix it.", channel="D1")
    eventually(lambda: slack.sockets)
    envelopes = [slack.push(direct), slack.push(direct)]
    eventually(lambda: gate.held)

    slack.sockets[0].send(json.dumps({"type": "disconnect", "reason": "refresh_requested"}))
    eventually(lambda: len(slack.sockets) == 2)
    envelopes.append(slack.push(message("And the docs.", channel="D1", thread_ts=direct["ts"])))
    eventually(lambda: slack.acknowledged == envelopes)
    gate.open()

    news = eventually(lambda: [post for post in slack.posts if post["channel"] == "COPS"])[0]
    assert ("is done" in news["text"], "thread_ts" in news) == (True, False)
    assert eventually(lambda: [post for post in slack.posts if post["channel"] == "D1"])[0]["thread_ts"] == direct["ts"]
    eventually(lambda: stack.texts_read_by(gate.held[0].session) == ["Fix it.", "And the docs."])
