"""Settings. Each is read from the environment variable CAUSALTIME_ and its name in capitals."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import platformdirs

MEGABYTE = 2**20
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_CHOICES: dict[str, dict[str, Any]] = {
    "CAUSALTIME_OPEN": {"true": True, "false": False, "1": True, "0": False},
    "CAUSALTIME_LOG_LEVEL": {level: level for level in ("debug", "info", "warning", "error")},
}


class BadSetting(Exception):
    """The service cannot start with its settings as they are."""


@dataclass(frozen=True)
class Settings:
    redis_url: str = field(default="", repr=False)
    """Left empty, the service is embedded: it keeps its jobs in `data_dir` and runs its own workers."""
    data_dir: Path = platformdirs.user_data_path("causaltime")  # noqa: RUF009

    api_keys: str = field(default="", repr=False)
    public_keys: str = ""
    public_calls_per_minute: int = 120
    open: bool = False
    allowed_hosts: str = ""
    trusted_proxies: str = ""
    cors_origins: str = ""
    log_level: str = "info"

    web_processes: int = 2
    web_threads: int = 8
    stall_seconds: float = 30.0
    live_processes: int = 1 if CORES < 4 else 2
    bulk_processes: int = min(CORES, 8)

    worker_memory_mb: int = 4096

    live_seconds: float = 4.0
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
        """How often workers show that they are alive, and do their chores."""
        return min(1.0, self.lease_seconds / 5)

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> Self:
        given = {}
        for setting in fields(cls):
            variable = f"CAUSALTIME_{setting.name.upper()}"
            if text := environment.get(variable, "").strip():
                given[setting.name] = _parse(variable, text, setting.default)
        return cls(**given)


def _parse(variable: str, text: str, default: Any) -> Any:
    if choices := _CHOICES.get(variable):
        if text.lower() not in choices:
            raise BadSetting(f"{variable} must be one of {', '.join(choices)}, not {text!r}.")
        return choices[text.lower()]
    if not isinstance(default, int | float):
        return type(default)(text)
    try:
        if 0 < (number := type(default)(text)) < float("inf"):
            return number
    except ValueError:
        pass
    raise BadSetting(f"{variable} must be a {'whole ' * isinstance(default, int)}number above zero, not {text!r}.")
