"""A client for causaltime, to copy into an experiment or an analysis. It needs `requests`, and `table` needs pandas."""

import io
import itertools
import json
import math
import time
import warnings
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import requests

Json = dict[str, Any]

POST_RETRIES = 10
NAMES = ("id", "timeline", "node", "cause", "effect", "cause_node", "first", "second", "name")
"""Columns that stay text, even if they look like numbers."""


class CausaltimeError(Exception):
    """The service's refusal. `problem["errors"]` points at the fields at fault."""

    def __init__(self, problem: Json) -> None:
        faults = [f"{fault['pointer']}: {fault['detail']}" for fault in problem.get("errors", [])]
        super().__init__(f"{problem['status']} " + ("; ".join(faults) or problem["detail"]))
        self.problem = problem


class Causaltime:
    def __init__(self, url: str = "http://127.0.0.1:8000", key: str = "", timeout: float = 600, wait: int = 20) -> None:
        """A call gives up after `timeout` seconds. The server holds each reply for up to `wait`."""
        self.url, self.timeout, self.wait = url.rstrip("/"), timeout, wait
        self.session = requests.Session()
        if key:
            self.session.headers["Authorization"] = f"Bearer {key}"

    def ask(self, operation: str, request: Json) -> Json:
        """The result of an operation, such as posterior. Arrays and data frames may stand for lists."""
        deadline = time.monotonic() + self.timeout
        # The first wait is short, since until it ends there is no address at which to cancel.
        return self._follow(self._post(operation, request, min(self.wait, 1)), deadline)["result"]

    def start(self, operation: str, request: Json) -> Json:
        """A job under way, to `finish` or `cancel`."""
        return self._post(operation, request)

    def batch(
        self, items: Any, defaults: Json | None = None, operation: str = "posterior", finish: bool = True
    ) -> Json:
        """Run a request for each item: an `id`, and the fields that differ from `defaults`. Gives the batch."""
        batch = self._post("batches", {"operation": operation, "defaults": defaults or {}, "items": items})
        return self.finish(batch) if finish else batch

    def upload(
        self, request: Json, table: Json, *paths: Any, timelines: Any = None, operation: str = "", finish: bool = True
    ) -> Json:
        """Run the request on each timeline in these files of events. Gives the batch."""
        parts = [("events", path) for path in paths] + ([("timelines", timelines)] if timelines else [])
        apart = len({Path(path).name for path in paths}) == len(paths)  # Namesakes go by their paths.
        files = [(part, (Path(at).name if apart else Path(at).as_posix(), Path(at).read_bytes())) for part, at in parts]
        fields = {"request": _json(request), "table": _json(table)} | ({"operation": operation} if operation else {})
        batch = self._send("POST", f"{self.url}/v1/batches", data=fields, files=files).json()
        return self.finish(batch) if finish else batch

    def finish(self, work: Json) -> Json:
        """Wait for a job's result, or for a batch to end, however long it takes. Ctrl-C cancels it."""
        done = self._follow(work, math.inf)
        if "results_url" not in done:
            return done["result"]
        if failed := done["progress"]["failed"]:
            warnings.warn(f"{failed} of {done['progress']['total']} items failed. See their `error`.", stacklevel=2)
        return work | done

    def cancel(self, work: Json) -> None:
        """Stop a job or a batch. A batch that has ended is erased."""
        self._send("DELETE", urljoin(self.url, work["url"]))

    def results(self, batch: Json) -> list[Json]:
        """For each item in order: its `id`, and its `result` or `error`."""
        return [json.loads(line) for line in self._download(batch).splitlines()]

    def save(self, batch: Json, path: Any, by: str | None = None) -> None:
        """Write the results as CSV. `by` says what a row stands for."""
        Path(path).write_bytes(self._download(batch, format="csv", by=by))

    def table(self, batch: Json, by: str | None = None) -> Any:
        """The same, as a data frame."""
        import pandas as pd

        text, names = io.BytesIO(self._download(batch, format="csv", by=by)), dict.fromkeys(NAMES, str)
        return pd.read_csv(text, dtype=names, keep_default_na=False, na_values=[""])

    def fit(self, models: dict[str, Json], judgments: Iterable[Json], over: str | None = None, **more: Any) -> Json:
        """Fit batches of posteriors, by the names of their models, to people's choices or ratings."""
        predictions = [{"model": name, "batch": batch["id"], "over": over} for name, batch in models.items()]
        return self.ask("fits", {"predictions": predictions, "judgments": judgments, **more})

    def _post(self, path: str, body: Json, wait: float = 0) -> Json:
        options = {"data": _json(body), "headers": {"Content-Type": "application/json"}}
        return self._send("POST", f"{self.url}/v1/{path}", wait, **options).json()

    def _download(self, batch: Json, **query: str | None) -> bytes:
        return self._send("GET", urljoin(self.url, batch["results_url"]), params=query).content

    def _follow(self, work: Json, deadline: float) -> Json:
        url = urljoin(self.url, work.get("url"))
        try:
            while work["status"] in ("queued", "running"):
                time.sleep(0.1)
                work = self._send("GET", url, self.wait, min(self.timeout, deadline - time.monotonic())).json()
        except KeyboardInterrupt:
            with suppress(OSError, CausaltimeError):
                self._send("DELETE", url, patience=2)
            raise
        if work["status"] != "done":
            raise CausaltimeError(work.get("error", {"status": 409, "detail": "The batch was cancelled."}))
        return work

    def _send(self, method: str, url: str, wait: float = 0, patience: float | None = None, **body: Any) -> Any:
        """One exchange, tried again for as long as the trouble may pass."""
        deadline = time.monotonic() + (self.timeout if patience is None else patience)
        headers, failures = body.pop("headers", {}), itertools.count(1)
        while (left := deadline - time.monotonic()) > 0:
            headers["Prefer"] = f"wait={min(wait, left):.1f}"
            try:
                response = self.session.request(method, url, headers=headers, timeout=left + 5, **body)
            except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
                # A wrong address should soon show, but accepted work outlasts a restart of the service.
                if (method == "POST" and next(failures) > POST_RETRIES) or deadline - time.monotonic() < 1:
                    raise
                time.sleep(1)
                continue
            media_type = response.headers.get("Content-Type", "")
            from_service = "json" in media_type or "csv" in media_type or response.status_code == 204  # Not a proxy.
            passing = response.status_code in ((429, 503) if from_service else (429, 502, 503, 504))
            if passing and (pause := float(response.headers.get("Retry-After", 1))) < deadline - time.monotonic():
                time.sleep(pause)
                continue
            if not from_service:
                raise CausaltimeError({"status": response.status_code, "detail": response.text[:200]})
            if not response.ok:
                raise CausaltimeError(response.json())
            return response
        raise TimeoutError(f"causaltime gave no answer within {self.timeout} s.")


def _json(document: Any) -> str:
    def plain(value: Any) -> Any:
        if hasattr(value, "columns"):
            return value.astype(object).where(value.notna(), None).to_dict("records")
        return value.tolist() if hasattr(value, "tolist") else list(value)

    return json.dumps(document, default=plain, allow_nan=False)
