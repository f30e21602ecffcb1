"""Everything that is counted. No label names a key, since any lab's key can read the metrics."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate, product
from typing import NamedTuple

from workers.monitoring.tally import TALLY, Totals
from workers.records import LANES

_BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0, math.inf)


class Counter(NamedTuple):
    name: str
    meaning: str
    labels: tuple[str, ...]
    from_zero: tuple[tuple[str, ...], ...] = ()
    """Series that are shown before anything is counted, so that an alert can see their first step."""

    def add(self, *labels: object, amount: float = 1) -> None:
        TALLY.add((self.name, *labels), amount)


class Histogram(NamedTuple):
    name: str
    meaning: str
    labels: tuple[str, ...]

    def observe(self, seconds: float, *labels: object) -> None:
        TALLY.add((self.name, *labels, _BOUNDS[bisect_left(_BOUNDS, seconds)]), 1)
        TALLY.add((self.name, *labels, "sum"), seconds)

    def read(self, totals: Totals) -> Iterator[tuple[tuple[str, ...], list[tuple[float, float]], float]]:
        """For each series: its labels, how many observations were within each bound, and their sum."""
        own = totals[self.name]
        for labels in sorted({series[:-1] for series in own}):
            counts = accumulate(own.get((*labels, str(bound)), 0.0) for bound in _BOUNDS)
            yield labels, list(zip(_BOUNDS, counts, strict=True)), own.get((*labels, "sum"), 0.0)


REQUESTS = Counter("requests", "HTTP requests answered.", ("route", "method", "status"))
CACHE_LOOKUPS = Counter(
    "cache_lookups",
    "Valid requests and items of batches, by whether the answer was already there.",
    ("source", "result"),
    tuple(product(("request", "batch"), ("hit", "miss"))),
)
ANSWERS = Counter("answers", "Jobs and items of batches that workers have ended.", ("operation", "lane", "status"))
FAILURES = Counter(
    "failures",
    "Those answers that were the service's fault and not the caller's: a status of 500 or more.",
    ("lane",),
    tuple(product(LANES)),
)
RETRIES = Counter("retries", "Jobs started again after their worker was lost.", ("lane",), tuple(product(LANES)))
OVERRUNS = Counter("overruns", "Live jobs that proved too long for the live lane.", (), ((),))
COUNTERS = (REQUESTS, CACHE_LOOKUPS, ANSWERS, FAILURES, RETRIES, OVERRUNS)

REQUEST_SECONDS = Histogram("request_seconds", "From a request's arrival to its answer, with any wait.", ("route",))
COMPUTE_SECONDS = Histogram("compute_seconds", "A worker's time on a job or a chunk of a batch.", ("operation", "lane"))
HISTOGRAMS = (REQUEST_SECONDS, COMPUTE_SECONDS)
