"""Scoring with no server. A batch takes the embedded service's path, through a store that is thrown away after."""

import gc
import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import orjson
from marshmallow import ValidationError

from causaltime.kernels.work import Meter
from schemas.batch import Batch, load_batch
from service.score.study import Output, Tables, failure, parse_json, progress_bar, refusal, report_reading
from workers import problems
from workers.operations import Operation, batching_of
from workers.records import Caller
from workers.settings import Settings
from workers.version import engine_version

_OBJECTS_OF_IMPORTS = 200_000
"""About as many as loading Numba makes. Seeking garbage among them would slow a small question by a sixth."""


class Offline:
    def __init__(self, processes: int) -> None:
        self._processes = processes

    def answer(self, operation: Operation, body: Any) -> Any:
        gc.set_threshold(_OBJECTS_OF_IMPORTS)
        try:
            request = operation.load(operation.expanded(body, _saved_lines))
            outcome = operation.answer(request, Meter(), engine_version())
        except ValidationError as error:
            outcome = problems.invalid(error)
        if outcome.status != 200:
            raise refusal(orjson.loads(outcome.body))
        return orjson.loads(outcome.body)

    def dry_run(self, study: Tables | Any) -> Any:
        from workers.dry_run import dry_run

        return dry_run(_read(study))

    def score(self, study: Tables | Any, output: Output) -> str | None:
        """Write the results, and return what to say if any item failed."""
        from service.logs import configure_logging
        from workers import batches
        from workers.runners.local import LocalRunner

        given, caller = _read(study), Caller("offline")
        report_reading(given.reading)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with tempfile.TemporaryDirectory(prefix="causaltime-", ignore_cleanup_errors=True) as folder:
            unlimited: dict[str, Any] = {"storage_mb": sys.maxsize, "key_storage_mb": sys.maxsize}
            settings = replace(Settings.from_environment(), redis_url="", data_dir=Path(folder), **unlimited)
            processes = min(self._processes, len(given.items))
            runner = LocalRunner(settings, engine_version(), {"bulk": processes}, partial(configure_logging, "warning"))
            with runner, progress_bar(len(given.items)) as bar:
                batch = batches.submit(runner.intake, given, caller)
                while not batch.ended:
                    batch = batches.wait(runner.intake, caller.name, batch.id, 0.2) or batch
                    bar.update(batch.done + batch.failed - bar.n)
            as_csv = output.format == "csv"
            store = runner.store
            output.write(batches.csv_table(store, batch, output.by) if as_csv else batches.json_lines(store, batch))
            return failure(batch.failed, batch.total, lambda: next(batches.lines(store, batch))["error"])


def _saved_lines(name: str) -> Iterator[Any] | None:
    """With no server, a batch is named by the file that holds its results as JSON Lines."""
    if not os.path.isfile(name):
        return None
    lines = [parse_json(line, f"A line of {name}") for line in Path(name).read_bytes().splitlines() if line.strip()]
    if not all(isinstance(line, dict) and "id" in line and line.keys() & {"result", "error"} for line in lines):
        raise click.ClickException(f"{name} does not hold a batch's results as JSON Lines.")
    return iter(lines)


def _read(study: Tables | Any) -> Batch:
    try:
        if not isinstance(study, Tables):
            return load_batch(study, batching_of)
        from schemas.tables import Upload
        from workers.batches import read_tables

        events, timelines = study.files()
        logs = [Upload(*file) for file in events]
        return read_tables(None, study.request, study.table, logs, Upload(*timelines) if timelines else None)
    except ValidationError as error:
        raise refusal(orjson.loads(problems.invalid(error).body)) from None
    except MemoryError:
        raise click.ClickException("There is not the memory to read these files. Score them in parts.") from None
