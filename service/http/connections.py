"""Connections, and dropping those whose peers have stalled."""

import asyncio
import logging
import socket
import time
from typing import Any, cast

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError, LineTooLong

from service.problems import PROBLEM_JSON
from workers import problems
from workers.runners.resources import allow_many_files
from workers.settings import MEGABYTE

MOST_CONNECTIONS = 2048
OWN_FILES = 128
"""For the store, the workers' pipes and the like."""

MOST_HELD_BYTES = 256 * MEGABYTE
"""In memory, for peers that have yet to read it or to send the rest."""

GRACE_SECONDS = 0.25
"""However short room is, a peer has this long to do its part."""

KEEP_ALIVE_SECONDS = 75.0
"""Longer than proxies keep an idle connection, so that they are the ones to close it."""

PIECE_BYTES = 64 * 1024
"""What a peer must send or read, in the time allowed, not to count as stalled."""

HEADERS, HEADER_BYTES = 100, 32 * 1024
_OPTIONS: dict[str, Any] = {
    "max_headers": HEADERS,
    "max_field_size": HEADER_BYTES,
    "read_bufsize": PIECE_BYTES,
    "access_log": None,
}

log = logging.getLogger(__name__)


def connection_limit() -> int:
    """Each may need a second file, for a large body."""
    return max(16, min(MOST_CONNECTIONS, (allow_many_files() - OWN_FILES) // 2))


class Connections:
    """A process's connections. When room is short, the peer that has kept it waiting longest goes first."""

    def __init__(self, stall_seconds: float) -> None:
        self.stall_seconds = stall_seconds
        self.count = 0
        self.awaited: dict[Connection, float] = {}
        """Those at which it is the peer's turn, and since when. The oldest are first."""
        self._limit = connection_limit()

    @property
    def full(self) -> bool:
        return self.count >= self._limit

    async def make_room(self) -> None:
        while self.full:
            oldest = next(iter(self.awaited), None)
            if dropping := oldest and time.monotonic() - self.awaited[oldest] > GRACE_SECONDS:
                oldest.drop()
            await asyncio.sleep(0 if dropping else GRACE_SECONDS / 20)

    def drop_stalled(self) -> None:
        now, held = time.monotonic(), sum(connection.held_bytes for connection in self.awaited)
        for connection, since in list(self.awaited.items()):
            crowding = held > MOST_HELD_BYTES and connection.held_bytes > 0
            if now - since > (GRACE_SECONDS if crowding else connection.patience):
                held -= connection.held_bytes
                connection.drop()


class Connection(web.RequestHandler):
    def __init__(self, server: web.Server, connections: Connections) -> None:
        super().__init__(server, loop=asyncio.get_running_loop(), auto_decompress=False, **_OPTIONS)
        self.connections = connections
        self.patience, self.held_bytes = 0.0, 0
        self._link: asyncio.Transport | None = None
        """Unlike `transport`, it outlasts a close that waits for the peer to read."""

    def peers_turn(self, held_bytes: int = 0, patience: float | None = None) -> None:
        """Start the clock on the peer's next step."""
        self.our_turn()
        self.patience, self.held_bytes = patience or self.connections.stall_seconds, held_bytes
        if self._link:
            self.connections.awaited[self] = time.monotonic()

    def our_turn(self) -> None:
        self.connections.awaited.pop(self, None)

    def drop(self) -> None:
        self.our_turn()
        if self._link:
            self._link.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._link = cast(asyncio.Transport, transport)
        self.peers_turn()
        super().connection_made(transport)

    def data_received(self, data: bytes) -> None:
        self.held_bytes += len(data)
        super().data_received(data)

    def connection_lost(self, exc: BaseException | None) -> None:
        self._link = None
        self.connections.count -= 1
        self.our_turn()
        super().connection_lost(exc)

    def handle_error(
        self, request: web.BaseRequest, status: int = 500, exc: BaseException | None = None, message: str | None = None
    ) -> web.StreamResponse:
        """What never reaches the app is a problem document too. The message is not used, as it quotes the request."""
        if request.writer.output_size:
            log.warning("an answer was cut short", exc_info=exc)
            raise ConnectionError  # Part of a table must not pass for the whole.
        if isinstance(exc, LineTooLong) or "Too many headers" in (message or ""):
            limits = f"{HEADERS} headers of {HEADER_BYTES // 1024} kB, and a URL of {self.max_line_size:,} bytes"
            outcome = problems.problem(431, f"The request's head is too large. The limits are {limits}.")
        elif isinstance(exc, HttpProcessingError):
            outcome = problems.problem(400, "The request is not valid HTTP/1.1. The service does not speak TLS.")
        else:
            outcome = problems.problem(500, "The request failed through a fault in the service.")
        log.warning("unreadable request", extra={"status": outcome.status}, exc_info=exc if status >= 500 else None)
        response = web.Response(status=outcome.status, body=outcome.body, content_type=PROBLEM_JSON)
        response.force_close()
        return response


def limit_unsent(peer: socket.socket) -> None:
    """Left alone, the system takes megabytes of an answer, and hides a slow reader's progress until they have gone."""
    if hasattr(socket, "TCP_NOTSENT_LOWAT"):
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, 2 * PIECE_BYTES)
