"""The embedded store's file: a connection for each thread, and transactions."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from workers.settings import MEGABYTE, BadSetting, Settings
from workers.stores.interface import FORMAT, Unavailable

SHRINK_PAGES = 4000
"""At a time, since nothing else can write meanwhile."""


class SqliteFile:
    def __init__(self, settings: Settings) -> None:
        if sqlite3.sqlite_version_info < (3, 35):  # For RETURNING.
            raise BadSetting(
                f"This Python has SQLite {sqlite3.sqlite_version}, and running without Redis needs 3.35 or later. "
                "Use a Python with a newer one, such as conda's."
            )
        self.settings = settings
        self._path = settings.data_dir / f"store-{FORMAT}.sqlite3"
        self._thread = threading.local()
        try:
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self._path.exists():
                with closing(sqlite3.connect(self._path)) as first:
                    first.execute("PRAGMA auto_vacuum = INCREMENTAL")  # Only an empty file can be given this.
            self._connection.executescript(Path(__file__).with_name("tables.sql").read_text("utf-8"))
        except (OSError, sqlite3.DatabaseError) as error:
            raise Unavailable(f"{settings.data_dir} cannot be used: {error}") from error

    @property
    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._thread, "connection"):
            connection = sqlite3.connect(self._path, timeout=4, isolation_level=None)
            connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;"
                f"PRAGMA journal_size_limit = {16 * MEGABYTE}; PRAGMA cache_size = -512"
            )
            self._thread.connection = connection
        return self._thread.connection

    def _run(self, statement: str, *values: Any, **named: Any) -> list[Any]:
        try:
            return self._connection.execute(statement, named or values).fetchall()
        except sqlite3.OperationalError as error:
            raise Unavailable(f"SQLite: {error}") from error

    def _value(self, statement: str, *values: Any) -> Any:
        return next((row[0] for row in self._run(statement, *values)), None)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._run("BEGIN IMMEDIATE")
        try:
            yield
            self._run("COMMIT")
        finally:
            self._connection.rollback()

    def _shrink(self) -> None:
        """Give the disk back some of the room that deleted rows took."""
        with self._transaction():
            # The pragma frees a page at each step, and not every Python takes it past the first.
            for _ in range(min(SHRINK_PAGES, self._value("PRAGMA freelist_count"))):
                self._run("PRAGMA incremental_vacuum(1)")
