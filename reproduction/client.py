"""The service, as any client meets it."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import requests

Json = dict[str, Any]
_FOREIGN_SETTING = re.compile(r"CAUSALTIME_(?!\w+_PROCESSES$)")


class Failure(Exception):
    """The service refused a request, or could not answer it."""


class Batch(NamedTuple):
    id: str
    lines: list[Json]

    @property
    def results(self) -> dict[str, Json]:
        """By item. A figure from part of a study would pass for the whole, so any failed item stops the run."""
        if failed := [line for line in self.lines if "error" in line]:
            raise Failure(f"{len(failed)} items failed. The first is {failed[0]['id']}: {failed[0]['error']['detail']}")
        return {line["id"]: line["result"] for line in self.lines}


class Client:
    """Erases its batches from the service when it is closed."""

    def __init__(self, url: str, key: str | None = None) -> None:
        self._url, self._http = url.rstrip("/"), requests.Session()
        self._http.headers.update({"Prefer": "wait=30"} | ({"Authorization": f"Bearer {key}"} if key else {}))
        self._http.trust_env = urlsplit(url).hostname != "127.0.0.1"  # A proxy could not reach it.
        self._batches: list[str] = []

    def ask(self, operation: str, body: Json) -> Json:
        job = self._finished(self._send("POST", f"/v1/{operation}", json=body).json())
        if job["status"] == "failed":
            raise Failure(job["error"]["detail"])
        return job["result"]

    def score(self, defaults: Json, items: list[Json], operation: str = "posterior") -> Batch:
        return self._batch(json={"operation": operation, "defaults": defaults, "items": items})

    def upload(self, folder: Path, request: Json, **table: Any) -> Batch:
        """Score a study's events.csv and timelines.csv, just as they are."""
        files = {name: (f"{name}.csv", (folder / f"{name}.csv").read_bytes()) for name in ("events", "timelines")}
        return self._batch(files=files, data={"request": json.dumps(request), "table": json.dumps(table)})

    def close(self) -> None:
        while self._batches:
            self._send("DELETE", self._batches.pop())
        self._http.close()

    def _batch(self, **body: Any) -> Batch:
        batch = self._send("POST", "/v1/batches", **body).json()
        self._batches.append(batch["url"])
        lines = self._send("GET", self._finished(batch)["results_url"]).content.splitlines()
        return Batch(batch["id"], [json.loads(line) for line in lines])

    def _finished(self, job: Json) -> Json:
        while job["status"] in ("queued", "running"):
            time.sleep(0.1)  # A busy service answers a poll without waiting.
            job = self._send("GET", job["url"]).json()
        return job

    def _send(self, method: str, path: str, **body: Any) -> requests.Response:
        response = self._http.request(method, self._url + path, timeout=120, **body)
        if response.headers.get("Content-Type", "").startswith("application/problem+json"):
            raise Failure(f"{method} {path} answered {response.status_code}: {response.json()['detail']}")
        response.raise_for_status()
        return response


@contextmanager
def embedded_service() -> Iterator[str]:
    """The URL of a new service on loopback, which takes no settings from outside but its numbers of processes."""
    with tempfile.TemporaryDirectory() as data:
        environment = {name: value for name, value in os.environ.items() if not _FOREIGN_SETTING.match(name)}
        environment |= {"CAUSALTIME_DATA_DIR": data, "CAUSALTIME_LOG_LEVEL": "error"}
        command = [sys.executable, "-m", "service", "serve", "--host", "127.0.0.1", "--port", "0"]
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
            try:
                greetings = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in process.stdout or ())
                if not (url := next(filter(None, greetings), None)):
                    raise Failure("The service did not start.")
                yield url[0]
            finally:
                process.terminate()
