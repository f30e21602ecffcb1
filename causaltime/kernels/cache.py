"""The folder of compiled kernels, which processes share. Nothing here loads Numba."""

import os
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import platformdirs

from causaltime.model.errors import OverBudget

_ROOM_BYTES = 16 << 20
"""About twice what all the kernels take."""

may_compile = ContextVar("may_compile", default=True)


class Uncompiled(OverBudget):
    """A kernel is not in the cache, and `may_compile` is off."""


def folder() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("causaltime") / "kernels")


def is_writable() -> bool:
    """With room for the kernels, as even a full disk takes an empty file."""
    try:
        folder().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder()) as probe:
            probe.write(bytes(_ROOM_BYTES))
    except OSError:
        return False
    return True


def read(name: str) -> bytes | None:
    """None if it is missing or damaged. Damaged machine code would crash the process, or give wrong numbers."""
    try:
        stored = (folder() / name).read_bytes()
    except OSError:
        return None
    return stored[4:] if stored[4:] and stored[:4] == _checksum(stored[4:]) else None


def write(name: str, content: bytes) -> None:
    """If it cannot be kept, the next process compiles it again."""
    partial = folder() / f"{name}.{os.getpid()}"
    with suppress(OSError):
        try:
            partial.write_bytes(_checksum(content) + content)
            partial.replace(folder() / name)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def reserved(name: str) -> Iterator[None]:
    """Wait for any other process that is compiling this. The system lifts the lock of one that dies."""
    with ExitStack() as held:
        with suppress(OSError):
            folder().mkdir(parents=True, exist_ok=True)
            if sys.platform != "win32":
                import fcntl

                fcntl.flock(held.enter_context((folder() / f"{name}.lock").open("a")), fcntl.LOCK_EX)
        yield


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)
