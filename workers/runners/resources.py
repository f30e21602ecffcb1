"""What keeps a worker's process from crowding out the rest of its machine."""

import os
import sys

from workers.records import Lane
from workers.settings import MEGABYTE, Settings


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
