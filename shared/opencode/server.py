"""One OpenCode server, as the three things that Shunter uses it for."""

from shunter.shared.config import Machine
from shunter.shared.opencode.caching import PromptCaches
from shunter.shared.opencode.client import Client
from shunter.shared.opencode.host import Host
from shunter.shared.opencode.shell import Shell


class Server:
    def __init__(self, machine: Machine) -> None:
        client = Client(machine)
        self.host = Host(client)
        self.shell = Shell(client)
        self.caches = PromptCaches(client)
