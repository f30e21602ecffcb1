"""How often one address may use a public key. The counts are in Redis when there are several web processes."""

import math
import time

from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage, RedisStorage, Storage
from limits.strategies import MovingWindowRateLimiter
from redis import RedisError
from werkzeug.exceptions import TooManyRequests

from workers.settings import Settings
from workers.stores.interface import Unavailable
from workers.stores.redis import PREFIX
from workers.stores.redis_client import connect, reason


class RateLimit:
    def __init__(self, settings: Settings) -> None:
        storage: Storage
        if settings.redis_url:
            pool = connect(settings.redis_url).connection_pool
            storage = RedisStorage("redis://", connection_pool=pool, key_prefix=f"{PREFIX}rate")
        else:
            storage = MemoryStorage()
        self._limiter = MovingWindowRateLimiter(storage)
        self._rate = RateLimitItemPerMinute(settings.public_calls_per_minute)

    def count(self, key_name: str, client: str) -> None:
        """Raises TooManyRequests."""
        try:
            if self._limiter.hit(self._rate, key_name, client):
                return
            free_at = self._limiter.get_window_stats(self._rate, key_name, client).reset_time
        except RedisError as error:
            raise Unavailable(reason(error)) from error
        raise TooManyRequests(
            f"A public key allows each address {self._rate.amount} calls a minute, and this one has used them.",
            retry_after=max(1, math.ceil(free_at - time.time())),
        )
