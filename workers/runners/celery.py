"""The deployed runner. Celery carries the calls and keeps the pool of processes; the store keeps the jobs."""

import logging
import os
import socket
import threading
import uuid
from contextlib import suppress
from functools import cache
from typing import Any

from celery import signals
from celery.worker.request import Request
from kombu.exceptions import OperationalError
from redis import RedisError

from workers import operations
from workers.intake import Intake
from workers.records import Lane, Queue
from workers.runners.broker import celery_app
from workers.runners.resources import cap_memory, lower_priority
from workers.settings import Settings
from workers.stores.interface import Unavailable
from workers.stores.redis import PREFIX, RedisStore
from workers.stores.redis_client import connect
from workers.upkeep import Upkeep
from workers.worker import Worker

TASK = "causaltime.take_turn"

log = logging.getLogger(__name__)


class CeleryRunner:
    def __init__(self, settings: Settings, version: str) -> None:
        self.intake = Intake(settings, RedisStore(settings), self, version)
        self._app = celery_app(settings)
        self._app.conf.broker_transport_options["max_retries"] = 0
        self._redis = connect(settings.redis_url)

    def queue_name(self, lane: Lane) -> str:
        return f"{PREFIX}calls:{Queue(self.intake.version, lane)}"

    def call(self, lane: Lane, workers: int) -> bool:
        try:
            for _ in range(workers):
                self._app.send_task(TASK, queue=self.queue_name(lane), ignore_result=True)
        except (OperationalError, RedisError, OSError) as error:
            log.warning("could not call a worker: %s", type(error).__name__)
            return False
        return True

    def unanswered(self, lane: Lane) -> int:
        try:
            return self._redis.llen(self.queue_name(lane))
        except RedisError as error:
            raise Unavailable(f"Redis: {type(error).__name__}") from error


def work(settings: Settings, version: str, lane: Lane, processes: int) -> None:
    """Run a Celery worker for one lane, until it is told to stop."""
    runner = CeleryRunner(settings, version)
    name = f"{lane}-{uuid.uuid4().hex[:8]}@{socket.gethostname()}"
    ready = threading.Event()
    upkeep = Upkeep(runner.intake, name, lambda: {lane: ready.is_set()})
    upkeep.start()
    with suppress(Unavailable):
        for hazard in RedisStore(settings).hazards():
            log.warning("this Redis %s", hazard)
    operations.warm_up()  # Before the fork, so that a replacement child is warm at once.
    app = celery_app(settings)

    @cache
    def worker() -> Worker:
        """Made in each child, since neither threads nor connections survive a fork."""
        lower_priority(lane)
        cap_memory(settings)
        own = CeleryRunner(settings, version)
        return Worker(settings, own.intake.store, Queue(version, lane), f"{name}:{os.getpid()}", own.call)

    class Call(Request):
        def on_failure(self, *arguments: Any, **options: Any) -> None:
            """This runs in the parent, when a child has died. Its job need not wait for the lease to lapse."""
            with suppress(Unavailable):
                runner.intake.store.release(f"{name}:{self.worker_pid}", crashed=True)
            super().on_failure(*arguments, **options)

    @app.task(name=TASK, shared=False, Request=Call)
    def take_turn() -> None:
        worker().take_turn()

    @signals.worker_ready.connect
    def on_ready(**_: object) -> None:
        ready.set()
        with suppress(Unavailable):
            upkeep.beat()

    @signals.worker_shutting_down.connect
    def on_shutting_down(**_: object) -> None:
        ready.clear()

    @signals.setup_logging.connect
    def keep_logging_as_it_is(**_: object) -> None:
        logging.getLogger("celery").setLevel(logging.WARNING)

    app.Worker(
        hostname=name,
        queues=[runner.queue_name(lane)],
        concurrency=processes,
        pool_cls="prefork",
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()
