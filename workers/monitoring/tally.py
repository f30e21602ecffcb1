"""Counts are added up in the store, so that they cover every process on every machine, and outlive them all.

Prometheus's own multiprocess mode shares files, and so sees only one machine.
"""

import atexit
import itertools
import os
import threading
import time
import uuid
from collections import defaultdict
from contextlib import suppress

import orjson

from workers.stores.interface import Store, Unavailable

REPORT_SECONDS = 0.1
"""Counts gather for this long before they are sent, so that no request waits for the store on their account."""

Series = tuple[object, ...]
"""A metric's name, then the values of its labels."""

Totals = defaultdict[str, dict[tuple[str, ...], float]]
"""By a metric's name, and then by the values of its labels."""


class Tally:
    def __init__(self) -> None:
        self.start_afresh()

    def start_afresh(self) -> None:
        self._counts: defaultdict[Series, float] = defaultdict(float)
        self._unsent: tuple[int, dict[str, float]] | None = None
        self._reporter, self._serials = uuid.uuid4().hex, itertools.count(1)
        self._counting, self._sending, self._news = threading.Lock(), threading.Lock(), threading.Event()
        self._store: Store | None = None

    def add(self, series: Series, amount: float) -> None:
        with self._counting:
            if not self._counts:
                self._news.set()
            self._counts[series] += amount

    def report_to(self, store: Store) -> None:
        started, self._store = self._store, store
        if not started:
            threading.Thread(target=self._keep_reporting, name="tally", daemon=True).start()

    def report(self) -> None:
        """Send what has been counted. A report that may not have arrived is repeated as it was, to count only once."""
        with self._sending, suppress(Unavailable):
            self._send()
            with self._counting:
                counts, self._counts = self._counts, defaultdict(float)
                self._news.clear()
            if counts:
                named = {orjson.dumps(list(map(str, series))).decode(): amount for series, amount in counts.items()}
                self._unsent = next(self._serials), named
                self._send()

    def _send(self) -> None:
        if self._unsent and self._store:
            self._store.add_counts(self._reporter, *self._unsent)
            self._unsent = None

    def _keep_reporting(self) -> None:
        while self._unsent or self._news.wait():
            time.sleep(1.0 if self._unsent else REPORT_SECONDS)
            self.report()


def read_totals(store: Store) -> Totals:
    totals: Totals = defaultdict(dict)
    for series, total in store.counts().items():
        name, *labels = orjson.loads(series)
        totals[name][tuple(labels)] = total
    return totals


TALLY = Tally()
atexit.register(TALLY.report)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=TALLY.start_afresh)
