"""News that work has ended, passed to those in this process who wait for that very work."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

REMEMBERED = 10_000
"""Many seconds of endings at the highest rate."""


class Endings:
    """News can be lost, or be of an earlier run of the job. It says when to look in the store, and nothing more."""

    def __init__(self) -> None:
        self._watchers: dict[str, list[Callable[[], object]]] = {}
        self._recent: OrderedDict[str, None] = OrderedDict()
        self._lock = threading.Lock()

    def announce(self, work_id: str) -> None:
        with self._lock:
            self._recent[work_id] = None
            self._recent.move_to_end(work_id)
            if len(self._recent) > REMEMBERED:
                self._recent.popitem(last=False)
            for wake in self._watchers.get(work_id, ()):
                wake()

    @contextmanager
    def watching(self, work_id: str, wake: Callable[[], object]) -> Iterator[None]:
        """Call `wake`, which must not block, when a job or batch ends; and at once, if it has just ended."""
        with self._lock:
            watchers = self._watchers.setdefault(work_id, [])
            watchers.append(wake)
            if work_id in self._recent:
                wake()
        try:
            yield
        finally:
            with self._lock:
                watchers.remove(wake)
                if not watchers:
                    del self._watchers[work_id]
