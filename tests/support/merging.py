"""Tickets with changes to merge, and Workers that resolve what is sent back."""

import json

from shunter.cli.demo.standin import Answer
from support.model import DONE, shell, texts
from support.repositories import commit, git
from support.waiting import eventually

# No two files may declare the same name, which two changes can break only together.
CHECK = 'checks = ["sh check"]\n'
_CHECK_SCRIPT = '[ -z "$(cat *.name 2>/dev/null | sort | uniq -d)" ] && ! grep -qs broken notes\n'
KEEP_BOTH = "git merge {branch}; sed -i '/^[<=>]\\{{7\\}}/d' notes; git add notes; git commit -qm Resolve"
RENAME = (
    'git merge {branch} && for file in $(git diff --name-only {branch} -- "*.name"); do echo "$file" > "$file"; done'
)


def make_shop(directory):
    git(directory, "init", "--initial-branch=main")
    git(directory, "config", "user.name", "Ann Operator")
    git(directory, "config", "user.email", "ann@example.com")
    return commit(directory, notes="start\n", check=_CHECK_SCRIPT)


def resolving(request):
    """Runs each trigger's text in a shell, and merges what it is asked to. The subject follows a `#`."""
    said = "\n".join(request.new_prompts)
    if "Run `git merge" in said:
        branch = said.partition("Run `git merge ")[2].partition("`")[0]
        merge = (RENAME if "a check fails" in said else KEEP_BOTH).format(branch=branch)
        return shell("; ".join([merge, *texts(request.new_prompts)]))
    if commands := texts(request.new_prompts):
        return shell(commands[-1])
    subject = texts(request.prompts)[-1].partition(" # ")[2]
    return Answer(f"Did it.\nCommit: {subject}\nOutcome: done") if subject else DONE


def done(stack, command, thread="T-1", **more):
    """Has a Worker run the command, and gives its ticket."""
    return stack.ticket(stack.ask(command, thread, **more)["tickets"][-1]["id"])


def all_done(stack, commands):
    """Starts them in order, to run side by side."""
    triggers = []
    for number, command in enumerate(commands, 1):
        triggers.append(stack.send(command, f"T-{number}"))
        eventually(lambda: stack.receipt(triggers[-1])["tickets"])
    return [stack.ticket(stack.finished(trigger, 120)["tickets"][-1]["id"]) for trigger in triggers]


def merged(stack, *arguments):
    """Runs `shunter merge --wait`, and gives what became of each ticket."""
    result = stack.cli("merge", "--wait", "--json", *arguments, timeout=110)
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def settled(stack, ticket_id, state="merged"):
    """Waits until the thread has been told."""
    eventually(lambda: any(f"was {state}" in reply for reply in stack.replies(stack.ticket(ticket_id)["threadID"])))
    return stack.ticket(ticket_id)


def subjects(stack, branch="main"):
    return git(stack.project, "log", "--reverse", "--format=%s", branch).splitlines()[1:]


def positions(directory, branch="main"):
    """Lists every commit that the branch has been at."""
    return git(directory, "log", "--walk-reflogs", "--format=%H", branch).split()
