"""The requests that the stand-in's script gets, and the answers that it can give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from shunter.cli.demo.prefix_cache import Usage, blocks_of

_KEEPALIVE_OPENING = "This is a keep-alive request."
_COMPACTION_MARKS = ("## Objective", "<template>")


@dataclass(frozen=True)
class Call:
    """A tool call. In a request it is an earlier one, and has its result."""

    name: str
    input: dict[str, Any] = field(default_factory=dict)
    result: str = ""
    failed: bool = False


@dataclass(frozen=True)
class Answer:
    text: str = ""
    calls: Sequence[Call] = ()
    output_tokens: int | None = None
    cut_by: Literal["limit", "drop"] | None = None  # the output limit, or a stream that ends early


@dataclass(frozen=True)
class Failure:
    status: int
    type: str
    message: str
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(eq=False)
class StandInRequest:
    """One request to the model. What is `new` has come since the last assistant message."""

    session: str
    at: float
    body: dict[str, Any] = field(repr=False)
    usage: Usage = field(default_factory=Usage)

    @cached_property
    def system(self) -> str:
        return "\n".join(_texts(blocks_of(self.body.get("system", []))))

    @cached_property
    def tools(self) -> list[str]:
        return [tool["name"] for tool in self.body.get("tools", [])]

    @cached_property
    def prompts(self) -> list[str]:
        return _texts(self._blocks("user"))

    @cached_property
    def new_prompts(self) -> list[str]:
        return _texts(self._blocks("user", self._first_new))

    @cached_property
    def calls(self) -> list[Call]:
        return self._calls_answered_in(self._blocks("user"))

    @cached_property
    def new_calls(self) -> list[Call]:
        return self._calls_answered_in(self._blocks("user", self._first_new))

    @property
    def is_keepalive(self) -> bool:
        return bool(self.new_prompts) and self.new_prompts[-1].startswith(_KEEPALIVE_OPENING)

    @property
    def is_compaction(self) -> bool:
        return bool(self.new_prompts) and all(mark in self.new_prompts[-1] for mark in _COMPACTION_MARKS)

    @cached_property
    def _first_new(self) -> int:
        messages = enumerate(self.body["messages"], start=1)
        return max((after for after, message in messages if message["role"] == "assistant"), default=0)

    def _blocks(self, role: str, start: int = 0) -> list[dict[str, Any]]:
        messages = self.body["messages"][start:]
        return [block for message in messages if message["role"] == role for block in blocks_of(message["content"])]

    def _calls_answered_in(self, blocks: list[dict[str, Any]]) -> list[Call]:
        results = {block["tool_use_id"]: block for block in blocks if block["type"] == "tool_result"}
        return [
            Call(
                use["name"],
                use["input"],
                result="\n".join(_texts(blocks_of(result.get("content", "")))),
                failed=bool(result.get("is_error")),
            )
            for use in self._blocks("assistant")
            if use["type"] == "tool_use" and (result := results.get(use["id"]))
        ]


def _texts(blocks: list[dict[str, Any]]) -> list[str]:
    return [block["text"] for block in blocks if block["type"] == "text"]
