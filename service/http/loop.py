"""A web process's main loop."""

import asyncio
import logging
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from aiohttp import web

from service.app import create_app
from service.http.connections import GRACE_SECONDS, Connection, Connections, connection_limit, limit_unsent
from service.http.exchange import Exchange
from service.waiting import WaitingRoom
from workers.intake import Intake

log = logging.getLogger(__name__)


async def serve(intake: Intake, listener: socket.socket, carry_on: Callable[[], bool], last_seconds: float) -> None:
    """Until `carry_on` says not to. Requests under way then have `last_seconds` to be answered."""
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(intake.settings.web_threads))
    room = WaitingRoom(intake.store.endings, places=connection_limit() * 3 // 4)
    app = create_app(intake, room)
    server = web.Server(lambda request: Exchange(request).answer(app), handler_cancellation=True)
    connections = Connections(intake.settings.stall_seconds)
    async with asyncio.TaskGroup() as tasks:
        accepting = tasks.create_task(_accept(listener, server, connections, tasks))
        while carry_on():
            await asyncio.sleep(GRACE_SECONDS)
            connections.drop_stalled()
        accepting.cancel()
    room.close()
    server.pre_shutdown()
    await server.shutdown(last_seconds / 2)  # It waits twice.


async def _accept(
    listener: socket.socket, server: web.Server, connections: Connections, tasks: asyncio.TaskGroup
) -> None:
    """Only while there is room, which asyncio's own server cannot be told. The rest wait in the system's backlog."""
    loop = asyncio.get_running_loop()

    async def connect(peer: socket.socket) -> None:
        try:
            limit_unsent(peer)
            await loop.connect_accepted_socket(lambda: Connection(server, connections), peer)
        except OSError:  # The peer has already gone.
            connections.count -= 1
            peer.close()

    listener.setblocking(False)
    while True:
        await connections.make_room()
        try:
            peer, _ = await loop.sock_accept(listener)
        except OSError as error:
            log.warning("could not accept a connection: %s", error.strerror)
            await asyncio.sleep(GRACE_SECONDS)
        else:
            connections.count += 1
            tasks.create_task(connect(peer))
