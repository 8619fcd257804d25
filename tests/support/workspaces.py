"""Workers that run the commands that they are sent, and what they leave on the host's disk."""

import json
from pathlib import Path

import psutil

from shunter.cli.demo.standin import Answer
from support.model import DONE, shell, texts
from support.repositories import git
from support.waiting import eventually

PROJECT = '[projects.shop]\ndirectory = "$PROJECT"\n'
DIRECT = '[[routes]]\nproject = "shop"\nsource = "test"\n'
BLOCKED = Answer("I need help.\nOutcome: blocked")


def obeying(then=DONE, when_sent_back=DONE):
    """Gives a script that runs each trigger's text in a shell, and reports."""

    def script(request):
        if commands := texts(request.new_prompts):
            return shell(commands[-1])
        return then if request.new_calls else when_sent_back

    return script


def told(stack):
    """Gives all that Shunter has said to Workers beside their triggers."""
    prompts = (prompt for request in stack.model.worker_requests for prompt in request.new_prompts)
    return [prompt for prompt in prompts if not texts([prompt]) and not prompt.startswith("<system")]


def workspace_of(stack, ticket_id=None):
    return Path(stack.ticket(ticket_id)["workspace"])


def files_on(stack, revision):
    return git(stack.project, "ls-tree", "-r", "--name-only", revision).splitlines()


def ever_on(stack, revision):
    """Gives every path that any commit of the revision's history has."""
    return set(git(stack.project, "log", "--format=", "--name-only", "-m", revision).split())


def branches(stack):
    return git(stack.project, "branch", "--format=%(refname:short)").splitlines()


def prune(stack, *options):
    """Gives each workspace's path, and why it was kept or else None."""
    stack.quiet()
    found = json.loads(stack.cli("prune", "--json", "--worktrees-older-than", "0s", *options).stdout)["worktrees"]
    return {Path(workspace["path"]): workspace.get("keptBecause") for workspace in found}


def is_running(marker):
    """Tells whether any process is `sleep <marker>`."""
    found = psutil.process_iter(["cmdline"])
    return any(process.info["cmdline"] == ["sleep", str(marker)] for process in found)


def spare_of(stack):
    """Waits for the project's spare, and gives its record."""

    def spare():
        keys = stack.redis.scan_iter(stack.keys.record("workspace", "*"), count=10_000)
        return [found for key in keys if (found := json.loads(stack.redis.get(key) or "{}")).get("state") == "spare"]

    [found] = eventually(spare)
    return found
