"""Stores saved as text, and put back as if their service had stopped an hour ago."""

import base64
import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

FIXTURES = Path(__file__).parent / "release-0.1.0"
SECRET = "the-secret-of-the-upgraded-lab"
FILE = "store-1.sqlite3"

_SQLITE_TIMES = {"jobs": "lease_end", "outcomes": "made", "batches": "expires_at", "heartbeats": "seen"}


def save(service):
    """Returns when it was saved."""
    if service.redis:
        client = service.redis.client
        rows = [json.dumps([key.decode(), *_read(client, key)]) for key in sorted(client.scan_iter())]
        (FIXTURES / "redis.jsonl").write_text("\n".join(rows) + "\n")
    else:
        with closing(sqlite3.connect(service.settings["data_dir"] / FILE)) as store:
            (FIXTURES / "sqlite.sql").write_text("\n".join(store.iterdump()) + "\n")
    return time.time()


def restore(service, saved_at):
    shift = time.time() - 3600 - saved_at
    if service.redis:
        for row in (FIXTURES / "redis.jsonl").read_text().splitlines():
            _write(service.redis.client, shift, *json.loads(row))
        return
    service.settings["data_dir"].mkdir()
    with closing(sqlite3.connect(service.settings["data_dir"] / FILE, isolation_level=None)) as store:
        store.executescript("PRAGMA auto_vacuum = INCREMENTAL;" + (FIXTURES / "sqlite.sql").read_text())
        for table, column in _SQLITE_TIMES.items():
            store.execute(f"UPDATE {table} SET {column} = {column} + ?", (shift,))


def _read(client, key):
    """Sorted sets are written out, since their scores are times. The rest is in Redis's own form."""
    if client.type(key) == b"zset":
        return "times", {member.decode(): score for member, score in client.zrange(key, 0, -1, withscores=True)}
    return "dump", base64.b64encode(client.dump(key)).decode()


def _write(client, shift, key, kind, content):
    if kind == "times":
        client.zadd(key, {member: score + shift for member, score in content.items()})
    else:
        client.restore(key, 0, base64.b64decode(content))
        if key.startswith("causaltime:1:batch:"):
            client.hincrbyfloat(key, "expires_at", shift)
