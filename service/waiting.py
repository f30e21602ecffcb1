"""Waiting for work to end, for as long as the request prefers."""

import asyncio
import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from flask import request

from workers.endings import Endings

USUAL_WAIT = 3.0
"""MATLAB gives up after five seconds."""

LONGEST_WAIT = 60.0

LOOK_SECONDS = 5.0
"""How often a waiter looks in the store unprompted, in case news was lost."""

State = TypeVar("State")

_WAIT = re.compile(r'(?:^|,)\s*wait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', re.IGNORECASE)


class WaitingRoom:
    """A waiter holds a connection. When the room is full, whoever has waited longest is answered to make a place."""

    def __init__(self, endings: Endings, places: int) -> None:
        self._endings, self._places = endings, places
        self._waiters: dict[asyncio.Event, None] = {}

    async def wait(
        self, work_id: str, state: State, look: Callable[[], State], ended: Callable[[State], bool], usual: float
    ) -> State:
        """The state of a job or batch, once it has ended or the time is up. `state` is what was last seen."""
        deadline = time.monotonic() + preferred_wait(request.headers.get("Prefer", ""), usual)
        if ended(state) or time.monotonic() >= deadline:
            return state
        loop, news = asyncio.get_running_loop(), asyncio.Event()
        self._waiters[news] = None
        self._send_off_surplus()
        try:
            with self._endings.watching(work_id, partial(loop.call_soon_threadsafe, news.set)):
                while not ended(state) and news in self._waiters and (left := deadline - time.monotonic()) > 0:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(min(left, LOOK_SECONDS)):
                            await news.wait()
                    news.clear()
                    state = await asyncio.to_thread(look)
        finally:
            self._waiters.pop(news, None)
        return state

    def close(self) -> None:
        self._places = 0
        self._send_off_surplus()

    def _send_off_surplus(self) -> None:
        while len(self._waiters) > self._places:
            del self._waiters[longest := next(iter(self._waiters))]
            longest.set()


def preferred_wait(prefer: str, usual: float) -> float:
    """As the Prefer header asks (RFC 7240)."""
    if wait := _WAIT.search(prefer):
        return min(float(wait[1]), LONGEST_WAIT)
    return 0.0 if "respond-async" in prefer.lower() else usual


def come_back(url: str) -> dict[str, str]:
    return {"Location": url, "Retry-After": "1"}
