"""How soon the service answers, and is ready: with no kernels compiled, and then again."""

import os
import tempfile
import time
from contextlib import ExitStack
from unittest import mock

from service.servers import EXAMPLE
from tests.servers import Service, eventually


def main():
    with tempfile.TemporaryDirectory() as kernels, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=kernels):
        for name, targets in (("first", (20, 60)), ("warm", (5, 5))):
            answered, ready = start_once()
            print(f"a {name} start: an answer after {answered:.1f} s, /readyz after {ready:.1f} s (targets {targets})")


def start_once():
    with ExitStack() as stack:
        service = stack.push(Service(stack.enter_context(tempfile.TemporaryDirectory())))
        began = time.perf_counter()
        service.start("web")
        eventually(lambda: service.post("/v1/posterior", EXAMPLE).status_code == 200, 600)
        answered = time.perf_counter() - began
        service.wait_until_ready()
        return answered, time.perf_counter() - began
