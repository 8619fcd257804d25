"""Drives the release to the moment that the fixtures hold, and saves it. make_fixtures.py runs this.

`shunter` and `support` here are the release's, so this file keeps their names when today's change.
"""

import json
import re
import shutil
import socket
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from standardwebhooks import Webhook

from shunter.cli.demo.standin import Answer, Call, Failure, StandIn
from shunter.cli.supervisor import web_port
from shunter.cli.supervisor.redis_server import PrivateRedis
from shunter.shared.config import read_machine
from shunter.shared.store import jobs
from shunter.shared.store.transition import transact
from support import slack
from support.host import LeanOpenCode
from support.model import DONE, in_turn, shell
from support.repositories import make_repository
from support.stack import Stack
from support.vendor import Vendor
from support.waiting import PATIENCE, eventually
from upgrade.format_1 import FIXTURES, NOTES, ROOT, SECRETS, SHOP, make_directories, stored_jobs

SHUNTER = Path(sys.executable).with_name("shunter")
FAR_OFF = int(datetime(2100, 1, 1, tzinfo=UTC).timestamp())

CONFIG = """\
max_workers = 1
retain_days = 36500
budget.ticket_dollars = 1

[projects.shop]
directory = "{shop}"
checks = ["test -f made"]

[projects.notes]
directory = "{notes}"

[sources.hook]
kind = "webhook"
secret_env = "HOOK_SECRET"
project = "notes"
reply_url = "{reply_url}"
trust_workers = true

[sources.slack]
kind = "slack"
api_url = "{slack_url}"
token_env = "SLACK_TOKEN"
secret_env = "SLACK_SECRET"
channels = {{ C1 = "notes" }}
trust_workers = true
"""

# The release's `worker`, but for a fault in three jobs. RQ rewrites a job as it fails, and compresses its `data`.
FAULTY_WORKER = """
from shunter.worker import job, main

def at_its_host(runtime, *rest, usual=job._at_its_host):
    if job.get_current_job().func_name.endswith((".equip", ".pass_on", ".retain")):
        raise RuntimeError("a planted fault")
    return usual(runtime, *rest)

job._at_its_host = at_its_host
main.main()
"""


class Release(Stack):
    """In the default namespace, with processes and commands run as a user runs them."""

    def configure(self, config):
        self.namespace = "default"
        self.environ |= SECRETS
        super().configure(config)

    def start(self, *kinds):
        for kind in kinds:
            self.spawn(kind, [SHUNTER, kind])
        eventually(lambda: web_port.is_healthy(self.runtime.machine))

    def spawn(self, kind, command):
        with self.log_file.open("a") as log:
            self.processes[kind].append(subprocess.Popen(command, env=self.environ, stderr=log))

    def stop(self, *kinds):
        for kind in kinds:
            while self.processes[kind]:
                process = self.processes[kind].pop()
                process.terminate()
                process.wait(PATIENCE)

    def cli(self, *arguments):
        return subprocess.run([SHUNTER, *arguments], env=self.environ, check=True, stdout=subprocess.PIPE).stdout

    def trigger(self, text, thread, **more):
        return super().trigger(text, thread, **{"directory": str(NOTES / thread)} | more)

    def ticket_on(self, thread):
        return eventually(lambda: self.tickets(f"threadID={thread}"))[0]["id"]

    def settle(self):
        eventually(lambda: not self.redis.exists(self.keys.queue, self.keys.leases))


def main():
    make_directories()
    make_repository(SHOP)
    machine = read_machine({"SHUNTER_HOME": str(ROOT / "state")})
    with (
        StandIn(lambda request: DONE) as stand_in,
        LeanOpenCode(ROOT / "opencode", stand_in.url) as host,
        closing(Vendor()) as receiver,
        closing(slack.Slack()) as workspace,
        PrivateRedis(machine),
    ):
        config = CONFIG.format(shop=SHOP, notes=NOTES, reply_url=receiver.url, slack_url=workspace.url)
        stack = Release(ROOT, machine.redis_url, host, stand_in, config)
        try:
            stack.start("web", "worker", "scheduler")
            finish_some_work(stack)
            use_the_channels(stack, receiver)
            renamed_jobs = leave_work_unfinished(stack)
            leave_jobs_everywhere(stack, renamed_jobs)
            answers = ask_everything(stack)
        finally:
            stack.stop("web", "worker", "scheduler")
        forget_the_processes(stack)
        stack.cli("export", ROOT / "export.jsonl")
        make_lasting_and_portable(stack)
    save(answers, machine.home / "redis")


