"""A client for causaltime, to copy into an experiment or an analysis. It needs only `requests`."""

import itertools
import json
import time
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import requests

POST_RETRIES = 10


class CausaltimeError(Exception):
    """The service's refusal. `problem["errors"]` points at the fields at fault."""

    def __init__(self, problem: dict[str, Any]) -> None:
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

    def ask(self, operation: str, request: dict[str, Any]) -> dict[str, Any]:
        """The result of posterior, simulate, interventions or fits. NumPy arrays may stand for lists."""
        body = json.dumps(request, default=lambda array: array.tolist(), allow_nan=False)
        return self._finish(operation, data=body, headers={"Content-Type": "application/json"})["result"]

    def upload(self, request: dict[str, Any], table: dict[str, Any], *paths: str) -> dict[str, Any]:
        """Score tables of events, and give the finished batch, with its `id` and `progress`."""
        files = [("events", (Path(path).name, Path(path).read_bytes())) for path in paths]
        return self._finish("batches", data={"request": json.dumps(request), "table": json.dumps(table)}, files=files)

    def _finish(self, path: str, headers: dict[str, str] | None = None, **body: Any) -> dict[str, Any]:
        method, url, deadline = "POST", f"{self.url}/v1/{path}", time.monotonic() + self.timeout
        failed_posts = itertools.count(1)
        while (left := deadline - time.monotonic()) > 0:
            prefer = {"Prefer": f"wait={min(self.wait, left):.1f}", **(headers or {})}
            try:
                response = self.session.request(method, url, headers=prefer, timeout=left + 5, **body)
            except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
                # A wrong address should soon show, but accepted work outlasts a restart of the service.
                if (method == "POST" and next(failed_posts) > POST_RETRIES) or deadline - time.monotonic() < 1:
                    raise
                time.sleep(1)
                continue
            from_service = "json" in response.headers.get("Content-Type", "")  # And not from a proxy.
            passing = response.status_code in ((429, 503) if from_service else (429, 502, 503, 504))
            if passing and (pause := float(response.headers.get("Retry-After", 1))) < deadline - time.monotonic():
                time.sleep(pause)
                continue
            if not from_service:
                raise CausaltimeError({"status": response.status_code, "detail": response.text[:200]})
            answer = response.json()
            if not response.ok or "error" in answer:
                raise CausaltimeError(answer.get("error", answer))
            if answer["status"] not in ("queued", "running"):
                return answer
            method, url, body = "GET", urljoin(url, answer["url"]), {}
            time.sleep(0.1)
        raise TimeoutError(f"causaltime gave no answer within {self.timeout} s.")
