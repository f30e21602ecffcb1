"""Every error leaves as application/problem+json."""

import logging
from typing import Any

from flask import Flask, Response, request
from marshmallow import ValidationError
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound

from causaltime.model.errors import Refusal
from workers.batches import Erased
from workers.problems import invalid, problem
from workers.records import Outcome
from workers.stores.interface import Full, Unavailable

PROBLEM_JSON = "application/problem+json"

log = logging.getLogger(__name__)


def problem_response(outcome: Outcome, headers: Any = None) -> Response:
    response = Response(outcome.body, outcome.status, headers, content_type=PROBLEM_JSON)
    if outcome.status in (409, 429, 503):
        response.headers.setdefault("Retry-After", "5")
    return response


def handle_errors(app: Flask) -> None:
    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> Response:
        detail = error.description or ""
        if error is request.routing_exception and isinstance(error, NotFound):
            detail = "There is no such route. They are listed at /docs."
        elif isinstance(error, MethodNotAllowed):
            detail = f"This route takes only {', '.join(sorted(error.valid_methods or ()))}."
        headers = [header for header in error.get_headers() if header[0] != "Content-Type"]
        return problem_response(problem(error.code or 500, detail), headers)

    @app.errorhandler(ValidationError)
    @app.errorhandler(Refusal)
    def bad_input(error: ValidationError | Refusal) -> Response:
        return problem_response(invalid(error))

    @app.errorhandler(Erased)
    def erased(_: Erased) -> Response:
        return problem_response(problem(404, "The batch expired or was deleted while its results were being read."))

    @app.errorhandler(Unavailable)
    def unavailable(error: Unavailable) -> Response:
        log.warning("the store is unavailable: %s", error)
        return problem_response(problem(503, f"The store of jobs is unavailable ({error}). Try again shortly."))

    @app.errorhandler(Full)
    def full(error: Full) -> Response:
        if not error.own:
            return problem_response(problem(503, f"The service's {error.what} is full. Try again later."))
        advice = {
            "queue": "You have as much work queued as your quota allows. Wait for some to finish, or send a batch.",
            "storage": "This batch does not fit in your storage quota. Delete finished batches, or send fewer items.",
            "cache": "Your last minute's results fill the cache. Wait a minute, or ask for smaller results.",
        }
        return problem_response(problem(429, advice[error.what]))

    @app.errorhandler(MemoryError)
    def out_of_memory(_: MemoryError) -> Response:
        return problem_response(problem(503, "The service lacks the memory to read this request. Send it in parts."))

    @app.errorhandler(Exception)
    def broken(_: Exception) -> Response:
        log.exception("the request failed")
        return problem_response(problem(500, "The request failed through a fault in the service."))
