"""The live list of tickets that sits beside OpenCode."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from redis import RedisError
from rich.console import Console
from rich.live import Live
from rich.text import Text

from shunter.cli.ticket_states import LOOKS
from shunter.shared.errors import InvalidError
from shunter.shared.operations.caller import OPERATOR
from shunter.shared.operations.tickets import TicketList, listing
from shunter.shared.runtime import Runtime
from shunter.shared.text import printable
from shunter.shared.wire import View

COLUMNS = 36
_REFRESH_SECONDS = 0.5
_CLOSED_SHOWN = 3
_SHORT_ID = 6


@dataclass(frozen=True)
class Panel:
    total: int = 0
    unfinished: int = 0
    tickets: Sequence[View] = ()
    read_failed: bool = False

    def refreshed(self, runtime: Runtime, filters: TicketList) -> "Panel":
        try:
            pages = {
                status: listing(runtime, OPERATOR, filters.model_copy(update={"status": status, "limit": 100}))
                for status in LOOKS
            }
        except RedisError:
            return replace(self, read_failed=True)
        tickets = [ticket for page in pages.values() for ticket in page["tickets"]]
        closed = sorted((t for t in tickets if t["status"].final), key=lambda t: t["updatedAt"], reverse=True)
        return Panel(
            total=sum(page["total"] for page in pages.values()),
            unfinished=sum(page["total"] for status, page in pages.items() if not status.final),
            tickets=[ticket for ticket in tickets if not ticket["status"].final] + closed[:_CLOSED_SHOWN],
        )

    def lines(self, columns: int, rows: int) -> list[Text]:
        columns = min(columns, COLUMNS)
        lines = [Text(f"Tickets {self.total} · {self.unfinished} unfinished", "bold")]
        if self.read_failed:
            lines.append(Text("Cannot read Redis; this may be old", "yellow"))
        shown = self.tickets[: max(0, rows - len(lines) - 1)]
        lines += [_row(ticket, columns) for ticket in shown]
        if self.total > len(shown):
            lines.append(Text(f"… {self.total - len(shown)} more", "dim"))
        for line in lines:
            line.truncate(columns, overflow="ellipsis")
        return lines


def _row(ticket: View, columns: int) -> Text:
    look, title = LOOKS[ticket["status"]], Text(printable(ticket["title"]))
    title.truncate(max(1, columns - _SHORT_ID - 3), overflow="ellipsis", pad=True)
    star = "☆" if ticket.get("changedChecks") else "★"
    return Text.assemble(
        (star if ticket.get("verified") else look.symbol, look.colour),
        " ",
        title,
        " ",
        (ticket["id"][-_SHORT_ID:], "dim"),
    )


def keep_showing(runtime: Runtime, filters: TicketList) -> None:
    console, panel = Console(), Panel()
    if not console.is_terminal:
        raise InvalidError("--watch needs a terminal; leave it out for a list")
    with suppress(KeyboardInterrupt), Live(console=console, screen=True, auto_refresh=False) as live:
        while True:
            panel = panel.refreshed(runtime, filters)
            live.update(Text("\n").join(panel.lines(*console.size)), refresh=True)
            time.sleep(_REFRESH_SECONDS)
