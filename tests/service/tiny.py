"""causaltime's command line, with an engine of one kernel, which compiles in a moment."""

import os
from functools import cache

from marshmallow import Schema, fields

from service import cli
from workers.operations import OPERATIONS, Operation

RequestSchema = ResultSchema = Schema.from_dict({"number": fields.Integer()})
resolved, cost = dict, len


def _double(number):
    return 2 * number


@cache
def _kernel():
    import numba

    return numba.njit(cache=True)(_double)


def compute(request, meter):
    return _kernel()(request["number"])


def result(request, answer):
    return {"number": answer}


def warm_up():
    if os.environ.get("CAUSALTIME_PRETEND_BROKEN"):
        raise RuntimeError
    compute({"number": 1}, None)


if __name__ in ("__main__", "__mp_main__"):
    OPERATIONS.clear()
    name = __spec__.name
    OPERATIONS["double"] = Operation("double", "", name, f"{name}:compute", f"{name}:cost", f"{name}:warm_up")
if __name__ == "__main__":
    cli.main()
