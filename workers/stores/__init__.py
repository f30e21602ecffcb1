"""Where jobs, results, batches and heartbeats are kept."""

from workers.settings import Settings
from workers.stores.interface import Store


def open_store(settings: Settings) -> Store:
    if settings.redis_url:
        from workers.stores.redis import RedisStore

        return RedisStore(settings)
    from workers.stores.sqlite import SqliteStore

    return SqliteStore(settings)
