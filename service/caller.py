"""Who is asking."""

from flask import request

from workers.records import Caller

KEY, REQUEST_ID, CACHED = "causaltime.key", "causaltime.request_id", "causaltime.cached"
"""Where a request's environ holds the key that the gate found, the id that it is logged under, and any cache hit."""


def current_caller() -> Caller:
    environ = request.environ
    if key := environ.get(KEY):
        return Caller(key.name, environ[REQUEST_ID], live_only=bool(key.origins))
    return Caller("anyone", environ[REQUEST_ID])
