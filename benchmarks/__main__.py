"""Run every benchmark, or those named: python -m benchmarks [topic ...]"""

import importlib
import pkgutil
import sys

import benchmarks

for topic in sys.argv[1:] or [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]:
    if topic != "__main__" and (run := getattr(importlib.import_module(f"benchmarks.{topic}"), "main", None)):
        print(f"\n{topic}", flush=True)
        run()
