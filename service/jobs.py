"""A route for each operation, and one to poll their jobs."""

import hashlib
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import orjson
from cachetools import TTLCache
from flask import Response, request
from flask_smorest import Blueprint
from werkzeug.exceptions import NotFound

from service import openapi
from service.bodies import PUBLIC_BYTES, REQUEST_BYTES, json_bytes, json_response, parse_json, parsing
from service.caller import CACHED, current_caller
from service.problems import problem_response
from service.waiting import USUAL_WAIT, WaitingRoom, come_back
from workers import batches
from workers.intake import Intake
from workers.operations import OPERATIONS, Operation
from workers.records import JobState, Outcome
from workers.settings import MEGABYTE
from workers.stores.interface import GRACE_SECONDS, Store, Unavailable


class RecentAnswers:
    """Answers by the very bytes that asked for them, so that a repeat is neither parsed nor looked up in the store."""

    def __init__(self, seconds: float) -> None:
        self._answers: TTLCache[Hashable, bytes] = TTLCache(16 * MEGABYTE, seconds, getsizeof=len)
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> bytes | None:
        with self._lock:
            return self._answers.get(key)

    def put(self, key: Hashable, answer: bytes) -> None:
        if len(answer) <= MEGABYTE:
            with self._lock:
                self._answers[key] = answer


def job_routes(intake: Intake, room: WaitingRoom) -> Blueprint:
    routes = Blueprint("jobs", __name__, url_prefix="/v1", description="One question at a time")
    recent = RecentAnswers(min(GRACE_SECONDS, intake.settings.result_seconds))

    def submit(operation: Operation) -> Response:
        caller = current_caller()
        text = json_bytes(PUBLIC_BYTES if caller.live_only else REQUEST_BYTES)
        spelling = (caller.name, operation.name, hashlib.sha256(text).digest())
        if answer := recent.get(spelling):
            request.environ[CACHED] = True
            return Response(answer, content_type="application/json")
        with parsing(len(text)):
            body = operation.expanded(parse_json(text), partial(_finished_lines, intake.store, caller.name))
            job_id, report = intake.submit(operation, operation.check(body), caller)
            del body
        cached = request.environ[CACHED] = isinstance(report, Outcome)
        if not cached:
            # The job has been accepted, so if the store fails now, the caller should still learn where to look.
            with room.seat(USUAL_WAIT) as seconds, suppress(Unavailable):
                report = intake.wait_for_job(caller.name, job_id, seconds) or report
        if not isinstance(report, Outcome):
            return json_response(_envelope(job_id, report, cached), 202, come_back(_url(job_id)))
        if report.status != 200:
            return problem_response(report)
        if operation.repeatable:
            recent.put(spelling, orjson.dumps(_envelope(job_id, report, cached=True)))
        return json_response(_envelope(job_id, report, cached))

    def view_of(operation: Operation) -> Callable[[], Response]:
        return lambda: submit(operation)

    for operation in OPERATIONS.values():
        view = routes.doc(**openapi.operation(operation))(view_of(operation))
        routes.add_url_rule(f"/{operation.name}", operation.name, view, methods=["POST"])

    @routes.route("/jobs/<job_id>")
    @routes.doc(**openapi.job())
    def job(job_id: str) -> Response:
        with room.seat(0) as seconds:
            report = intake.wait_for_job(current_caller().name, job_id, seconds)
        if report is None:
            raise NotFound("There is no such job. It may have expired: send the request again.")
        headers = {"Retry-After": "1"} if isinstance(report, str) else None
        return json_response(_envelope(job_id, report, cached=False), 200, headers)

    return routes


def _url(job_id: str) -> str:
    return f"{request.script_root}/v1/jobs/{job_id}"


def _envelope(job_id: str, report: JobState, cached: bool) -> dict[str, Any]:
    envelope: dict[str, Any] = {"id": job_id, "status": report, "cached": cached, "url": _url(job_id)}
    if isinstance(report, Outcome):
        envelope["status"], member = ("done", "result") if report.status == 200 else ("failed", "error")
        envelope[member] = orjson.Fragment(report.body)
    return envelope


def _finished_lines(store: Store, owner: str, batch_id: str) -> Iterator[dict[str, Any]] | None:
    batch = store.batch(owner, batch_id)
    return batches.lines(store, batch) if batch and batch.status == "done" else None
