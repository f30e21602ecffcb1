"""Probes, and what the service says of itself."""

import asyncio

from flask import Response
from flask_smorest import Blueprint

from causaltime.kernels.work import MOST_WORK
from causaltime.schemes.table import SCHEMES
from schemas import limits, table_limits
from service import bodies, openapi
from service.bodies import json_response
from service.envelopes import InfoSchema, LaneSchema, ReadinessSchema
from service.problems import problem_response
from service.uploads import MOST_PARTS
from service.waiting import LONGEST_WAIT
from workers.intake import Intake
from workers.operations import OPERATIONS
from workers.problems import problem
from workers.records import LANES, Queue, QueueState
from workers.settings import MEGABYTE


def health_routes(intake: Intake) -> Blueprint:
    routes = Blueprint("service", __name__, description="The state of the service")
    settings = intake.settings

    @routes.route("/healthz")
    @routes.doc(security=[])
    @routes.doc(**openapi.route("healthz", "Is the process up?", {200: openapi.content("Yes.", {"type": "object"})}))
    def healthz() -> Response:
        return json_response({"status": "ok"})

    @routes.route("/readyz")
    @routes.doc(security=[])
    @routes.doc(**openapi.route("readyz", "Can it answer?", {200: openapi.content("Yes.", ReadinessSchema)}, 503))
    async def readyz() -> Response:
        await asyncio.to_thread(intake.store.check)
        queues = await asyncio.to_thread(intake.store.queues)
        states = {lane: queues.get(Queue(intake.version, lane), QueueState()) for lane in LANES}
        lanes = LaneSchema(many=True).dump(state._asdict() for state in states.values())
        by_name = dict(zip(LANES, lanes, strict=True))
        if states["live"].warm_workers:
            return json_response({"status": "ready", "lanes": by_name})
        reason = (
            "has loaded its kernels yet. A first start takes about a minute, and requests wait"
            if states["live"].workers
            else f"of version {intake.version} is running"
        )
        return problem_response(problem(503, f"No live worker {reason}.", lanes=by_name))

    @routes.route("/v1/info")
    @routes.doc(**openapi.route("info", "The version, schemes and limits", {200: openapi.content("OK", InfoSchema)}))
    def info() -> Response:
        own_limits = {
            "request_bytes": bodies.REQUEST_BYTES,
            "json_containers": bodies.CONTAINERS,
            "public_request_bytes": bodies.PUBLIC_BYTES,
            "public_calls_per_minute": settings.public_calls_per_minute,
            "batch_bytes": bodies.BATCH_BYTES,
            "table_upload_files": MOST_PARTS,
            "work": MOST_WORK,
            "wait_seconds": LONGEST_WAIT,
            "job_seconds": settings.time_limit_seconds,
            "result_seconds": settings.result_seconds,
            "batch_seconds": settings.batch_seconds,
            "queue_places": settings.key_queue_places,
            "storage_bytes": settings.key_storage_mb * MEGABYTE,
        }
        return json_response(
            {
                "version": intake.version,
                "mode": "deployed" if settings.redis_url else "embedded",
                "schemes": list(SCHEMES),
                "operations": list(OPERATIONS),
                "limits": limits.stated() | table_limits.stated() | own_limits,
            }
        )

    return routes
