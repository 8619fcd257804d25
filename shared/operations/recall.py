"""Looks back at a thread, a Worker or a report. A Router gets no more than its context can spare."""

import json

from pydantic import Field

from shunter.shared.errors import NotFoundError, ShunterError
from shunter.shared.operations.caller import Caller
from shunter.shared.operations.views import thread_cost, worker_views
from shunter.shared.records import indexes
from shunter.shared.records.session import Session
from shunter.shared.records.thread import Thread, ThreadReply
from shunter.shared.records.ticket import Report
from shunter.shared.records.transcript import ModelStep
from shunter.shared.records.trigger import Trigger
from shunter.shared.runtime import Runtime
from shunter.shared.store import streams
from shunter.shared.store.reader import Store
from shunter.shared.text import clip, printable
from shunter.shared.wire import Request, ThreadID, View, WorkerID, view
from shunter.shared.workspace import secrets

ROUTER_CHARACTERS = 6_000
_TRIGGER_CHARACTERS = {"router": 300, "operator": 20_000}
_WORKERS_SHOWN = 10
_REASON_CHARACTERS = 300
# OpenCode cuts a tool's answer at 50 KiB, which would lose part of a page without saying which.
_PAGE_BYTES = 48_000


class ThreadDetail(Request):
    thread_id: ThreadID
    limit: int = Field(20, ge=1, description="How many of the last triggers; at most 100.")


def thread_detail(runtime: Runtime, caller: Caller, request: ThreadDetail) -> View:
    store, limit, each = runtime.store, min(request.limit, 100), _TRIGGER_CHARACTERS[caller.name]
    thread = caller.get(store, Thread, request.thread_id)
    history, index = store.keys.triggers(thread.id), indexes.thread_workers(thread.id)
    triggers = store.get_all(Trigger, streams.latest(store, history, "trigger", limit))
    workers = store.get_all(Session, store.listed(index, _WORKERS_SHOWN, newest_first=True)[::-1])
    found = view(
        thread_id=thread.id,
        directory=thread.directory,
        triggers=[_trigger_view(trigger, each) for trigger in triggers],
        workers=_with_reports(store, workers, 500),
    )
    if caller.session is None:
        replies = store.get_all(ThreadReply, streams.latest(store, store.keys.outbox(thread.id), "reply", limit))
        found["cost"] = thread_cost(store, thread.id)
        found["replies"] = [view(id=r.id, at=r.at, ticket_id=r.ticket_id, text=r.text) for r in replies]
    shortened = [f"triggers to {each} characters"] if any(len(t.text) > each for t in triggers) else []
    shortened += _reports_cut(found["workers"])
    return _fitted(found, caller, shortened, triggers=store.redis.xlen(history), workers=store.count(index))


def _trigger_view(trigger: Trigger, characters: int) -> View:
    text, files = clip(trigger.text, characters), [view(name=file.name, size=file.size) for file in trigger.files]
    return view(
        id=trigger.id,
        source=trigger.source,
        author=trigger.author,
        at=trigger.accepted_at,
        text=text,
        files=files or None,
    )


class WorkerDetail(Request):
    session_id: WorkerID
    messages: int = Field(5, ge=0, description="How many of its last messages; at most 10.")


def worker_detail(runtime: Runtime, caller: Caller, request: WorkerDetail) -> View:
    worker, each = caller.worker(runtime.store, request.session_id), runtime.options.worker_detail_message_limit
    [found] = _with_reports(runtime.store, [worker], 1_000)
    try:
        wanted = min(request.messages, 10) if worker.made else 0
        steps = _last_steps(runtime.at(worker.host), worker, wanted) if wanted else []
    except ShunterError as error:
        steps, found["messagesUnavailable"] = [], str(error)
    found["messages"] = [
        view(at=step.at, text=clip(step.text, each), tools=[call.name for call in step.calls[:20]] or None)
        for step in steps
    ]
    shortened = [f"messages to {each} characters"] if any(len(step.text) > each for step in steps) else []
    return _fitted(found, caller, shortened + _reports_cut([found]), messages=len(steps))


def _last_steps(runtime: Runtime, worker: Session, count: int) -> list[ModelStep]:
    return runtime.host.session(worker.id, secrets.known_to(runtime, secrets.copies_of(worker))).last_steps(count)


class ReportRead(Request):
    session_id: WorkerID
    offset: int = Field(0, ge=0, description="The `nextOffset` of the page before.")
    limit: int = Field(4_000, ge=1, description="Characters; at most 20,000.")


def report_read(runtime: Runtime, caller: Caller, request: ReportRead) -> View:
    worker = caller.worker(runtime.store, request.session_id)
    if worker.work.report_id is None:
        raise NotFoundError(f"{worker.id} has not reported yet; it is {worker.work.state}")
    report = runtime.store.get(Report, worker.work.report_id)
    page = report.text[request.offset :][: request.limit]
    if caller.session:
        page = page[:20_000]
        while (size := len(as_text(page).encode())) > _PAGE_BYTES:
            page = page[: len(page) * _PAGE_BYTES // size]
    end = request.offset + len(page)
    return view(
        session_id=worker.id,
        ticket_id=report.ticket_id,
        outcome=report.outcome,
        at=report.at,
        offset=request.offset,
        total=len(report.text),
        next_offset=end if end < len(report.text) else None,
        cut_from=report.length if report.length > len(report.text) else None,
        text=page,
    )


def _with_reports(store: Store, workers: list[Session], characters: int) -> list[View]:
    views = worker_views(store, workers)
    for worker, found in zip(workers, views, strict=True):
        if "reason" in found:
            found["reason"] = clip(printable(found["reason"]), _REASON_CHARACTERS)
        if worker.work.report_id:
            report = store.get(Report, worker.work.report_id)
            text = clip(printable(report.summary), characters)  # in JSON a control code takes six characters
            found["lastReport"] = view(outcome=report.outcome, length=report.length, text=text)
    return views


def _reports_cut(workers: list[View]) -> list[str]:
    reports = (worker["lastReport"] for worker in workers if "lastReport" in worker)
    cut = any(report["text"].endswith("…") and len(report["text"]) < report["length"] for report in reports)
    return ["lastReport, which report_read has whole"] if cut else []


def _fitted(found: View, caller: Caller, shortened: list[str], **totals: int) -> View:
    """Drops the oldest items of the longest list until a Router can have the rest, and says what was cut."""
    while True:
        missing = {name: total - len(found[name]) for name, total in totals.items()}
        cuts = shortened + [f"{count} earlier {name} left out" for name, count in missing.items() if count]
        answer = found | view(cut="; ".join(cuts) or None)
        longest = max((found[name] for name in totals), key=lambda items: len(as_text(items)))
        if caller.session is None or len(as_text(answer)) <= ROUTER_CHARACTERS or not longest:
            return answer
        del longest[0]


def as_text(answer: object) -> str:
    """Formats an answer for a model."""
    return json.dumps(answer, ensure_ascii=False, separators=(",", ":"))
