"""How long a request waits for its work to end."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from flask import request

USUAL_WAIT = 3.0
"""MATLAB gives up after five seconds."""

LONGEST_WAIT = 60.0

_WAIT = re.compile(r'(?:^|,)\s*wait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', re.IGNORECASE)


class WaitingRoom:
    """Waiting ties up a thread, so some are always left for other requests."""

    def __init__(self, threads: int) -> None:
        self._seats = threading.Semaphore(max(1, threads - max(2, threads // 8)))

    @contextmanager
    def seat(self, usual: float) -> Iterator[float]:
        """The seconds to wait: as the Prefer header asks (RFC 7240), or none if the room is full."""
        if not self._seats.acquire(blocking=False):
            yield 0.0
            return
        try:
            yield preferred_wait(request.headers.get("Prefer", ""), usual)
        finally:
            self._seats.release()


def preferred_wait(prefer: str, usual: float) -> float:
    if wait := _WAIT.search(prefer):
        return min(float(wait[1]), LONGEST_WAIT)
    return 0.0 if "respond-async" in prefer.lower() else usual


def come_back(url: str) -> dict[str, str]:
    return {"Location": url, "Retry-After": "1"}
