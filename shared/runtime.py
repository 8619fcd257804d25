"""What one process holds: its config and its connections. None of it is state that matters."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

from shunter.shared.config import Machine, Options, read_machine, read_options
from shunter.shared.errors import SetupError
from shunter.shared.lifecycle.installation import installation
from shunter.shared.records.installation import Installation
from shunter.shared.store.connection import check_durable, connect
from shunter.shared.store.reader import Store
from shunter.shared.store.transition import transact

if TYPE_CHECKING:
    from shunter.shared.opencode.host import Host


@dataclass
class Runtime:
    machine: Machine
    options: Options
    store: Store

    @classmethod
    def open(cls, environ: Mapping[str, str] = os.environ) -> Self:
        machine = read_machine(environ)
        options = read_options(machine)
        return cls(machine, options, Store(connect(machine.redis_url), options))

    @cached_property
    def host(self) -> "Host":
        # Imported late: most commands never call the host, and start sooner without an HTTP client.
        from shunter.shared.opencode.host import Host

        return Host(self.machine)

    def check_store(self) -> Installation:
        """Refuses a Redis that could lose data, or that a newer Shunter has written to."""
        if not self.options.allow_volatile_redis:
            check_durable(self.store.redis)
        return transact(self.store, installation)

    def check(self) -> None:
        """All that a long-running process does before it starts."""
        stored = self.check_store()
        home, draft = self.machine.home, self.machine.token_file.with_suffix(f".{os.getpid()}")
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft.touch(mode=0o600)
        except OSError as error:
            raise SetupError(
                f"cannot write in {home}: {error.strerror}; set SHUNTER_HOME to a folder of yours"
            ) from None
        draft.write_text(self.machine.token or stored.api_token)
        draft.replace(self.machine.token_file)
