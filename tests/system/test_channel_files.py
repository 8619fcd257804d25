"""Files in Slack and GitHub messages are fetched for the Worker, from the vendor alone."""

from contextlib import closing
from pathlib import Path

import pytest

from support import github, slack
from support.files import in_redis, listed, png, shown
from support.vendor import Vendor, with_channel
from support.waiting import eventually

LOG = b"Traceback: the planted line\n"


@pytest.fixture
def elsewhere():
    with closing(Vendor()) as server:
        yield server
        assert server.calls == []


def given(request):
    """Gives each file's bytes, or why it is missing."""
    files = listed(request.new_prompts).items()
    return {name: file.get("missing") or Path(file["path"]).read_bytes() for name, file in files}


def test_slack_files_of_allowed_authors_are_fetched_once_and_the_thread_hears_of_the_rest(stopped_stack, elsewhere):
    with closing(slack.Slack()) as vendor:
        config = vendor.config('secret_env = "SLACK_SECRET"', '[[routes]]\nsource = "slack"')
        stack = with_channel(stopped_stack, config, SLACK_SECRET=slack.SECRET, SLACK_TOKEN=slack.TOKEN)
        first = slack.message("It looks like this.", files=[vendor.upload("shot.png", png())])
        in_thread = {"thread_ts": first["ts"], "subtype": "file_share"}
        guests = slack.message("And mine.", "UGUEST", files=[vendor.upload("guest's", b"no")], **in_thread)
        vendor.history = [first | {"thread_ts": first["ts"]}, guests]
        files = [
            vendor.upload("no scope", LOG),
            vendor.upload("crash.log", LOG),
            vendor.upload("huge", b"", size=30_000_000),
            {"name": "drive", "is_external": True, "url_private": f"{elsewhere.url}/files-pri/x"},
            {"id": "F9", "file_access": "check_file_info"},
        ]
        vendor.file_failures = [(200, b"<html>Sign in</html>", {"Content-Type": "text/html"}), (503, b"", {})]
        stack.post("/v1/pause")
        for message in (first, guests):
            slack.deliver(stack, message)
        asked = slack.deliver(stack, slack.message(f"<@{slack.BOT}> fix it", files=files, **in_thread))["id"]
        assert vendor.downloads == []
        stack.post("/v1/resume")

        assert stack.finished(asked)["state"] == "done"
        [request] = stack.model.worker_requests
        has = given(request)
        assert (has.pop("crash.log"), has.pop("shot.png"), shown(request), in_redis(stack)) == (LOG, png(), [png()], 0)
        causes = {"no scope": "files:read", "huge": "20 MB", "drive": "own hosts", "F9": "no address"}
        assert {name: causes[name] in why for name, why in has.items()} == dict.fromkeys(causes, True)
        assert len(vendor.downloads) == 4
        assert "without the file 'no scope'" in eventually(lambda: vendor.posts)[0]["text"]

        stack.quiet()
        slack.deliver(stack, slack.message("A newer one.", files=[vendor.upload("new", LOG)], **in_thread))
        many = [vendor.upload(f"{number}.log", LOG) for number in range(10)]
        stack.finished(slack.deliver(stack, slack.message(f"<@{slack.BOT}> see", files=many, **in_thread))["id"])
        assert given(stack.model.worker_requests[-1]) == {file["name"]: LOG for file in many}
        replies = [it["text"] for it in stack.get(f"/v1/threads/slack:C1/{first['ts']}")["replies"]]
        assert sum("without the file" in reply for reply in replies) == len(causes)
        assert any("left out 1 of the files, from 'new' on" in reply for reply in replies)


def test_github_uploads_of_allowed_authors_are_fetched_with_no_token_after_a_redirect(stopped_stack, elsewhere):
    with closing(github.GitHub()) as vendor:
        config = vendor.config("batch_seconds = 0", '[[routes]]\nsource = "gh"')
        stack = with_channel(stopped_stack, config, GH_SECRET=github.SECRET, GH_TOKEN=github.TOKEN)

        def ask(words, on):
            receipt = stack.finished(github.deliver(stack, github.comment(f"@shunter {words}", on))["id"])
            assert receipt["state"] == "done"
            return stack.model.worker_requests[-1]

        own = github.issue(1, f'<img width="4" src="{vendor.upload(png())}" />')
        not_uploads = f"{elsewhere.url}/user-attachments/assets/1 <!-- {vendor.upload(LOG, 'hidden')} -->"
        request = ask(f"see [it]({vendor.upload(LOG, 'crash%20one.log')}), {not_uploads}", own)
        assert (list(given(request).values()), shown(request)) == ([LOG, png()], [png()])
        assert "crash one.log" in given(request)

        vendor.site_takes_token = False
        request = ask(f"![]({vendor.upload(png(seed=1))}) and {vendor.upload(LOG, 'private.log')}.", own)
        assert (shown(request)[-1], "private repository" in given(request)["private.log"]) == (png(seed=1), True)
        eventually(lambda: any("without the file 'private.log'" in said for said in vendor.said_on(1)))

        vendor.site_takes_token, vendor.file_store = True, elsewhere.url
        strangers = github.issue(2, vendor.upload(LOG, "stranger.log"), by="eve", association="NONE")
        [(name, why)] = given(ask(vendor.upload(LOG, "led-away.log"), strangers)).items()
        assert (name, "own hosts" in why) == ("led-away.log", True)
        assert not any("stranger.log" in call.path or "hidden" in call.path for call in vendor.calls)
