"""The identity and the tokens of one namespace."""

import secrets

from shunter.shared import ids
from shunter.shared.errors import SetupError
from shunter.shared.records.installation import FORMAT, ONLY, Installation
from shunter.shared.store.transition import Transition


def installation(tx: Transition) -> Installation:
    """Gives the record, made on first need. Its tokens live in Redis so that every machine agrees on them."""
    found = tx.find(Installation, ONLY) or tx.add(
        Installation(
            id=ONLY,
            format=FORMAT,
            seed=ids.fresh("", 32),
            api_token=secrets.token_urlsafe(),
            router_token=secrets.token_urlsafe(),
        )
    )
    check_format(found)
    return found


def check_format(found: Installation | None) -> None:
    """Refuses data that this code would misread."""
    if found and found.format > FORMAT:
        raise SetupError(f"this Redis holds data of format {found.format}, and this Shunter reads {FORMAT}; upgrade it")
    if found and found.data_format < FORMAT:
        raise SetupError(
            f"this Redis holds data of format {found.data_format}, and this Shunter reads {FORMAT}; "
            "stop every Shunter process, then run `shunter up`, which migrates it"
        )
