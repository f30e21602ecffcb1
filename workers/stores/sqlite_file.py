"""The embedded store's file: a connection for each thread, and transactions."""

import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from workers.settings import MEGABYTE, BadSetting, Settings
from workers.stores.interface import FORMAT, Full, Unavailable

SHRINK_PAGES = 2000
"""At a time, since nothing else can write meanwhile."""

RESERVE_BYTES = 16 * MEGABYTE
"""Even to delete, SQLite must write. So a file holds this much of the disk, to be given up if the disk fills."""

BUSY_SECONDS, SHORTEST_PAUSE = 4, 1e-4

_NO_WAITING = "PRAGMA busy_timeout = 0"
_ADDED_TO_JOBS = {"format": "INTEGER DEFAULT 1", "set_aside": "INTEGER DEFAULT 0", "progress": "REAL DEFAULT 0"}
"""Since version 0.1.0, whose jobs get these defaults."""


class SqliteFile:
    def __init__(self, settings: Settings) -> None:
        if sqlite3.sqlite_version_info < (3, 35):  # For RETURNING.
            raise BadSetting(
                f"This Python has SQLite {sqlite3.sqlite_version}, and running without Redis needs 3.35 or later. "
                "Use a Python with a newer one, such as conda's."
            )
        self.settings = settings
        self._path = settings.data_dir / f"store-{FORMAT}.sqlite3"
        self._reserve = settings.data_dir / "reserve"
        self._thread = threading.local()
        self._writing = threading.RLock()
        try:
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self._path.exists():
                with closing(sqlite3.connect(self._path)) as first:
                    first.execute("PRAGMA auto_vacuum = INCREMENTAL")  # Only an empty file can be given this.
            tables = Path(__file__).with_name("tables.sql").read_text("utf-8")
            self._connection.executescript(f"PRAGMA busy_timeout = {1000 * BUSY_SECONDS}; {tables} {_NO_WAITING}")
            for column in _ADDED_TO_JOBS.keys() - {row[1] for row in self._run("PRAGMA table_info(jobs)")}:
                self._run(f"ALTER TABLE jobs ADD COLUMN {column} {_ADDED_TO_JOBS[column]}")
        except (OSError, sqlite3.DatabaseError) as error:
            raise Unavailable(f"{settings.data_dir} cannot be used: {error}") from error

    @property
    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._thread, "connection"):
            connection = sqlite3.connect(self._path, timeout=BUSY_SECONDS, isolation_level=None)
            connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;"
                f"PRAGMA journal_size_limit = {16 * MEGABYTE}; PRAGMA cache_size = -512; PRAGMA secure_delete = FAST;"
                + _NO_WAITING
            )
            self._thread.connection = connection
        return self._thread.connection

    def _run(self, statement: str, *values: Any, **named: Any) -> list[Any]:
        """SQLite's own wait for a lock begins with sleeps as long as a whole live call, so this one is used instead."""
        waited = 0.0
        while True:
            try:
                return self._connection.execute(statement, named or values).fetchall()
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or waited > BUSY_SECONDS:
                    raise Unavailable(f"SQLite: {error}") from error
            time.sleep(pause := SHORTEST_PAUSE + waited / 10)
            waited += pause

    def _value(self, statement: str, *values: Any) -> Any:
        return next((row[0] for row in self._run(statement, *values)), None)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        # This process's threads queue here, so that only one at a time vies with other processes.
        if not self._writing.acquire(timeout=BUSY_SECONDS):
            raise Unavailable("SQLite: database is locked")
        try:
            self._run("BEGIN IMMEDIATE")
            try:
                yield
                self._run("COMMIT")
            finally:
                self._connection.rollback()
        finally:
            self._writing.release()

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self.settings.data_dir).free

    def check(self) -> None:
        if self._free_bytes() < MEGABYTE:
            raise Full("disk", own=False)
        with self._transaction():
            self._run("PRAGMA user_version = 0")  # The least that can be written.

    def _delete(self, change: Callable[[], None]) -> None:
        """Make a change that frees room, even if the disk is full."""
        # On a full disk the change may still fit within the log, but it would then give no room back.
        if self._free_bytes() >= MEGABYTE:
            with suppress(Unavailable), self._transaction():
                return change()
        with self._writing:
            # A checkpoint that runs out of room keeps what it took, and nothing could ever be deleted again.
            usual = self._value("PRAGMA wal_autocheckpoint")
            self._run("PRAGMA wal_autocheckpoint = 0")
            self._reserve.unlink(missing_ok=True)
            try:
                with self._transaction():
                    change()
                with suppress(Unavailable):
                    self._checkpoint_if_it_fits()
                    while self._value("PRAGMA freelist_count"):
                        self._shrink()
                        self._checkpoint_if_it_fits()
            finally:
                self._top_up_reserve()
                self._run(f"PRAGMA wal_autocheckpoint = {usual}")

    def _checkpoint_if_it_fits(self) -> None:
        growth = self._value("PRAGMA page_count") * self._value("PRAGMA page_size") - self._path.stat().st_size
        if growth <= self._free_bytes():
            with suppress(Unavailable):
                self._run("PRAGMA wal_checkpoint(TRUNCATE)")

    def _top_up_reserve(self) -> None:
        with self._writing, suppress(OSError), self._reserve.open("ab", buffering=0) as reserve:
            wanted = min(RESERVE_BYTES, shutil.disk_usage(self.settings.data_dir).total // 8)
            filling = os.urandom(2**16) * 4  # Some file systems would store zeros in no room at all.
            while reserve.tell() < wanted:
                reserve.write(filling)

    def _shrink(self) -> None:
        """Give the disk back some of the room that deleted rows took."""
        with self._transaction():
            # The pragma frees a page at each step, and not every Python takes it past the first.
            for _ in range(min(SHRINK_PAGES, self._value("PRAGMA freelist_count"))):
                self._run("PRAGMA incremental_vacuum(1)")
