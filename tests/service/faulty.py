"""causaltime's command line, with an engine that misbehaves on certain seeds before it gives its usual answer."""

import os
import signal
import time
from dataclasses import replace
from pathlib import Path

from service import cli
from tests.service.questions import question
from workers.operations import OPERATIONS, Operation
from workers.worker import LIVE_ALLOWANCE

PAUSE, DIE, EXHAUST_MEMORY, SPIN, SPIN_WITH_GIL, OVERRUN, BLOAT = range(101, 108)
HOG, OVERREACH, UNREADABLE = 108, 109, 110


def posterior(asked, meter):
    import numba
    import numpy as np

    from causaltime.inference.posterior import posterior
    from causaltime.model.answer import Caveat

    seed, folder = asked.options.seed, Path(os.environ["CAUSALTIME_DATA_DIR"]).parent
    if seed >= PAUSE:
        with (folder / "starts").open("a") as starts:
            print(seed, os.getpid(), file=starts)
    while seed == PAUSE and not (folder / "go").exists():
        meter.spend(0)
        time.sleep(0.01)
    if seed == DIE:
        os.kill(os.getpid(), signal.SIGKILL)
    if seed == EXHAUST_MEMORY:
        bytearray(2**62)
    if seed in (SPIN, SPIN_WITH_GIL):
        numba.njit(nogil=seed == SPIN)(spin)(0.3)
    while seed == HOG and (folder / "starts").read_text().count(f"{HOG} ") == 1:
        pass
    if seed == OVERREACH:
        np.empty(5 * 2**30, np.uint8)  # Untouched, so it costs nothing if it is granted.
    if seed == OVERRUN:
        meter.spend(LIVE_ALLOWANCE + 1)
    answer = posterior(asked, meter)
    return replace(answer, caveats=(Caveat("bloat", os.urandom(2**20).hex()),)) if seed == BLOAT else answer


def spin(value):
    while value < 2:
        value = 3.9 * value * (1 - value)
    return value


def warm_up():
    from causaltime.kernels.work import Meter

    posterior(OPERATIONS["posterior"].load(question()), Meter())


def check(operation, body, usual=Operation.check):
    task = usual(operation, body)
    if task.request.options.seed == UNREADABLE:
        raise MemoryError
    return task


def install():
    Operation.check = check
    row = replace(OPERATIONS["posterior"], compute=f"{__spec__.name}:posterior", warm_up=f"{__spec__.name}:warm_up")
    OPERATIONS.clear()
    OPERATIONS["posterior"] = row
    cli.engine_version = lambda: os.environ.get("CAUSALTIME_PRETEND_VERSION", "old")


if __name__ in ("__main__", "__mp_main__"):
    install()
if __name__ == "__main__":
    cli.main()
