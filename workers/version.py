"""The engine's version: a digest of its source, so that no fix can leave a stale answer in the cache."""

import hashlib
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parent.parent


@cache
def engine_version() -> str:
    digest = hashlib.sha256()
    sources = [path for package in ("causaltime", "schemas") for path in (_ROOT / package).rglob("*.py")]
    for name in sorted(path.relative_to(_ROOT).as_posix() for path in sources):
        # Read as text, so that a checkout with Windows line ends has the same version.
        digest.update(f"{name}\0{(_ROOT / name).read_text('utf-8')}\0".encode())
    return digest.hexdigest()[:12]


def source_has_changed() -> bool:
    """Whether a new process would load another engine than the one whose version this process took."""
    return engine_version() != engine_version.__wrapped__()
