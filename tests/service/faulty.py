"""causaltime's command line, with an engine that misbehaves on certain seeds before it gives its usual answer."""

import ctypes
import multiprocessing
import os
import signal
import time
from dataclasses import replace
from pathlib import Path

from marshmallow import ValidationError

from service import cli
from tests.service.questions import question
from workers.endings import Endings
from workers.operations import OPERATIONS, Operation
from workers.worker import LIVE_ALLOWANCE

PAUSE, DIE, EXHAUST_MEMORY, HANG, HANG_WITH_GIL, OVERRUN, BLOAT = range(101, 108)
HOG, OVERREACH, UNREADABLE = 108, 109, 110
LONG, LONG_AND_DEAF = 111, 112
"""They pause in the bulk lane. The second heeds no meter, like a kernel."""
RETIRED = 113
"""The version "new" refuses it."""


def posterior(asked, meter):
    import numpy as np

    from causaltime.inference.posterior import posterior
    from causaltime.model.answer import Caveat

    seed, folder = asked.options.seed, Path(os.environ["CAUSALTIME_DATA_DIR"]).parent
    if seed in (LONG, LONG_AND_DEAF):
        meter.spend(LIVE_ALLOWANCE + 1)
    if seed >= PAUSE:
        with (folder / "starts").open("a") as starts:
            print(seed, os.getpid(), file=starts)
    while seed in (PAUSE, LONG, LONG_AND_DEAF) and not (folder / "go").exists():
        meter.done = 0.25
        if seed != LONG_AND_DEAF:
            meter.spend(0)
        time.sleep(0.01)
    if seed == DIE:
        os.kill(os.getpid(), signal.SIGKILL)
    if seed == EXHAUST_MEMORY:
        bytearray(2**62)
    if seed in (HANG, HANG_WITH_GIL):
        hang(ctypes.CDLL(None) if seed == HANG else ctypes.PyDLL(None))
    while seed == HOG and (folder / "starts").read_text().count(f"{HOG} ") == 1:
        pass
    if seed == OVERREACH:
        np.empty(5 * 2**30, np.uint8)  # Untouched, so it costs nothing if it is granted.
    if seed == OVERRUN:
        meter.spend(LIVE_ALLOWANCE + 1)
    answer = posterior(asked, meter)
    return replace(answer, caveats=(Caveat("bloat", os.urandom(2**20).hex()),)) if seed == BLOAT else answer


def hang(library):
    """In C, where as in a kernel no signal's handler runs. A `PyDLL` keeps the GIL meanwhile."""
    library.pthread_mutex_init(mutex := (ctypes.c_int64 * 16)(), None)
    while True:
        library.pthread_mutex_lock(mutex)


def warm_up():
    from causaltime.kernels.work import Meter

    posterior(OPERATIONS["posterior"].load(question()), Meter())


def check(operation, body, usual=Operation.check):
    task = usual(operation, body)
    if task.request.options.seed == UNREADABLE:
        raise MemoryError
    return task


def load(operation, body, usual=Operation.load):
    request = usual(operation, body)
    if request.options.seed == RETIRED and cli.engine_version() == "new":
        raise ValidationError({"options": {"seed": ["This seed is retired."]}})
    return request


def watching(endings, work_id, *rest, usual=Endings.watching):
    print("waiting for", work_id, flush=True)
    return usual(endings, work_id, *rest)


def install():
    if os.environ.get("CAUSALTIME_LOG_WAITERS"):
        Endings.watching = watching
    Operation.load = load
    Operation.check = check
    row = replace(OPERATIONS["posterior"], compute=f"{__spec__.name}:posterior", warm_up=f"{__spec__.name}:warm_up")
    OPERATIONS.clear()
    OPERATIONS["posterior"] = row
    cli.engine_version = lambda: os.environ.get("CAUSALTIME_PRETEND_VERSION", "old")


if __name__ in ("__main__", "__mp_main__"):
    install()
if __name__ == "__main__":
    multiprocessing.set_start_method(os.environ.get("CAUSALTIME_PRETEND_START_METHOD"))
    cli.main()
