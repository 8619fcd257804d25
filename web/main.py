"""The `web` process."""

import socket
import threading

import uvicorn

from shunter.shared import logs, process
from shunter.shared.channels.trust import check_channels
from shunter.shared.errors import SetupError
from shunter.shared.runtime import Runtime
from shunter.shared.store.connection import OUTAGES
from shunter.web.app import build_app


def main() -> None:
    stopping, runtime = process.begin(), Runtime.open()
    try:
        process.get_ready(runtime)
    except OUTAGES:
        # It serves all the same, so that senders hear 503 and not silence.
        threading.Thread(target=_check_later, args=(runtime, stopping), daemon=True).start()
    else:
        process.start_heartbeat(runtime, "web", stopping)
    check_channels(runtime)
    address = (runtime.machine.bind, runtime.machine.port)
    try:
        listener = socket.create_server(address, family=socket.AF_INET6 if ":" in address[0] else socket.AF_INET)
    except OSError as error:
        raise SetupError(f"cannot listen on {address[0]}:{address[1]} ({error.strerror}); set PORT") from None
    app = build_app(runtime, is_stopping=lambda: server.should_exit)
    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=3)
    server: uvicorn.Server = uvicorn.Server(config)
    process.freeze_what_is_loaded()
    logs.log.info("web listening on %s:%s", *address)
    if not stopping.is_set():
        server.run([listener])


def _check_later(runtime: Runtime, stopping: threading.Event) -> None:
    try:
        if process.wait_for_redis(runtime, stopping):
            process.start_heartbeat(runtime, "web", stopping)
    except SetupError as unfit:
        logs.log.error("%s", unfit)  # each request is refused with the same words
