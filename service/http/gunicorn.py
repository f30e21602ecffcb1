"""Several web processes on one socket, kept alive by gunicorn."""

import asyncio
import os
import socket
from collections.abc import Callable
from typing import Any

from gunicorn.app.base import BaseApplication
from gunicorn.workers.base import Worker

from service.http.loop import serve
from service.logs import GUNICORN_LOGS
from workers.intake import Intake


class LoopWorker(Worker):
    def run(self) -> None:
        asyncio.run(serve(self.wsgi(), self.sockets[0].sock, self._carry_on, self.cfg.graceful_timeout - 1))

    def _carry_on(self) -> bool:
        self.notify()
        return self.alive and self.ppid == os.getppid()


class Supervisor(BaseApplication):
    """Each process makes its own intake, since neither threads nor connections survive a fork."""

    def __init__(
        self, make_intake: Callable[[], Intake], listener: socket.socket, processes: int, greet: Callable[[], None]
    ) -> None:
        self._make_intake = make_intake
        self._options: dict[str, Any] = {
            "bind": f"fd://{listener.detach()}",
            "worker_class": LoopWorker,
            "workers": processes,
            "timeout": 120,
            "control_socket_disable": True,
            "loglevel": "warning",
            "logconfig_dict": GUNICORN_LOGS,
            "when_ready": lambda _: greet(),
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Callable[[], Intake]:
        return self._make_intake
