"""The packages that only some of the library needs."""

from importlib import import_module
from typing import Any


def optional(module: str) -> Any:
    """The module, or an error that says how to get it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"This needs {error.name}. Install causaltime with its `display` extra.") from error