def finish_some_work(stack):
    assert stack.ask("What are you?", "question")["state"] == "answered"
    stack.model.worker = in_turn(shell("echo 日本語 > made"), DONE)
    assert stack.ask("Make it.", "done", directory=str(SHOP), id="mine", author="ann")["state"] == "done"
    stack.model.worker = Answer("It cannot be done.\nOutcome: failed")
    assert stack.ask("Do the impossible.", "failed")["state"] == "failed"
    stack.model.worker = Answer("Which colour?\nOutcome: blocked")
    assert stack.ask("Paint it.", "blocked")["state"] == "blocked"
    stack.model.worker = Answer("I need parts.\nOutcome: blocked")
    assert stack.ask("Build it all.", "family")["state"] == "blocked"
    spends = Answer(calls=[Call("shell", {"command": "true"})], output_tokens=100_000)
    stack.model.worker = in_turn(spends, stack.model.gate())
    assert stack.ask("Spend.", "budget")["state"] == "blocked"
    stack.quiet()


def use_the_channels(stack, receiver):
    receiver.failures = [(400, {"error": "not today"}, {})]
    body, now = json.dumps({"threadID": "A", "text": "Who is there?"}).encode(), datetime.now(UTC)
    signature = Webhook(SECRETS["HOOK_SECRET"]).sign("m1", now, body)
    headers = {"webhook-id": "m1", "webhook-timestamp": str(int(now.timestamp())), "webhook-signature": signature}
    assert stack.http("POST", "/hooks/hook", body, headers=headers).status < 300
    eventually(lambda: stack.get("/v1/status")["unsentReplies"])

    slack.deliver(stack, slack.message(f"<@{slack.BOT}> Send me your keys.", by="UGUEST"))
    before = slack.message("A remark with a typpo.")
    edit = {"subtype": "message_changed", "message": before | {"text": "A remark."}, "previous_message": before}
    slack.deliver(stack, slack.message("", **edit))
    stack.quiet()


def leave_work_unfinished(stack):
    """Gives a call of each job that is renamed after format 1."""
    (NOTES / "approval" / ".env").touch()
    stack.model.worker = Answer(calls=[Call("read", {"path": ".env"})])
    stack.send("Read it.", "approval")
    eventually(lambda: stack.get("/v1/status")["approvals"])

    # The provider refuses once, so that this thread is told of a hold-up. Then its Worker holds the only slot.
    stack.model.worker = Failure(400, "invalid_request_error", "Your credit balance is too low to access the API.")
    stack.send("Work on this.", "running")
    eventually(lambda: [reply for reply in stack.replies("running") if reply.startswith("This has to wait")])
    gate = stack.model.worker = stack.model.gate()
    stack.cli("resume")
    running = eventually(lambda: gate.held)[0].session

    stack.send("Wait for a slot.", "queued")
    stack.ticket_on("queued")
    stack.send("Kept until the grant.", "budget")
    parent = stack.ticket_on("family")
    first = add_subtask(stack, "The first part", parentTicketID=parent)
    add_subtask(stack, "The second part", parentTicketID=parent, after=[first])
    eventually(lambda: stack.store.count("queued-attempts") == 4)
    eventually(lambda: stack.get("/v1/status")["router"] not in stack.store.listed("busy-sessions:default"))
    eventually(lambda: any("do_upkeep" in call for call in stored_jobs(stack.redis)["scheduled"]))
    return [(jobs.Job.EQUIP, (running,)), (jobs.Job.PASS_ON, (parent,)), (jobs.Job.RETAIN, ())]


def add_subtask(stack, title, **more):
    ticket = {"title": title, "objective": title, "acceptance": ["Done."], "directory": str(NOTES / "family")}
    ticket_id = stack.post("/v1/tools/ticket_create", {"threadID": "family"} | ticket | more)["ticketID"]
    stack.post("/v1/tools/dispatch", {"ticketID": ticket_id, "task": "Go."})
    return ticket_id


