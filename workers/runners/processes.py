"""Starting workers' processes.

Where it is safe, they are forked from one warm template, so that they share its memory and a replacement can work at
once. Elsewhere, as on macOS and Windows, each is spawned and warms itself. Multiprocessing's own fork server cannot be
stopped while it warms up, and before Python 3.12.8 it imports from the current folder.
"""

import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from workers.version import source_has_changed

Work = Callable[[Connection], None]

REAPING_SECONDS = 1.0
"""For the template to see its children off. One that is still warming up has none."""

log = logging.getLogger(__name__)
_SPAWN = multiprocessing.get_context("spawn")


class SourceChanged(Exception):
    """A new process would load another engine than the one whose version this process gives."""


def can_fork() -> bool:
    return multiprocessing.get_start_method() != "spawn"


class Launcher:
    """Starts processes that run `work` with one end of a pipe. A process has ended when its pipe has."""

    def __init__(self, work: Work, forks: bool) -> None:
        self._work, self._forks = work, forks
        self._lock = threading.RLock()  # A signal's handler may close it.
        self._spawned: list[BaseProcess] = []
        self._template: socket.socket | None = None
        self._closed = False

    def start(self, warm_up: Callable[[], None]) -> Connection:
        """`warm_up` runs first, unless a template has already run it. Raises OSError or SourceChanged."""
        ours, theirs = _SPAWN.Pipe()
        with self._lock, theirs:
            if self._closed:
                return ours
            if not self._forks:
                self._spawn(warm_up, self._work, theirs)
            elif not self._fork(theirs):
                self._template, orders = socket.socketpair()
                with orders:
                    self._spawn(warm_up, _be_template, orders, self._work)
                self._fork(theirs)
        return ours

    def close(self) -> None:
        """Kill what was spawned, and start no more. The caller has ended any forked processes."""
        with self._lock:
            self._closed = True
            if self._template:
                self._template.close()
                self._spawned[0].join(REAPING_SECONDS)
            for process in self._spawned:
                process.kill()
                process.join()

    def _fork(self, pipe: Connection) -> bool:
        try:
            return bool(self._template and socket.send_fds(self._template, [b"+"], [pipe.fileno()]))
        except ConnectionError:
            return False

    def _spawn(self, *arguments: Any) -> None:
        if source_has_changed():
            raise SourceChanged
        if hasattr(signal, "pthread_sigmask"):
            # Children inherit this, and so are deaf to Ctrl-C even while starting. The tracker's start would undo it.
            resource_tracker.ensure_running()
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        process = _SPAWN.Process(target=_begin, args=arguments, daemon=True)
        process.start()
        self._spawned = [process, *filter(BaseProcess.is_alive, self._spawned)]


def _begin(warm_up: Callable[[], None], run: Callable[..., None], *arguments: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    warm_up()
    run(*arguments)


def _be_template(orders: socket.socket, work: Work) -> None:
    """Fork a process for each pipe that arrives, until the parent has gone."""
    signal.signal(signal.SIGCHLD, lambda *_: _reap(os.WNOHANG))
    while received := socket.recv_fds(orders, 1, 1)[1]:
        with Connection(received[0]) as pipe:
            try:
                in_child = os.fork() == 0
            except OSError as error:
                log.warning("a worker could not be forked: %s", error.strerror)
                continue
            if in_child:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                orders.close()
                work(pipe)
                sys.exit()
    _reap(0)
    os._exit(0)


def _reap(options: int) -> None:
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, options))[0]:
            if os.WIFSIGNALED(ended[1]) and os.WTERMSIG(ended[1]) != signal.SIGTERM:
                log.warning("a worker was ended by signal %d", os.WTERMSIG(ended[1]))
