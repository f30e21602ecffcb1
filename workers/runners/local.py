"""The embedded runner: a pool of workers beside the web process, on a store in one file."""

import logging
from collections.abc import Callable, Mapping
from typing import Self

from workers.intake import Intake
from workers.records import Lane
from workers.runners.pool import Pool
from workers.settings import Settings
from workers.stores.sqlite import SqliteStore

log = logging.getLogger(__name__)


class LocalRunner:
    """A context manager. With no live lane it is for one batch, and so starts as quickly as it can."""

    def __init__(
        self,
        settings: Settings,
        version: str,
        processes: Mapping[Lane, int],
        prepare: Callable[[], None],
        report: Callable[[str], None] = log.info,
    ) -> None:
        self.store = SqliteStore(settings)
        self.intake = Intake(settings, self.store, self, version)
        self._pool = Pool(self.intake, "embedded", processes, prepare, serving="live" in processes, report=report)
        self.ready, self.answering = self._pool.ready, self._pool.answering

    def __enter__(self) -> Self:
        self._pool.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.__exit__()

    def call(self, lane: Lane) -> None:
        self._pool.call(lane)
