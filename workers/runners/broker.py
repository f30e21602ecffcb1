"""Celery's connection to Redis, made in the same way as the store's."""

import os
import time
from typing import Any

from celery import Celery
from celery.worker import consumer
from celery.worker.state import maybe_shutdown
from kombu import Connection
from kombu.transport import redis as kombu_redis

from workers.settings import Settings
from workers.stores.redis_client import connection_options

RECONNECT_SECONDS = 0.5


class Channel(kombu_redis.Channel):
    def _connparams(self, asynchronous: bool = False) -> dict[str, Any]:
        """Kombu would read the URL in a way of its own, and by default check no certificate."""
        options = connection_options(self.connection.client.transport_options["url"])
        self.connection_class = options["connection_class"]
        return options | {"connection_class": super()._connparams(asynchronous)["connection_class"]}


class Transport(kombu_redis.Transport):
    Channel = Channel


class Consumer(consumer.Consumer):
    def ensure_connected(self, conn: Connection) -> Connection:
        """At a steady pace. Celery's pauses grow to half a minute, and live calls would wait out the last one."""
        if self.restart_count:
            time.sleep(RECONNECT_SECONDS)  # A replica takes the connection, and then refuses at once.
        pace = {"interval_start": RECONNECT_SECONDS, "interval_step": 0, "interval_max": RECONNECT_SECONDS}
        return conn.ensure_connection(callback=maybe_shutdown, **pace)


def celery_app(settings: Settings) -> Celery:
    # These are meant for some other program, and Celery lets them overrule whatever it is told here.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    app = Celery("causaltime", broker="redis://as-the-store")  # Only a label: `Channel` has the real URL.
    app.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        task_publish_retry=False,
        # With these two, a busy worker leaves a call for an idle one.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        broker_channel_error_retry=True,  # As when Redis has become a replica.
        broker_connection_retry_on_startup=True,
        broker_pool_limit=settings.web_threads,
        broker_transport=f"{__name__}:Transport",
        broker_transport_options={
            "url": settings.redis_url,
            # Leases recover jobs, so calls need no record, and can be taken even from a Redis that is full.
            "ack_emulation": False,
            "priority_steps": [0],
        },
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_consumer=f"{__name__}:Consumer",
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
    )
    return app
