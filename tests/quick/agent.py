"""One session on the stand-in host. The test plays its model, a step at a time."""

from dataclasses import replace
from itertools import count

from shunter.shared.records.ask import Asked, AskKind
from shunter.shared.records.spend import Spend
from shunter.shared.records.transcript import Ending, Fault, ModelStep, Prompt, RunEnd, ToolCall

_MODEL = "acme/large"
_numbers = count()


class Agent:
    def __init__(self, host, session_id, role, directory):
        self.id, self.role, self.directory = session_id, role, directory
        self.running = False
        self.transcript, self.inbox = [], {}
        self.open_asks, self.answers = [], []
        self.spend = Spend()
        self._host = host

    @property
    def prompts(self):
        """The texts that it has read."""
        return [message.text for message in self.transcript if isinstance(message, Prompt)]

    def times_told(self, words):
        return sum(prompt.count(words) for prompt in self.prompts)

    # What its model does. Each returns once Shunter has done all that follows from it.

    def says(self, text, *, dollars=0.01):
        self._end_step(dollars, is_answer=True, text=text)
        if self.inbox:
            self.begin_step()
        else:
            self._end_run(Ending.SUCCEEDED)
        self._changed()

    def reports(self, outcome, text="That is all.", **more):
        self.says(f"{text}\nOutcome: {outcome}", **more)

    def runs(self, command, *, dollars=0.01, **call):
        """Makes a tool call that ends at once. The same command always gives the same result."""
        self._end_step(dollars, calls=(ToolCall("shell", f"shell {command}", fingerprint=command, **call),))
        self.begin_step()
        self._changed()

    def is_inside(self, command, *, limit_seconds):
        self._change_step(calls=(ToolCall("shell", f"shell {command}", running=True, limit_seconds=limit_seconds),))
        self._changed()

    def asks(self, text, kind=AskKind.PERMISSION):
        self.open_asks.append(Asked(id=f"per_{next(_numbers)}", session_id=self.id, kind=kind, text=text))
        self.is_inside(text, limit_seconds=None)

    def fails(self, kind, message):
        self._end_step(0, failed=True)
        self._end_run(Ending.FAILED, Fault(kind=kind, message=message))
        self._changed()

    def _changed(self):
        self._host.announce(self.id)
        self._host.after_a_step()

    # What the host does

    def begin_step(self):
        """Reads the inbox, and asks the model."""
        now = self._host.clock.read
        self.transcript += [Prompt(name, now(), text, by_person=False) for name, text in self.inbox.items()]
        step = ModelStep(f"msg_{next(_numbers)}", now(), finished=False, is_answer=False, text="", model=_MODEL)
        self.transcript.append(step)
        self.running, self.inbox = True, {}

    def take_answer(self, asked, given):
        if asked in self.open_asks:
            self.open_asks.remove(asked)
            self.answers.append(given)
            self._end_step(0.01, calls=(ToolCall("shell", failed=not given.granted, fingerprint=asked.id),))
            self.begin_step()
            self._host.announce(self.id)

    def interrupt(self):
        if was_running := self.running:
            self._end_step(0, failed=True, calls=())
            self._end_run(Ending.INTERRUPTED)
            self._host.announce(self.id)
        return was_running

    def _change_step(self, **changes):
        assert self.running, f"the {self.role}'s model has not been asked; it last read {self.prompts[-1:]}"
        self.transcript[-1] = replace(self.transcript[-1], **changes)

    def _end_step(self, dollars, **changes):
        spend = Spend(dollars=dollars, tokens=50_100, prompt_tokens=50_000) if dollars else None
        self._change_step(finished=True, streamed_at=self._host.clock.read(), spend=spend, **changes)
        self.spend += spend or Spend()

    def _end_run(self, ending, fault=None):
        self.transcript.append(RunEnd(f"msg_{next(_numbers)}", self._host.clock.read(), ending, fault))
        self.running, self.open_asks = False, []
