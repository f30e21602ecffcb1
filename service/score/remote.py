"""Scoring on a server."""

import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import click
import orjson
import requests

from service.score.study import Output, Tables, failure, progress_bar, refusal, report_reading
from workers.operations import Operation

PATIENCE_SECONDS = 120
"""How long to keep polling a server that is down or busy. What it has accepted survives a restart."""


class Remote:
    def __init__(self, url: str, key: str | None) -> None:
        self._url = url.rstrip("/")
        self._session = requests.Session()
        if key:
            self._session.headers["Authorization"] = f"Bearer {key}"

    def answer(self, operation: Operation, body: Any) -> Any:
        job = self._ask("POST", f"/v1/{operation.name}", json=body).json()
        # The query tells this caller from others who sent the same request.
        path = f"/v1/jobs/{job['id']}?{urlsplit(job['url']).query}"
        try:
            while job["status"] in ("queued", "running"):
                job = self._poll(path)
        except KeyboardInterrupt:
            self._delete(path)
            raise
        if job["status"] != "done":
            raise refusal(job["error"])
        return job["result"]

    def dry_run(self, study: Tables | Any) -> Any:
        return self._send(study, params={"dry_run": "true"})

    def score(self, study: Tables | Any, output: Output) -> str | None:
        """Write the results, and return what to say if any item failed."""
        batch = self._send(study, headers={"Prefer": "respond-async"})
        report_reading(batch.get("reading"))
        path, total = f"/v1/batches/{batch['id']}", batch["progress"]["total"]
        try:
            with progress_bar(total) as bar:
                while batch["status"] in ("queued", "running"):
                    batch = self._poll(path)
                    bar.update(batch["progress"]["done"] + batch["progress"]["failed"] - bar.n)
        except KeyboardInterrupt:
            self._delete(path)
            raise
        if batch["status"] == "cancelled":
            raise click.ClickException("The batch was cancelled on the server.")
        results = self._ask("GET", f"{path}/results", params={"format": output.format, "by": output.by}, stream=True)
        try:
            output.write(results.iter_content(2**16))
        except (requests.RequestException, click.ClickException) as error:
            raise click.ClickException(f"{error}\nThe results are still at {results.url}") from None
        complaint = failure(batch["progress"]["failed"], total, lambda: self._first_line(path)["error"])
        self._delete(path)  # They would count against the key's storage for a week.
        return complaint

    def _first_line(self, path: str) -> Any:
        with self._ask("GET", f"{path}/results", stream=True) as results:
            return orjson.loads(next(results.iter_lines()))

    def _send(self, study: Tables | Any, **options: Any) -> Any:
        if not isinstance(study, Tables):
            return self._ask("POST", "/v1/batches", json=study, **options).json()
        events, timelines = study.files()
        files = [("events", file) for file in events] + ([("timelines", timelines)] if timelines else [])
        fields = {"request": orjson.dumps(study.request), "table": orjson.dumps(study.table)}
        return self._ask("POST", "/v1/batches", data=fields, files=files, **options).json()

    def _poll(self, path: str) -> Any:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            next_poll = time.monotonic() + 1
            try:
                state = self._ask("GET", path, headers={"Prefer": "wait=1"}).json()
                if state["status"] not in ("queued", "running"):
                    return state
            except _Passing:
                state = None
                if time.monotonic() > deadline:
                    raise
            time.sleep(max(0, next_poll - time.monotonic()))
            if state:
                return state

    def _delete(self, path: str) -> None:
        with suppress(click.ClickException):
            self._ask("DELETE", path)

    def _ask(self, method: str, path: str, **options: Any) -> requests.Response:
        try:
            response = self._session.request(method, self._url + path, timeout=(10, 300), **options)
        except requests.RequestException as error:
            raise _Passing(f"{self._url} cannot be reached: {error}") from None
        media_type = response.headers.get("Content-Type", "")
        if response.ok and "html" not in media_type:
            return response
        if media_type == "application/problem+json":
            message = refusal(response.json()).message
        else:
            message = f"{self._url} answered {response.status_code} {response.reason}, and not as causaltime would."
        raise (_Passing if response.status_code in (429, 502, 503, 504) else click.ClickException)(message)


class _Passing(click.ClickException):
    """A failure that may not last."""
