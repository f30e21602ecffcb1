"""What a process may take of its machine."""

import os
import sys
from contextlib import suppress

from workers.records import Lane
from workers.settings import MEGABYTE, Settings

OPEN_FILES = 10_240
"""The most that macOS grants. It starts a process with 256."""


def allow_many_files() -> int:
    """Raise the limit on open files as far as is allowed or useful, and return it."""
    if sys.platform == "win32":
        return OPEN_FILES
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, OPEN_FILES)
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return wanted
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
        return wanted
    return soft


def lower_priority(lane: Lane) -> None:
    """Let live calls and the web process have the processor before a bulk worker."""
    if lane == "bulk" and hasattr(os, "nice"):
        os.nice(10)


def cap_memory(settings: Settings) -> None:
    """A job that wants more fails alone. Otherwise the system would pick a process to kill, and it might be Redis."""
    if sys.platform == "linux":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        cap = settings.worker_memory_mb * MEGABYTE
        if soft == resource.RLIM_INFINITY or soft > cap:
            resource.setrlimit(resource.RLIMIT_DATA, (cap, hard))
