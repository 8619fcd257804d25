"""Runs a command of Shunter's on a terminal, while the test goes on."""

import os
import pty
import re
import termios
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from support import processes
from support.waiting import PATIENCE, eventually


class Terminal:
    def __init__(self, process, screen):
        self.process, self.raw = process, b""
        self._reading = threading.Thread(target=self._read, args=(screen,), daemon=True)
        self._reading.start()

    def _read(self, screen):
        with suppress(OSError):  # the other end has closed
            while data := os.read(screen, 65536):
                self.raw += data

    @property
    def text(self):
        """Gives what is left on it: with no styles, and no lines that were erased."""
        kept = re.sub(r"[^\n]*\r\x1b\[K", "", self.raw.decode(errors="replace"))
        return re.sub(r"\x1b\[(\d+m|\?7[hl])", "", kept).replace("\r\n", "\n")

    def shows(self, words):
        eventually(lambda: words in self.text or not self.process.is_alive())
        eventually(lambda: words in self.text, 1)

    def end(self):
        self.process.join(PATIENCE)
        return self.process.exitcode


@contextmanager
def on_terminal(stack, *arguments, **variables):
    screen, device = pty.openpty()
    termios.tcsetwinsize(device, (40, 160))
    streams = [Path(os.ttyname(device))] * 3
    process = processes._fork(processes._run_command, arguments, stack.environ | variables, stack.project, streams)
    terminal = Terminal(process, screen)
    try:
        yield terminal
    finally:
        process.kill()
        process.join()
        os.close(device)
        terminal._reading.join(PATIENCE)
        os.close(screen)
        print(terminal.text[-5000:])  # pytest shows it if the test fails
