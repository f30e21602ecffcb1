"""The deployed runner. Celery carries each call to a machine with a free worker; the store keeps the jobs."""

import logging
import os
import signal
import socket
import uuid
from collections.abc import Callable
from contextlib import suppress

from celery import signals
from celery.apps.worker import Worker
from celery.worker import state
from kombu.exceptions import OperationalError
from redis import RedisError

from workers.intake import Intake
from workers.records import Lane, Queue
from workers.runners.broker import celery_app
from workers.runners.pool import Pool
from workers.settings import Settings
from workers.stores.interface import Unavailable
from workers.stores.redis import PREFIX, RedisStore
from workers.stores.redis_client import connect

TASK = "causaltime.take_turn"

log = logging.getLogger(__name__)


class CeleryRunner:
    def __init__(self, settings: Settings, version: str) -> None:
        self.store = RedisStore(settings)
        self.intake = Intake(settings, self.store, self, version)
        self._app = celery_app(settings)
        self._app.conf.broker_transport_options["max_retries"] = 0
        self._redis = connect(settings.redis_url)

    def queue_name(self, lane: Lane) -> str:
        return f"{PREFIX}calls:{Queue(self.intake.version, lane)}"

    def call(self, lane: Lane) -> None:
        try:
            if not self._redis.exists(self.queue_name(lane)):
                self._app.send_task(TASK, queue=self.queue_name(lane), ignore_result=True)
        except (OperationalError, RedisError, OSError) as error:
            log.warning("could not call a worker: %s", type(error).__name__)


class WorkerWithoutSignals(Worker):
    def install_platform_tweaks(self, worker: Worker) -> None:
        """Celery's handlers know only its own pool."""


def work(settings: Settings, version: str, lane: Lane, processes: int, prepare: Callable[[], None]) -> bool:
    """Run a Celery worker for one lane. Returns whether it ended because it was told to."""
    runner, app = CeleryRunner(settings, version), celery_app(settings)
    name = f"{lane}-{uuid.uuid4().hex[:8]}@{socket.gethostname()}"
    pool = Pool(runner.intake, name, {lane: processes}, prepare, serving=True)
    with suppress(Unavailable):
        for hazard in runner.store.hazards():
            log.warning("this Redis %s", hazard)
    stops: list[int] = []

    @app.task(name=TASK, shared=False)
    def take_turn() -> None:
        if not pool.call(lane):
            runner.call(lane)  # Another machine may have a worker free.
        pool.wait_until_free(lane)  # Until then, this machine takes no other call.

    def stop(number: int, _: object) -> None:
        """SIGQUIT, or a second Ctrl-C, does not wait for the jobs under way."""
        stops.append(number)
        state.should_stop = os.EX_OK
        pool.wind_down(at_once=number == signal.SIGQUIT or stops.count(signal.SIGINT) > 1)

    @signals.setup_logging.connect
    def keep_logging_as_it_is(**_: object) -> None:
        logging.getLogger("celery").setLevel(logging.WARNING)

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, stop)
    # Celery's own pool of processes is not used: it runs nothing where they are spawned, and has no standby.
    with pool:
        WorkerWithoutSignals(
            app=app,
            hostname=name,
            queues=[runner.queue_name(lane)],
            concurrency=1,
            pool_cls="solo",
            quiet=True,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()
        if stops:
            pool.join()
    return bool(stops)
