"""What a thread is working on."""

from collections.abc import Mapping
from contextvars import ContextVar
from types import MappingProxyType

LOG_CONTEXT: ContextVar[Mapping[str, object]] = ContextVar("log context", default=MappingProxyType({}))
"""Fields for every line that is logged meanwhile, such as the id of the request that the work came from."""
