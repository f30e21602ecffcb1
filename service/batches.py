"""The routes for batches."""

import asyncio
import math
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from typing import Any

from flask import Response, request
from flask_smorest import Blueprint
from marshmallow import ValidationError
from werkzeug.exceptions import BadRequest, Conflict, NotFound, UnsupportedMediaType

from schemas import batch as batch_schemas
from service import openapi
from service.bodies import BATCH_BYTES, json_response, parse_json, parsing, read_query, receive, receive_json
from service.caller import current_caller
from service.envelopes import ListQuerySchema, ResultsQuerySchema, SubmitQuerySchema
from service.http.threads import DOWNLOADS, LARGE_INPUTS, in_thread
from service.uploads import uploaded_batch
from service.waiting import USUAL_WAIT, WaitingRoom, come_back
from workers import batches
from workers.dry_run import dry_run
from workers.intake import Intake
from workers.operations import batching_of, dumps
from workers.records import Batch
from workers.settings import MEGABYTE
from workers.stores.interface import Store, Unavailable

DRY_RUN_ITEMS = 5000
DRY_RUN_DEFAULTS_BYTES = 16 * MEGABYTE
"""Each item is checked, and may be shown, with its own copy of the defaults. These copies stop here."""

_Accepted = tuple[Batch, dict[str, Any]]
"""With what its answer says of how any tables were read."""


def batch_routes(intake: Intake, room: WaitingRoom) -> Blueprint:
    routes = Blueprint("batches", __name__, url_prefix="/v1/batches", description="Whole studies at once")
    store = intake.store

    async def wait(batch: Batch, usual: float) -> Batch:
        look = partial(_find, store, batch.id)
        return await room.wait(batch.id, batch, look, lambda seen: seen.ended, usual)

    @routes.route("", methods=["POST"])
    @routes.doc(**openapi.submit_batch())
    async def submit() -> Response:
        if isinstance(accepted := await _take_in(intake), Response):
            return accepted
        batch, read = accepted
        with suppress(Unavailable):
            batch = await wait(batch, USUAL_WAIT)
        if batch.ended:
            return json_response(_envelope(batch) | read, 200, {"Location": _url(batch)})
        return json_response(_envelope(batch) | read, 202, come_back(_url(batch)))

    @routes.route("")
    @routes.doc(**openapi.list_batches())
    async def listing() -> Response:
        query = read_query(ListQuerySchema())
        limit = query["limit"]
        found = await asyncio.to_thread(store.batches, current_caller().name, query["before"], limit + 1)
        more = f"{request.script_root}/v1/batches?limit={limit}&before={found[limit - 1][0]}" if found[limit:] else None
        return json_response({"batches": [_envelope(batch) for _, batch in found[:limit]], "next": more})

    @routes.route("/<batch_id>")
    @routes.doc(**openapi.batch())
    async def progress(batch_id: str) -> Response:
        batch = await wait(await asyncio.to_thread(_find, store, batch_id), 0)
        return json_response(_envelope(batch), 200, None if batch.ended else {"Retry-After": "1"})

    @routes.route("/<batch_id>", methods=["DELETE"])
    @routes.doc(**openapi.delete_batch())
    async def delete(batch_id: str) -> Response:
        return await asyncio.to_thread(_cancel_or_erase, store, batch_id)

    @routes.route("/<batch_id>/results")
    @routes.doc(**openapi.batch_results())
    async def results(batch_id: str) -> Response:
        query = read_query(ResultsQuerySchema())
        batch = await wait(await asyncio.to_thread(_find, store, batch_id), USUAL_WAIT)
        return await in_thread(DOWNLOADS, _results, store, batch, query)

    return routes


async def _take_in(intake: Intake) -> _Accepted | Response:
    """The batch that the request's body made, or the report of a dry run."""
    query = read_query(SubmitQuerySchema())

    def submit(given: batch_schemas.Batch) -> _Accepted | Response:
        if query["dry_run"]:
            most = min(DRY_RUN_ITEMS, math.ceil(DRY_RUN_DEFAULTS_BYTES / len(dumps(given.defaults))))
            return json_response(dry_run(given, most, query["show"]))
        return batches.submit(intake, given, current_caller()), {"reading": given.reading} if given.reading else {}

    def from_tables() -> _Accepted | Response:
        with uploaded_batch() as given:
            return submit(given)

    def from_json() -> _Accepted | Response:
        with parsing(len(text := request.get_data(cache=False))):
            return submit(batch_schemas.load_batch(parse_json(text), batching_of))

    if request.mimetype == "multipart/form-data":
        await receive(BATCH_BYTES)
        return await in_thread(LARGE_INPUTS, from_tables)  # A few kilobytes may unpack to millions of rows.
    if not request.is_json:
        raise UnsupportedMediaType("Send JSON as application/json, or tables as multipart/form-data.")
    threads = await receive_json(BATCH_BYTES)
    return await in_thread(LARGE_INPUTS if query["dry_run"] else threads, from_json)


def _find(store: Store, batch_id: str) -> Batch:
    if not (batch := store.batch(current_caller().name, batch_id)):
        raise NotFound("There is no such batch. It may have expired or been deleted.")
    return batch


def _cancel_or_erase(store: Store, batch_id: str) -> Response:
    if (batch := _find(store, batch_id)).ended:
        store.erase(batch.owner, batch.id)
        return Response(status=204)
    store.cancel(batch.owner, batch.id)
    return json_response(_envelope(_find(store, batch_id)))


def _results(store: Store, batch: Batch, query: dict[str, Any]) -> Response:
    if not batch.ended:
        # Part of a table is too easily taken for the whole.
        raise Conflict(f"The batch is not finished. Poll {_url(batch)} until its status is done.")
    if query["format"] == "csv":
        try:
            stream, media_type = batches.csv_table(store, batch, query["by"]), "text/csv; charset=utf-8"
        except ValidationError as error:
            raise BadRequest(error.args[0]) from None
    else:
        stream, media_type = batches.json_lines(store, batch), "application/x-ndjson"
    disposition = f'attachment; filename="{batch.id}.{query["format"]}"'
    # The first piece is read while an error can still be answered. A later one breaks the connection.
    started = chain([next(stream, b"")], stream)
    return Response(started, content_type=media_type, headers={"Content-Disposition": disposition})


def _url(batch: Batch) -> str:
    return f"{request.script_root}/v1/batches/{batch.id}"


def _envelope(batch: Batch) -> dict[str, Any]:
    return {
        "id": batch.id,
        "status": batch.status,
        "cached": False,
        "url": _url(batch),
        "results_url": f"{_url(batch)}/results",
        "progress": {"total": batch.total, "done": batch.done, "failed": batch.failed},
        "expires_at": f"{datetime.fromtimestamp(batch.expires_at, UTC):%Y-%m-%dT%H:%M:%SZ}",
    }
