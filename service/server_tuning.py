"""What the HTTP servers need so that a refusal is cheap, and reaches the caller."""

import ctypes
import platform
import threading
import time
from contextlib import suppress
from typing import Any

from service.waitress_errors import MOST_BUFFERED
from workers.settings import MEGABYTE

_PATIENCE_SECONDS = 5.0
_M_ARENA_MAX = -8


def make_threads_light() -> None:
    """Left alone, 64 threads reserve 1.5 GB for stacks and heaps, and each heap keeps what a large body took."""
    threading.stack_size(2 * MEGABYTE)
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)


def read_refused_body(_worker: Any, request: Any, environ: dict[str, Any], response: Any) -> None:
    """gunicorn's hook for after an answer. Many clients read nothing until their whole body has been taken."""
    if response is None or (getattr(response, "status_code", None) or 0) < 400:
        return
    connection, deadline = environ["gunicorn.socket"], time.monotonic() + _PATIENCE_SECONDS
    connection.settimeout(_PATIENCE_SECONDS)
    with suppress(OSError):
        for _ in range(MOST_BUFFERED // 2**16):
            if not request.body.read(2**16) or time.monotonic() > deadline:
                break
    connection.settimeout(None)
