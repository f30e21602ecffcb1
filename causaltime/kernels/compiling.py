"""How kernels are compiled and cached.

Numba's cache notices a change to a kernel's own file, but not to a kernel that it calls in another. So each module
gets a cache folder named for its own source and that of every module it takes kernels or constants from.

The options that Numba does not document here save a third of the compile time, and are why its version is capped.
"""

import ast
import hashlib
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[2]
_CACHE = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("causaltime") / "kernels")


@cache
def _source_digest(module: str) -> str:
    """A package stands for all of its files. Nothing in `model` is compiled into a kernel."""
    path = _ROOT.joinpath(*module.split("."))
    files = sorted(path.glob("*.py")) if path.is_dir() else [path.with_suffix(".py")]
    source = b"".join(file.read_bytes() for file in files)
    imported = {line.module or "" for line in ast.parse(source).body if isinstance(line, ast.ImportFrom)}
    ours = [name for name in sorted(imported) if name.startswith("causaltime.")]
    digests = [_source_digest(name) for name in ours if not name.startswith(("causaltime.model", module))]
    return hashlib.sha256(source + "".join(digests).encode()).hexdigest()[:16]


def _compile(function: Function, **options: Any) -> Function:
    options["no_cfunc_wrapper"] = True
    return cast(Function, numba.njit(nogil=True, error_model="numpy", **options)(function))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, so that a worker can renew its lease meanwhile."""
    config: Any = numba.config
    # Numba reads the folder as it wraps a function, so the program's own setting can be put back at once.
    theirs, config.CACHE_DIR = config.CACHE_DIR, str(_CACHE / _source_digest(function.__module__))
    try:
        return _compile(function, cache=True)
    finally:
        config.CACHE_DIR = theirs


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call. It must not be called from Python, and so compiles sooner."""
    return _compile(function, no_cpython_wrapper=True)


def loop(function: Function) -> Function:
    """Compile a subroutine that neither makes nor returns an array. It is spared the counting of references."""
    return _compile(function, no_cpython_wrapper=True, _nrt=False)


def inlined(function: Function) -> Function:
    """Compile a loop into its callers. A call copies every field of every array, which can cost more than the loop."""
    return _compile(function, no_cpython_wrapper=True, _nrt=False, forceinline=True)
