"""causaltime's command line, with an engine of two kernels, which compile in a moment."""

import os
import time
from functools import cache
from pathlib import Path

from marshmallow import Schema, fields

from service import cli
from workers.operations import OPERATIONS, Operation

RequestSchema = ResultSchema = Schema.from_dict({"number": fields.Integer()})
resolved, cost = dict, len


def _double(number):
    return 2 * number


def _negate(number):
    return -number


@cache
def _kernel(function):
    """Compiling it is noted in the folder $NOTES, and for negation lasts while that has a file named `hold`."""
    from causaltime.kernels.compiling import kernel

    def noted(*arguments):
        with (notes / "compiled").open("a") as file:
            print(function.__name__, file=file)
        while function is _negate and (notes / "hold").exists():
            time.sleep(0.01)
        return usual(*arguments)

    made, notes = kernel(function), Path(os.environ["NOTES"])
    usual, made._compiler.compile = made._compiler.compile, noted
    return made


def compute(request, meter):
    return _kernel(_double if request["number"] > 0 else _negate)(request["number"])


def result(request, answer):
    return {"number": answer}


def _first():
    if os.environ.get("CAUSALTIME_PRETEND_BROKEN"):
        raise RuntimeError
    compute({"number": 1}, None)


STEPS = (_first, lambda: compute({"number": -1}, None), lambda: compute({"number": -2}, None))

if __name__ in ("__main__", "__mp_main__"):
    OPERATIONS.clear()
    name = __spec__.name
    OPERATIONS["double"] = Operation("double", "", name, f"{name}:compute", f"{name}:cost", f"{name}:STEPS")
if __name__ == "__main__":
    cli.main()
