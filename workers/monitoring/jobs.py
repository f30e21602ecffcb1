"""A job's lines in the log, and its place in the metrics."""

import logging
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from workers.monitoring import metrics
from workers.monitoring.context import LOG_CONTEXT
from workers.records import Job

log = logging.getLogger(__name__)


@contextmanager
def watching(job: Job) -> Iterator[None]:
    """Whatever is logged meanwhile carries the id of the request that sent the job."""
    lane, began = job.queue.lane, time.perf_counter()
    work = {"batch": job.batch} if job.batch else {}
    token = LOG_CONTEXT.set({"request_id": job.caller.request_id, "key": job.caller.name, "job": job.id, **work})
    if job.attempts > 1:
        metrics.RETRIES.add(lane)
        log.warning("starting a job again", extra={"attempt": job.attempts})
    try:
        yield
    finally:
        seconds = time.perf_counter() - began
        metrics.COMPUTE_SECONDS.observe(seconds, job.operation, lane)
        log.info("job", extra={"operation": job.operation, "lane": lane, "seconds": round(seconds, 6)})
        LOG_CONTEXT.reset(token)


def count_answers(job: Job, statuses: Iterable[int]) -> None:
    """For a job, or for the items of a chunk."""
    counts = Counter(statuses)
    for status, count in counts.items():
        metrics.ANSWERS.add(job.operation, job.queue.lane, status, amount=count)
        if status >= 500:
            metrics.FAILURES.add(job.queue.lane, amount=count)
    if context := LOG_CONTEXT.get():
        LOG_CONTEXT.set({**context, "statuses": dict(counts)})
