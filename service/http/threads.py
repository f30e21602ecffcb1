"""Long work has threads of its own, so that those of `asyncio.to_thread` stay free for probes and live calls."""

import asyncio
import contextvars
import ctypes
import platform
import threading
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any, TypeVar

from workers.settings import MEGABYTE

Result = TypeVar("Result")

# Python runs one thread at a time, so more would be no faster. With two, short work can pass one long piece.
LARGE_INPUTS = ThreadPoolExecutor(2, "large inputs")
DOWNLOADS = ThreadPoolExecutor(2, "downloads")

_M_ARENA_MAX = -8


async def in_thread(threads: Executor | None, function: Callable[..., Result], *arguments: Any) -> Result:
    """As `asyncio.to_thread`, whose threads None stands for."""
    context = contextvars.copy_context()
    return await asyncio.get_running_loop().run_in_executor(threads, context.run, function, *arguments)


def make_threads_light() -> None:
    """Left alone, each thread reserves 72 MB for its stack and heap, and each heap keeps what a large body took."""
    threading.stack_size(2 * MEGABYTE)
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)
