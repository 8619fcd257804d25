"""Makes IDs. One that is derived from its cause comes out the same on a retry, which makes an effect happen once."""

import hashlib
import json
import secrets

_OUR_MESSAGES = "msg_sh"
TICKET_DIGITS = 12


def digest(*parts: object, length: int = 24) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:length]


def fresh(prefix: str, length: int = 16) -> str:
    return prefix + secrets.token_hex(length // 2)


def trigger(source: str, external_id: str) -> str:
    return "tr_" + digest(source, external_id, length=20)


def ticket() -> str:
    return fresh("tk_", TICKET_DIGITS)


def session(installation_id: str, *cause: object) -> str:
    return "ses_" + digest(installation_id, *cause)


def message(session_id: str, *cause: object) -> str:
    return _OUR_MESSAGES + digest(session_id, *cause)


def is_our_message(message_id: str) -> bool:
    return message_id.startswith(_OUR_MESSAGES)


def dedupe_key(source: str, thread_id: str, objective: str) -> str:
    return digest(source, thread_id, " ".join(objective.casefold().split()), length=16)
