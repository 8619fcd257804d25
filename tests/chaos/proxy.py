"""A TCP proxy on loopback that can cut its connections, or lose an answer after the server has acted."""

import re
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(eq=False)
class _Link:
    client: socket.socket
    server: socket.socket
    doomed: bool = False

    def cut(self):
        for end in (self.client, self.server):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


class Proxy:
    """Each server is a loopback port or a unix socket. Connections take turns among those that answer."""

    def __init__(self, *servers, listener=None):
        self.refusing = False
        self.answers_lost = 0
        self._servers, self._links, self._losing = list(servers), set(), None
        self._listener = listener or socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN)
        address, self.port = self._listener.getsockname()
        self.url = f"http://{address}:{self.port}"
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        for link in self._links.copy():
            link.cut()

    def lose_answers(self, request):
        """To the requests that match this pattern, until it is called with None."""
        self._losing = request and re.compile(request.encode())

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self._listener.accept()[0],), daemon=True).start()

    def _serve(self, client):
        with client:
            if self.refusing or (server := self._connect()) is None:
                return
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            link = _Link(client, server)
            self._links.add(link)
            answers = threading.Thread(target=self._carry_answers, args=(link,), daemon=True)
            answers.start()
            self._carry_requests(link)
            answers.join()
            self._links.discard(link)
            server.close()

    def _connect(self):
        self._servers = self._servers[1:] + self._servers[:1]
        for address in self._servers:
            server = socket.socket(socket.AF_UNIX if isinstance(address, Path) else socket.AF_INET)
            if isinstance(address, int):
                server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if server.connect_ex(str(address) if isinstance(address, Path) else ("127.0.0.1", address)) == 0:
                return server
            server.close()
        return None

    def _carry_requests(self, link):
        with suppress(OSError):
            while data := link.client.recv(1 << 16):
                if (losing := self._losing) and losing.search(data):
                    link.doomed = True
                link.server.sendall(data)
        link.cut()

    def _carry_answers(self, link):
        with suppress(OSError):
            while data := link.server.recv(1 << 16):
                if link.doomed:
                    self.answers_lost += 1
                    break
                link.client.sendall(data)
        link.cut()
