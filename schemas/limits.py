"""Every limit on the form of a request: the library's, and those of the service."""

from causaltime.model.limits import *  # noqa: F403

RESULT_BYTES = 256 * 2**20
BATCH_ITEMS = 500_000
ERRORS = 20
"""How many faults one answer lists."""


def stated() -> dict[str, float]:
    """The limits by name, as `/v1/info` shows them."""
    return {name.lower(): value for name, value in globals().items() if name.isupper()}
