"""Who is asking."""

from flask import request

from workers.records import Caller

KEY, REQUEST_ID = "causaltime.key", "causaltime.request_id"
"""Where a request's environ holds the key that the gate found, and the id that it is logged under."""


def current_caller() -> Caller:
    environ = request.environ
    if key := environ.get(KEY):
        return Caller(key.name, environ[REQUEST_ID], live_only=bool(key.origins))
    return Caller("anyone", environ[REQUEST_ID])
