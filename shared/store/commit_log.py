"""What a transition has to say in the process's log. It is said only once the transition has committed."""

import logging
from collections.abc import Iterable

_log = logging.getLogger("shunter")
_NAMES = ("route", "ticketID", "sessionID")


class CommitLog:
    """It takes IDs and no free text, so no conversation can reach the log. Like events share one line."""

    def __init__(self) -> None:
        self._triggers: dict[tuple[str | None, ...], list[str]] = {}

    def add(
        self,
        event: str,
        triggers: Iterable[str] = (),
        *,
        route: str | None = None,
        ticket_id: str | None = None,
        session_id: str | None = None,
    ) -> None:
        self._triggers.setdefault((event, route, ticket_id, session_id), []).extend(triggers)

    def write(self) -> None:
        for (event, *links), triggers in self._triggers.items():
            named = [*zip(_NAMES, links, strict=True), ("triggerIDs", triggers)]
            _log.info(event, extra={"ids": {name: value for name, value in named if value}})
