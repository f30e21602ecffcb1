"""Connecting to Redis, so that one that is down is noticed quickly."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

from workers.settings import BadSetting

TIMEOUT_SECONDS = 2.0
"""After this long a frozen Redis counts as down."""

PIECE_BYTES = 256 * 1024


_REASONS = {
    "read only replica": "it is a replica",
    "MISCONF": "it cannot write to its disk",
    "CERTIFICATE_VERIFY_FAILED": "its certificate is not trusted, or is for another name",
}


def reason(error: redis.RedisError) -> str:
    """Fit for anyone to read, as the error's own message may name addresses and files."""
    return "Redis: " + next((words for sign, words in _REASONS.items() if sign in str(error)), type(error).__name__)


def connect(url: str) -> redis.Redis:
    return redis.Redis.from_pool(redis.ConnectionPool(**connection_options(url)))


def connection_options(url: str) -> dict[str, Any]:
    """The arguments of a connection pool. With rediss://, the certificate and its name are checked by default."""
    options: dict[str, Any] = {
        "db": 0,
        "socket_timeout": TIMEOUT_SECONDS,
        "socket_connect_timeout": TIMEOUT_SECONDS,
        "retry": Retry(NoBackoff(), 0),
        "protocol": 2,
        "max_connections": 10_000,
    }
    try:
        options |= parse_url(url)
        options["connection_class"] = _hardened(options.get("connection_class", redis.Connection))
        redis.ConnectionPool(**options).make_connection()  # It does not connect, but it refuses unknown parameters.
    except (ValueError, TypeError, redis.RedisError):  # The message can quote the password.
        raise BadSetting(
            "CAUSALTIME_REDIS_URL cannot be read. Give redis://:PASSWORD@HOST:PORT/0, or rediss:// or unix://, with "
            "only parameters that redis-py knows, and percent-encode any / ? or # in the password."
        ) from None
    return options


@cache
def _hardened(connection_class: Any) -> Any:
    class Connection(connection_class):
        def read_response(self, *arguments: Any, **options: Any) -> Any:
            """After a failover, the same address may lead to the new primary, but this connection never will."""
            try:
                return super().read_response(*arguments, **options)
            except redis.ReadOnlyError:
                self.disconnect()
                raise

        def send_packed_command(self, command: Sequence[bytes], check_health: bool = True) -> None:
            """The timeout covers a whole `sendall`, so in one piece a large result could never cross a slow network."""
            pieces = [
                memoryview(part)[start : start + PIECE_BYTES]
                for part in command
                for start in range(0, len(part), PIECE_BYTES)
            ]
            super().send_packed_command(pieces, check_health)

    return Connection
