"""Runs requests as the service does, in a child process that may crash, hang or run out of memory.

`python -m tests.bad_input.ordeal FIRST LAST [LANE ...]` tries those seeds of `extremes`, and prints a line of JSON for
each. Whatever its lane, a request is stopped at the live lane's allowance of work.
"""

import math
import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import time
from importlib import import_module
from pkgutil import resolve_name

import numpy as np
import orjson
import psutil
from marshmallow import ValidationError

from causaltime.kernels.work import Meter
from causaltime.model.errors import OverBudget, Refusal
from tests.bad_input.extremes import extreme_request
from tests.servers import ROOT
from workers.intake import lane_for
from workers.operations import OPERATIONS, dumps, warm_up
from workers.worker import LIVE_ALLOWANCE

MEMORY_CAP = 2**30
HANG_SECONDS = 10
"""Of processor time, which a busy machine does not stretch. The live allowance stands for half a second."""


def faults_in(value, where=""):
    """JSON writes NaN and infinity as null, so they are looked for before that."""
    if isinstance(value, dict):
        for name, member in value.items():
            if name in ("probability", "generative", "preventative", "none") and not 0 <= member <= 1 + 1e-9:
                yield f"{where}/{name} is {member}"
            elif name != "settings":
                yield from faults_in(member, f"{where}/{name}")
    elif isinstance(value, list | tuple):
        for member in value[:200]:
            yield from faults_in(member, where)
    elif isinstance(value, float | np.floating | np.ndarray) and not np.isfinite(value).all():
        yield f"{where} is {value}"


def faults_in_posterior(result):
    if (total := math.fsum(structure["probability"] for structure in result.get("structures", ()))) > 1 + 1e-6:
        yield f"the structures' probabilities sum to {total}"
    for link in result.get("links", ()):
        if abs((total := link["generative"] + link["preventative"] + link["none"]) - 1) > 1e-6:
            yield f"a link's probabilities sum to {total}"


def attempt(name, body, report, lanes=("live",)):
    operation, meter = OPERATIONS[name], Meter(LIVE_ALLOWANCE)
    try:
        request = operation.load(orjson.loads(operation.check(orjson.loads(dumps(body))).payload))
        report["lane"] = lane_for(operation, request)
        if report["lane"] not in lanes:
            return "queued"
        result = import_module(operation.schemas).result(request, resolve_name(operation.compute)(request, meter))
        report["bytes"] = len(dumps(result))
    except (ValidationError, Refusal) as error:
        report["refusal"] = str(error)[:200]
        return "refused"
    except OverBudget:
        return "moved"
    except Exception as error:
        place = error.__traceback__
        while place.tb_next:
            place = place.tb_next
        report["fault"] = f"{error!r:.150} in {place.tb_frame.f_code.co_filename}:{place.tb_lineno}"
        return "broken"
    if fault := next(faults_in(result), None) or next(faults_in_posterior(result), None):
        report["fault"] = fault
    return "answered"


def _work(seeds, progress, lanes):
    room = psutil.Process().memory_info().vms + MEMORY_CAP
    resource.setrlimit(resource.RLIMIT_AS, (room, room))
    for seed in seeds:
        progress.value = seed
        name, body = extreme_request(seed)
        report, began = {"seed": seed, "operation": name}, time.process_time()
        signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
        report["outcome"] = attempt(name, body, report, lanes)
        os.write(1, dumps(report | {"seconds": time.process_time() - began}) + b"\n")


def reports(first, last, *lanes):
    command = [sys.executable, "-m", __spec__.name, str(first), str(last), *lanes]
    ran = subprocess.run(
        command, cwd=ROOT, env=os.environ | {"OMP_NUM_THREADS": "1"}, stdout=subprocess.PIPE, check=True
    )
    return [orjson.loads(line) for line in ran.stdout.splitlines()]


def main(first, last, lanes):
    assert warm_up()
    fork = multiprocessing.get_context("fork")
    progress = fork.Value("q", first, lock=False)
    while first < last:
        child = fork.Process(target=_work, args=(range(first, last), progress, lanes))
        child.start()
        child.join()
        if child.exitcode:
            fault = "hung" if child.exitcode == -signal.SIGPROF else f"ended with status {child.exitcode}"
            os.write(1, dumps({"seed": progress.value, "outcome": "broken", "fault": fault, "seconds": 0}) + b"\n")
        first = progress.value + 1


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:] or ["live"])
