"""The host's permission requests and questions."""

from typing import Any

from shunter.shared.opencode.client import Client, HostError
from shunter.shared.records.ask import Answer, Asked, AskKind
from shunter.shared.text import clip


def open_asks(client: Client, session_id: str) -> list[Asked]:
    """Its own only: a subagent's are not in its parent's lists."""
    path = f"/session/{session_id}"
    found = [(AskKind.PERMISSION, raw, _request(raw)) for raw in client.call("GET", f"{path}/permission")["data"]]
    found += [(AskKind.QUESTION, raw, _questions(raw)) for raw in client.call("GET", f"{path}/form")["data"]]
    return [
        Asked(id=raw["id"], session_id=session_id, kind=kind, text=clip(text, 4_000).encode(errors="replace").decode())
        for kind, raw, text in found
    ]


def answer(client: Client, asked: Asked, given: Answer) -> None:
    """Safe to repeat. A refusal always has a message: without one the host drops the whole run."""
    path = f"/session/{asked.session_id}/{'permission' if asked.kind is AskKind.PERMISSION else 'form'}/{asked.id}"
    reason = given.text or f"Denied by {given.by}."
    try:
        if asked.kind is AskKind.PERMISSION:
            # Never "always", which would outlive this request.
            decision = {"decision": "once"} if given.granted else {"decision": "reject", "message": reason}
            client.call("POST", f"{path}/reply", decision)
        elif given.granted:
            fields, text = client.call("GET", path)["data"]["fields"], given.text or "Yes."
            values = {field["key"]: [text] if field["type"] == "multiselect" else text for field in fields}
            client.call("POST", f"{path}/reply", {"answer": values})
        else:
            client.call("DELETE", path, message=reason)
    except HostError as error:
        if error.host_status == 400 and given.granted:  # a form that takes no free text
            client.call("DELETE", path, message=f"The answer, in words: {clip(given.text, 2_000)}")
        elif error.host_status not in (404, 409):  # settled meanwhile
            raise


def _request(raw: dict[str, Any]) -> str:
    return f"{raw['action']} {', '.join(raw['resources'])}"


def _questions(form: dict[str, Any]) -> str:
    lines = []
    for field in form["fields"]:
        choices = ", ".join(option["label"] for option in field.get("options", []))
        lines.append(field.get("description", field.get("title", "")) + (f" ({choices})" if choices else ""))
    return "\n".join(lines)
