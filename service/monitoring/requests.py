"""Each request gets an id, a line in the log and a place in the metrics."""

import logging
import os
import re
import time

from flask import Flask, Response, request

from service.caller import CACHED, KEY, REQUEST_ID
from workers.monitoring import metrics
from workers.monitoring.context import LOG_CONTEXT

_BEGAN = "causaltime.began"
_GIVEN_ID = re.compile(r"[\w.=-]{1,128}", re.ASCII)
_WORK_ID = re.compile(r"[0-9a-f]{32}")
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
_ROUTINE = frozenset({"/healthz", "/readyz", "/metrics"})

log = logging.getLogger(__name__)


def watch_requests(app: Flask) -> None:
    app.before_request(_begin)
    app.after_request(_end)


def _begin() -> None:
    environ = request.environ
    environ[_BEGAN] = time.perf_counter()
    given = environ.get("HTTP_X_REQUEST_ID", "")
    environ[REQUEST_ID] = request_id = given if _GIVEN_ID.fullmatch(given) else os.urandom(8).hex()
    LOG_CONTEXT.set({"request_id": request_id})


def _end(response: Response) -> Response:
    environ, rule, status = request.environ, request.url_rule, response.status_code
    seconds = time.perf_counter() - environ[_BEGAN]
    # The route's pattern stands for the path, in which a caller may have put anything.
    route = rule.rule if rule else "other"
    method = method if (method := environ["REQUEST_METHOD"]) in _METHODS else "other"
    metrics.REQUESTS.add(route, method, status)
    metrics.REQUEST_SECONDS.observe(seconds, route)
    line = {"method": method, "route": route, "status": status, "seconds": round(seconds, 6)}
    if key := environ.get(KEY):
        line["key"] = key.name
    if (cached := environ.get(CACHED)) is not None:
        line["cached"] = cached
        metrics.CACHE_LOOKUPS.add("request", "hit" if cached else "miss")
    if request.view_args:
        line |= {name.removesuffix("_id"): id_ for name, id_ in request.view_args.items() if _WORK_ID.fullmatch(id_)}
    routine = route in _ROUTINE and status == 200
    log.log(logging.DEBUG if routine else logging.WARNING if status >= 500 else logging.INFO, "request", extra=line)
    response.headers.add("X-Request-ID", environ[REQUEST_ID])
    response.headers.setdefault("X-Content-Type-Options", "nosniff")
    return response
