"""An answer in the shapes of Anthropic's Messages API."""

import json
import uuid
from collections.abc import Iterator
from typing import Any

from shunter.cli.demo.exchange import Answer, Failure, StandInRequest

_CUT_BY = {"limit": "max_tokens", "drop": None}


def error(failure: Failure) -> dict[str, Any]:
    return {"type": "error", "error": {"type": failure.type, "message": failure.message}}


def message(request: StandInRequest, answer: Answer) -> dict[str, Any]:
    content: list[dict[str, Any]] = [{"type": "text", "text": answer.text}] if answer.text else []
    content += [
        {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": call.name, "input": call.input}
        for call in answer.calls
    ]
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": request.body.get("model"),
        "content": content,
        "stop_reason": _CUT_BY[answer.cut_by] if answer.cut_by else "tool_use" if answer.calls else "end_turn",
        "stop_sequence": None,
        "usage": {
            "input_tokens": request.usage.input,
            "output_tokens": request.usage.output,
            "cache_read_input_tokens": request.usage.cache_read,
            "cache_creation_input_tokens": request.usage.cache_write,
        },
    }


def event_stream(whole: dict[str, Any]) -> str:
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in _events(whole))


def _events(whole: dict[str, Any]) -> Iterator[dict[str, Any]]:
    opening: dict[str, Any] = whole | {
        "content": [],
        "stop_reason": None,
        "usage": whole["usage"] | {"output_tokens": 0},
    }
    yield {"type": "message_start", "message": opening}
    for index, block in enumerate(whole["content"]):
        if block["type"] == "text":
            empty, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty, delta = (
                block | {"input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(block["input"])},
            )
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        if whole["stop_reason"] is None:
            return
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": whole["usage"]}
    yield {"type": "message_stop"}