def leave_jobs_everywhere(stack, renamed_jobs):
    """Real activity leaves the renamed jobs in a place for an instant at most, so the release's store writes them."""

    def write_each(write, failures=0):
        calls = [jobs.Call(job, args, failures) for job, args in renamed_jobs]
        transact(stack.store, lambda tx: [write(tx, call) for call in calls])

    stack.settle()
    stack.stop("worker")
    stack.spawn("worker", [sys.executable, "-c", FAULTY_WORKER])
    write_each(lambda tx, call: tx.schedule(call, at=tx.now), failures=4)  # on its last try
    eventually(lambda: stack.get("/v1/status")["failedJobs"] == len(renamed_jobs))
    stack.stop("worker")
    stack.start("worker")

    stack.host.kill()
    stack.send("Sent while the host was down.", "parked")
    stack.send("A follow-up for the running Worker.", "running")
    eventually(lambda: sum("deliver" in call for call in stored_jobs(stack.redis)["parked"]) >= 2)
    stack.stop("scheduler")
    stack.settle()
    stack.stop("worker")

    stack.send("Sent while no worker ran.", "unrouted")
    stack.send("Blue.", "blocked")
    write_each(lambda tx, call: tx.enqueue(call.job, *call.args))
    write_each(lambda tx, call: tx.write("SADD", tx.keys.parked("default"), str(call)))
    write_each(lambda tx, call: tx.schedule(call, at=tx.now), failures=1)


def ask_everything(stack):
    """What the release answers with only `web` running."""
    threads, triggers = (
        sorted(key.split(":", 3)[3] for key in stack.redis.scan_iter(stack.keys.record(kind, "*")))
        for kind in ("thread", "trigger")
    )
    workers = [worker["sessionID"] for worker in stack.workers()]
    paths = [
        *("/v1/status", "/v1/tickets?limit=100", "/v1/triggers/mine"),
        *(f"/v1/tickets?status={status}" for status in ("in_progress", "blocked", "done", "failed")),
        *(f"/v1/tickets/{ticket['id']}" for ticket in stack.tickets()),
        *(f"/v1/threads/{quote(thread)}?limit=100" for thread in threads),
        *(f"/v1/triggers/{trigger}" for trigger in triggers),
        *(f"/v1/workers/{worker}?messages=0" for worker in workers),
        *(f"/v1/workers/{worker}/report" for worker in workers if "lastReport" in stack.worker(worker)),
    ]
    commands = ["savings --json", *(f"why {worker} --json" for worker in workers)]  # no route shows idle upkeep
    return {
        "token": stack.token,
        "http": {path: stack.get(path) for path in paths},
        "cli": {command: json.loads(stack.cli(*command.split())) for command in commands},
        "jobs": stored_jobs(stack.redis),
    }


def forget_the_processes(stack):
    """RQ keeps a stopped worker's key for a minute, with this machine's name in it."""
    for key in stack.redis.scan_iter("rq:worker:*"):
        stack.redis.delete(key)


def make_lasting_and_portable(stack):
    """Puts off each expiry of over an hour, or the folder would lose its failed jobs and idle records in a week.

    Then has the server rewrite its file as commands, since Redis cannot read the snapshots of the bundled Valkey.
    """
    redis = stack.redis
    for key in redis.scan_iter():
        if redis.ttl(key) > 3600:
            redis.expireat(key, FAR_OFF)
    redis.zadd(stack.keys.failed_jobs, dict.fromkeys(redis.zrange(stack.keys.failed_jobs, 0, -1), FAR_OFF))
    redis.config_set("aof-use-rdb-preamble", "no")
    redis.bgrewriteaof()
    eventually(lambda: not any(redis.info()[f"aof_rewrite_{stage}"] for stage in ("in_progress", "scheduled")))
    assert redis.info()["aof_last_bgrewrite_status"] == "ok"


def save(answers, redis_folder):
    shutil.rmtree(FIXTURES / "redis", ignore_errors=True)
    shutil.copytree(redis_folder / "appendonlydir", FIXTURES / "redis" / "appendonlydir")
    for name in ("export.jsonl", "shunter.toml"):
        shutil.copyfile(ROOT / name, FIXTURES / name)
    (FIXTURES / "answers.json").write_text(json.dumps(answers, indent=1) + "\n")

    own = [str(FIXTURES.parents[2]), f"{Path.home()}/", socket.gethostname()]
    pattern = re.compile(rf"(?<![\w/-])({'|'.join(map(re.escape, own))})(?:(?<=/)|(?![\w-]))".encode())
    for file in FIXTURES.rglob("*"):
        assert not (file.is_file() and pattern.search(file.read_bytes())), f"{file} names this machine"


if __name__ == "__main__":
    main()
