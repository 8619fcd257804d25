"""`send`, `why` and `status`, run as a person runs them."""

import json
import re

from shunter.cli.demo.standin import Answer
from shunter.shared.records.trigger import Trigger
from support.model import DONE, in_turn
from support.replies import without_place


def test_send_takes_text_or_standard_input_and_starts_a_thread_unless_told_one(stopped_stack):
    stack = stopped_stack
    trigger_id, _, thread, *_ = stack.cli("send", input="Café\nau lait\n").stdout.split()
    options = ["--thread", thread, "--source", "ci", "--author", "Zoë", "--title", "Hi", "--id", "7", "--json"]
    answer = json.loads(stack.cli("send", "More.", *options).stdout)

    first, second = stack.store.get_all(Trigger, [trigger_id, answer["id"]])
    assert (first.text, first.source, first.thread_id) == ("Café\nau lait", "cli", thread)
    assert first.directory == str(stack.project)
    assert (second.thread_id, second.source, second.author, second.title) == (thread, "ci", "Zoë", "Hi")


def test_an_id_makes_send_safe_to_repeat_even_with_no_thread(stopped_stack):
    first, again, other = (stopped_stack.cli("send", text, "--id", "7") for text in ("Once.", "Once.", "Other."))

    assert again.stdout == first.stdout.replace("\n", "  (duplicate)\n")
    assert other.returncode == 1
    assert "another thread or text" in other.stderr


def test_a_file_is_accepted_whole_or_names_its_bad_line_and_is_not_accepted_at_all(stopped_stack):
    stack, lines = stopped_stack, '{"text": "One"}\n\n{"text": "Two", "threadID": "own"}\n'
    (stack.project / "bad.jsonl").write_text(lines + '{"txt": "Three"}')
    (stack.project / "good.jsonl").write_text(lines)

    bad, good = (stack.cli("send", "--file", name, "--thread", "given") for name in ("bad.jsonl", "good.jsonl"))

    assert (bad.returncode, bad.stdout) == (1, "")
    assert bad.stderr.startswith("Error: bad.jsonl, line 4: unknown key 'txt'; the nearest valid one is 'text'")
    assert [line.split()[2] for line in good.stdout.splitlines()] == ["given", "own"]
    status = stack.cli("status").stdout
    assert "2 pending of 2" in status
    assert "no `worker` process is running" in status


def test_wait_prints_the_reply_and_fails_as_the_work_does_and_why_tells_each_step(stack):
    blocked, failed = Answer("Which?\x1b[2J\nOutcome: blocked"), Answer("No.\nOutcome: failed")
    stack.model.worker = in_turn(DONE, blocked, failed)

    runs = [stack.cli("send", "Go on.", "--thread", "T-1", "--id", number, "--wait") for number in range(3)]

    assert [(run.returncode, without_place(run.stdout)) for run in runs] == [
        (0, f"{DONE.text}\n"),
        (1, "Which?\ufffd[2J\nOutcome: blocked\n"),
        (1, f"{failed.text}\n"),
    ]
    assert "dispatched" in runs[0].stderr
    stages = re.findall(r"^\d{4}-\d\d-\d\d [\d:.]{12}  (\w+)", stack.cli("why", "0").stdout, re.MULTILINE)
    promised = ["accepted", "routed", "batched", "delivered", "ticket", "report", "reply"]
    assert (stages[:3], stages[-2:]) == (promised[:3], promised[-2:])
    assert set(promised) <= set(stages)
    assert json.loads(stack.cli("status", "--json").stdout)["workers"][0]["state"] == "failed"


def test_a_bad_argument_or_setting_is_one_line_of_error(stopped_stack):
    stack = stopped_stack
    runs = {"cannot tell where": stack.cli("send", "x", "--dir", "~no-such-user"), "utf-8": stack.cli("why", "\udcff")}
    stack.environ["SHUNTER_HOME"] = str(stack.log_file / "state")
    runs["set SHUNTER_HOME"] = stack.cli("worker")
    stack.environ["REDIS_URL"] += "?db=99"
    runs["out of range"] = stack.cli("status")

    for words, run in runs.items():
        assert run.returncode and "Traceback" not in run.stderr and words in run.stderr.splitlines()[-1], run.stderr
