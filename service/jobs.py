"""A route for each operation, and those that poll and cancel their jobs."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import urlencode

import orjson
from cachetools import TTLCache
from flask import Response, request
from flask_smorest import Blueprint
from werkzeug.exceptions import Forbidden, NotFound

from service import openapi
from service.bodies import PUBLIC_BYTES, REQUEST_BYTES, json_response, parse_json, parsing, read_query, receive_json
from service.caller import CACHED, current_caller
from service.envelopes import CancelQuerySchema
from service.http.threads import LARGE_INPUTS, in_thread
from service.problems import problem_response
from service.waiting import USUAL_WAIT, WaitingRoom, come_back
from workers import batches
from workers.intake import Intake, Receipt
from workers.operations import OPERATIONS, Operation
from workers.problems import CANCELLED
from workers.records import FIRST_TICKET, Caller, JobState, Outcome, UnderWay
from workers.settings import MEGABYTE
from workers.stores.interface import GRACE_SECONDS, Store, Unavailable

RECENT_BYTES = 16 * MEGABYTE


def job_routes(intake: Intake, room: WaitingRoom) -> Blueprint:
    routes = Blueprint("jobs", __name__, url_prefix="/v1", description="One question at a time")
    store, seconds = intake.store, min(GRACE_SECONDS, intake.settings.result_seconds)
    # Answers by the very bytes that asked for them, so that a repeat is neither parsed nor looked up in the store.
    recent: TTLCache[Hashable, bytes] = TTLCache(RECENT_BYTES, seconds, getsizeof=len)

    def take_in(operation: Operation, caller: Caller, text: bytes) -> Receipt:
        with parsing(len(text)):
            body = operation.expanded(parse_json(text), partial(_finished_lines, store, caller.name))
            return intake.submit(operation, operation.check(body), caller)

    async def wait(job_id: str, state: JobState, usual: float) -> JobState:
        look = partial(_find, store, current_caller().name, job_id)
        return await room.wait(job_id, state, look, lambda seen: isinstance(seen, Outcome), usual)

    async def submit(operation: Operation) -> Response:
        caller, spelling = current_caller(), None
        if threads := await receive_json(PUBLIC_BYTES if caller.live_only else REQUEST_BYTES):
            receipt = await in_thread(threads, lambda: take_in(operation, caller, request.get_data(cache=False)))
        else:
            text = request.get_data(cache=False)
            if answer := recent.get(spelling := (caller.name, operation.name, hashlib.sha256(text).digest())):
                request.environ[CACHED] = True
                return Response(answer, content_type="application/json")
            receipt = await in_thread(LARGE_INPUTS if operation.expand else None, take_in, operation, caller, text)
        job_id, state, ticket = receipt
        cached = request.environ[CACHED] = isinstance(state, Outcome)
        with suppress(Unavailable):  # The job has been accepted, so the caller should still learn where to look.
            state = await wait(job_id, state, USUAL_WAIT)
        if isinstance(state, UnderWay):
            envelope = _envelope(job_id, state, ticket=ticket)
            return json_response(envelope, 202, come_back(envelope["url"]))
        if state.status != 200:
            return problem_response(state)
        if spelling and operation.repeatable and len(state.body) <= RECENT_BYTES // 16:
            recent[spelling] = orjson.dumps(_envelope(job_id, state, cached=True))
        return json_response(_envelope(job_id, state, cached))

    def view_of(operation: Operation) -> Callable[[], Awaitable[Response]]:
        return lambda: submit(operation)

    for operation in OPERATIONS.values():
        view = routes.doc(**openapi.operation(operation))(view_of(operation))
        routes.add_url_rule(f"/{operation.name}", operation.name, view, methods=["POST"])

    @routes.route("/jobs/<job_id>")
    @routes.doc(**openapi.job())
    async def job(job_id: str) -> Response:
        state = await asyncio.to_thread(_find, store, current_caller().name, job_id)
        return _as_it_stands(job_id, await wait(job_id, state, 0))

    @routes.route("/jobs/<job_id>", methods=["DELETE"])
    @routes.doc(**openapi.cancel_job())
    async def cancel(job_id: str) -> Response:
        return _as_it_stands(job_id, await asyncio.to_thread(_withdraw, store, job_id))

    return routes


def _find(store: Store, owner: str, job_id: str) -> JobState:
    if (state := store.report(owner, job_id)) is None:
        raise NotFound("There is no such job. It may have expired: send the request again.")
    return state


def _withdraw(store: Store, job_id: str) -> JobState:
    caller, query = current_caller(), read_query(CancelQuerySchema())
    ticket = None if query["everyone"] else query.get("ticket", FIRST_TICKET)
    if caller.live_only and not ticket:
        raise Forbidden("Others may share this job, so a public key can cancel only at the `url` that its POST gave.")
    if isinstance(_find(store, caller.name, job_id), UnderWay):
        store.withdraw(caller.name, job_id, ticket, CANCELLED)
    return _find(store, caller.name, job_id)


def _as_it_stands(job_id: str, state: JobState) -> Response:
    envelope = _envelope(job_id, state, ticket=request.args.get("ticket", FIRST_TICKET))
    return json_response(envelope, 200, {"Retry-After": "1"} if isinstance(state, UnderWay) else None)


def _envelope(job_id: str, state: JobState, cached: bool = False, ticket: str = FIRST_TICKET) -> dict[str, Any]:
    url = f"{request.script_root}/v1/jobs/{job_id}"
    envelope: dict[str, Any] = {"id": job_id, "status": state.status, "cached": cached, "url": url}
    if isinstance(state, Outcome):
        envelope["status"] = "done" if state.status == 200 else "cancelled" if state.cancelled else "failed"
        return envelope | {"result" if state.status == 200 else "error": orjson.Fragment(state.body)}
    if ticket:
        envelope["url"] += f"?{urlencode({'ticket': ticket})}"
    return envelope | ({"progress": round(state.progress, 4)} if state.status == "running" else {})


def _finished_lines(store: Store, owner: str, batch_id: str) -> Iterator[dict[str, Any]] | None:
    batch = store.batch(owner, batch_id)
    return batches.lines(store, batch) if batch and batch.status == "done" else None
