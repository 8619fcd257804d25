"""What a transition has to say in the process's log. It is said only once the transition has committed."""

import logging
from collections.abc import Iterable

_log = logging.getLogger("shunter")
_NAMES = ("event", "route", "ticketID", "sessionID", "triggerIDs")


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
        """As one record with a line for each event, since a record costs several times what a line does."""
        if self._triggers and _log.isEnabledFor(logging.INFO):
            lines = [
                {name: value for name, value in zip(_NAMES, (*event, triggers), strict=True) if value}
                for event, triggers in self._triggers.items()
            ]
            _log.info("committed", extra={"lines": lines})
