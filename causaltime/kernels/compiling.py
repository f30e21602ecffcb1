"""How kernels are compiled and cached.

Numba's own cache notices a change to a kernel's file, but not to a kernel that it calls in another. It trusts a damaged
file, lets two processes compile the same thing, and imports the whole compiler to load a kernel. So kernels have a
cache of their own, in which each is named for its module's source and that of every module it takes anything from.

That, and options that save a third of the compile time, are not documented by Numba, and are why its version is capped.
"""

import hashlib
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from causaltime.kernels.cache import Uncompiled, may_compile, read, reserved, write

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[2]
_IMPORTED = re.compile(rb"^from (causaltime\.[\w.]+) import", re.MULTILINE)


@cache
def _source_digest(module: str) -> str:
    """A package stands for all of its files. Nothing in `model` is compiled into a kernel."""
    path = _ROOT.joinpath(*module.split("."))
    files = sorted(path.glob("*.py")) if path.is_dir() else [path.with_suffix(".py")]
    source = b"".join(file.read_bytes() for file in files)
    ours = sorted({name.decode() for name in _IMPORTED.findall(source)})
    digests = [_source_digest(name) for name in ours if not f"{name}.".startswith(("causaltime.model.", f"{module}."))]
    return hashlib.sha256(source + "".join(digests).encode()).hexdigest()[:16]


class _Cache(NullCache):
    """One kernel's compiled forms, as its dispatcher asks for them."""

    def __init__(self, dispatcher: Any) -> None:
        self._function, self._compile, self._held = dispatcher.py_func, dispatcher.compile, ExitStack()

    def compile(self, signature: Any) -> Any:
        """Numba looks in the cache, and else compiles and saves. What a miss reserves is held until then."""
        with global_compiler_lock, self._held:
            return self._compile(signature)

    def load_overload(self, signature: Any, context: Any) -> Any:
        name = self._name(signature, context.codegen())
        if (stored := read(name)) is None:
            if not may_compile.get():
                raise Uncompiled(name)
            self._held.enter_context(reserved(name))
            if (stored := read(name)) is None:
                return None
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(stored))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        assert not compiled.library.has_dynamic_globals, "an address in this process would be saved"
        *parts, environments = compiled._reduce()
        # Those of Numba's own functions serve only calls from Python, and loading them would import SciPy.
        ours = [each for each in environments if not each.globals["__name__"].startswith("numba.")]
        write(self._name(signature, compiled.codegen), serialize.dumps((*parts, ours)))

    def _name(self, signature: Any, generator: Any) -> str:
        module, name = self._function.__module__, self._function.__name__
        key = (_source_digest(module), signature, generator.magic_tuple(), sys.version, numba.__version__)
        return f"{module}.{name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}"


def _compile(function: Function, **options: Any) -> Function:
    # Taken now, or an upgrade before the first call would keep the old code under the new source's name.
    _source_digest(function.__module__)
    options["no_cfunc_wrapper"] = True
    return cast(Function, numba.njit(nogil=True, error_model="numpy", **options)(function))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, so that a worker can renew its lease meanwhile."""
    dispatcher: Any = _compile(function)
    dispatcher._cache = _Cache(dispatcher)
    dispatcher.compile = dispatcher._cache.compile
    return cast(Function, dispatcher)


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call. It must not be called from Python, and so compiles sooner."""
    return _compile(function, no_cpython_wrapper=True)


def loop(function: Function) -> Function:
    """Compile a subroutine that neither makes nor returns an array. It is spared the counting of references."""
    return _compile(function, no_cpython_wrapper=True, _nrt=False)


def inlined(function: Function) -> Function:
    """Compile a loop into its callers. A call copies every field of every array, which can cost more than the loop."""
    return _compile(function, no_cpython_wrapper=True, _nrt=False, forceinline=True)
