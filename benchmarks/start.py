"""How soon the service is ready: with no kernels compiled, and then again."""

import os
import tempfile
import time
from unittest import mock

from tests.servers import Service


def main():
    with tempfile.TemporaryDirectory() as kernels, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=kernels):
        for name, target in (("first", 60), ("warm", 5)):
            began = time.perf_counter()
            with tempfile.TemporaryDirectory() as folder, Service(folder, "embedded"):
                print(f"/readyz after a {name} start: {time.perf_counter() - began:.1f} s (target {target})")
