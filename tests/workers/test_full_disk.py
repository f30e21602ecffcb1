"""SQLite on a full disk, with more in its log than the reserve has room for."""

import os
from types import SimpleNamespace

from workers.problems import CANCELLED
from workers.records import Caller, Job, Queue
from workers.settings import MEGABYTE, Settings
from workers.stores.interface import Unavailable
from workers.stores.sqlite import SqliteStore


def test_deleting_does_not_spend_the_reserve_on_a_checkpoint_that_cannot_finish(tmp_path, monkeypatch):
    store = SqliteStore(Settings(data_dir=tmp_path))
    [file] = tmp_path.glob("*.sqlite3")
    store._run("PRAGMA wal_autocheckpoint = 0")
    for job_id, size in (("kept", 8 * MEGABYTE), ("cancelled", MEGABYTE // 4)):
        store.accept(Job(job_id, Caller("lab", "", False), Queue("any", "bulk"), "posterior", os.urandom(size)), "")
    store._run("PRAGMA wal_autocheckpoint = 1000")
    (reserve := tmp_path / "reserve").touch()
    before = file.stat().st_size

    def run(statement, *values, usual=store._run, **named):
        if statement == "COMMIT" and reserve.exists():
            raise Unavailable("SQLite: database or disk is full")
        return usual(statement, *values, **named)

    monkeypatch.setattr(store, "_run", run)
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(total=16 * MEGABYTE, free=2 * MEGABYTE))
    store.withdraw("lab", "cancelled", None, CANCELLED)
    assert store.report("lab", "cancelled").cancelled
    assert (file.stat().st_size, reserve.stat().st_size) == (before, 2 * MEGABYTE)
    assert store._value("PRAGMA wal_autocheckpoint") == 1000
