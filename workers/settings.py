"""Settings. Each is read from the environment variable CAUSALTIME_ and its name in capitals."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import platformdirs

MEGABYTE = 2**20
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class BadSetting(Exception):
    """The service cannot start with its settings as they are."""


@dataclass(frozen=True)
class Settings:
    redis_url: str = ""
    """Left empty, the service is embedded: it keeps its jobs in `data_dir` and runs its own workers."""
    data_dir: Path = platformdirs.user_data_path("causaltime")  # noqa: RUF009

    web_processes: int = 2
    web_threads: int = 64
    live_processes: int = 1 if CORES < 4 else 2
    bulk_processes: int = min(CORES, 8)

    lease_seconds: float = 15.0
    time_limit_seconds: float = 600.0
    result_seconds: float = 24 * 3600.0
    batch_seconds: float = 7 * 24 * 3600.0

    cache_mb: float = 256.0
    storage_mb: float = 2048.0
    key_storage_mb: float = 1024.0
    queue_places: int = 5000
    key_queue_places: int = 1000

    @property
    def tick_seconds(self) -> float:
        """How often leases are renewed and workers show that they are alive."""
        return min(1.0, self.lease_seconds / 5)

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> Self:
        given = {}
        for field in fields(cls):
            variable = f"CAUSALTIME_{field.name.upper()}"
            if text := environment.get(variable, "").strip():
                given[field.name] = _parse(variable, text, field.default)
        return cls(**given)


def _parse(variable: str, text: str, default: Any) -> Any:
    if not isinstance(default, int | float):
        return type(default)(text)
    try:
        if 0 < (number := type(default)(text)) < float("inf"):
            return number
    except ValueError:
        pass
    raise BadSetting(f"{variable} must be a {'whole ' * isinstance(default, int)}number above zero, not {text!r}.")
