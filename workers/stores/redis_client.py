"""Connecting to Redis, so that one that is down is noticed quickly."""

from collections.abc import Sequence
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from workers.settings import BadSetting

TIMEOUT_SECONDS = 2.0
"""After this long a frozen Redis counts as down."""

PIECE_BYTES = 256 * 1024


def connect(url: str) -> redis.Redis:
    try:
        client = redis.Redis.from_url(
            url,
            socket_timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 0),
            protocol=2,
            max_connections=10_000,
        )
    except ValueError:  # Its message can quote the password.
        raise BadSetting(
            "CAUSALTIME_REDIS_URL cannot be read. Give redis://:PASSWORD@HOST:PORT/0, or rediss:// or unix://, and "
            "percent-encode any / ? or # in the password."
        ) from None
    pool = client.connection_pool
    pool.connection_class = _sending_in_pieces(pool.connection_class)
    return client


def _sending_in_pieces(connection_class: Any) -> Any:
    """The timeout covers a whole `sendall`, so in one piece a large result could never cross a slow network."""

    class Connection(connection_class):
        def send_packed_command(self, command: Sequence[bytes], check_health: bool = True) -> None:
            pieces = [
                memoryview(part)[start : start + PIECE_BYTES]
                for part in command
                for start in range(0, len(part), PIECE_BYTES)
            ]
            super().send_packed_command(pieces, check_health)

    return Connection
