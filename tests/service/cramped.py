"""The faulty command line, on an imitation of a small disk, for machines that do not let a test mount a real one.

The disk holds the files of the data folder. While they fill it, SQLite can commit nothing, not even a deletion.
"""

import os
import shutil
import sqlite3
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from service import cli
from tests.service import faulty

DISK_BYTES = 40 * 2**20


def disk_usage(folder):
    used = 0
    for file in Path(folder).iterdir():
        with suppress(FileNotFoundError):
            used += file.stat().st_size
    return SimpleNamespace(total=DISK_BYTES, used=used, free=max(0, DISK_BYTES - used))


class Connection(sqlite3.Connection):
    def execute(self, statement, *values):
        if statement == "COMMIT" and not disk_usage(os.environ["CAUSALTIME_DATA_DIR"]).free:
            error = sqlite3.OperationalError("database or disk is full")
            error.sqlite_errorname = "SQLITE_FULL"
            raise error
        return super().execute(statement, *values)


if __name__ in ("__main__", "__mp_main__"):
    faulty.install()
    shutil.disk_usage = disk_usage
    sqlite3.connect = partial(sqlite3.connect, factory=Connection)
if __name__ == "__main__":
    cli.main()
