"""Where jobs, results, batches and heartbeats are kept."""

from collections.abc import Callable

from workers.settings import Settings
from workers.stores.interface import Store


def open_store(settings: Settings, on_ending: Callable[[str], None] | None = None) -> Store:
    """SQLite cannot tell other processes that this one has ended some work, so it has `on_ending` do that."""
    if settings.redis_url:
        from workers.stores.redis import RedisStore

        return RedisStore(settings)
    from workers.stores.sqlite import SqliteStore

    return SqliteStore(settings, on_ending)
