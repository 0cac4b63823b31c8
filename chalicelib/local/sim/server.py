"""Serves a simulated cloud by itself on loopback, for tests."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from chalicelib.local.sim.cloud import SimulatedCloud

TICK = 0.05


class _Server(ThreadingHTTPServer):
    request_queue_size = 256
    cloud: SimulatedCloud
    stopped: threading.Event


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def answer(self) -> None:
        if self.server.stopped.is_set():
            # A kept-alive connection outlives the listener, and must not reach the closed cloud.
            self.close_connection = True
            return
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or "Transfer-Encoding" in self.headers:
            self.send_error(411)
            return
        sent = self.rfile.read(int(length))
        try:
            status, headers, body = self.server.cloud.handle(self.command, self.path, dict(self.headers), sent)
        except ConnectionError:
            self.close_connection = True
            return
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, format: str, *args: Any) -> None:
        """Say nothing: `cloud.calls` is the log."""


@contextmanager
def serve(state: Path | None = None, port: int = 0, delay: float = 0.3, **options: Any) -> Iterator[SimulatedCloud]:
    """Run a cloud and its guests until the block ends. `options` go to `SimulatedCloud`."""
    with _Server(("127.0.0.1", port), _Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}/cloud"
        with closing(SimulatedCloud(url, state, delay=delay, **options)) as cloud:
            server.cloud, server.stopped = cloud, threading.Event()

            def tick() -> None:
                while not server.stopped.wait(TICK):
                    cloud.tick()

            ticker = threading.Thread(target=tick, name="cloud ticker", daemon=True)
            ticker.start()
            threading.Thread(target=server.serve_forever, args=(TICK,), name="cloud server", daemon=True).start()
            try:
                yield cloud
            finally:
                server.stopped.set()
                server.shutdown()
                ticker.join()
