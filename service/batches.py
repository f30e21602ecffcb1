"""The routes for batches."""

import math
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from flask import Response, request
from flask_smorest import Blueprint
from marshmallow import Schema, ValidationError
from werkzeug.exceptions import BadRequest, Conflict, NotFound, UnsupportedMediaType

from schemas import batch as batch_schemas
from service import openapi
from service.bodies import BATCH_BYTES, json_bytes, json_response, parse_json, parsing
from service.caller import current_caller
from service.envelopes import ResultsQuerySchema, SubmitQuerySchema
from service.uploads import uploaded_batch
from service.waiting import USUAL_WAIT, WaitingRoom, come_back
from workers import batches
from workers.dry_run import dry_run
from workers.intake import Intake
from workers.operations import dumps
from workers.records import Batch
from workers.settings import MEGABYTE
from workers.stores.interface import Unavailable

DRY_RUN_ITEMS = 5000
DRY_RUN_DEFAULTS_BYTES = 16 * MEGABYTE
"""Each item is checked, and may be shown, with its own copy of the defaults. These copies stop here."""

_Accepted = tuple[Batch, dict[str, Any]]
"""With what its answer says of how any tables were read."""

_MISSING = "There is no such batch. It may have expired or been deleted."


def batch_routes(intake: Intake, room: WaitingRoom) -> Blueprint:
    routes = Blueprint("batches", __name__, url_prefix="/v1/batches", description="Whole studies at once")

    def find(batch_id: str, usual_wait: float) -> Batch:
        with room.seat(usual_wait) as seconds:
            if batch := batches.wait(intake, current_caller().name, batch_id, seconds):
                return batch
        raise NotFound(_MISSING)

    @routes.route("", methods=["POST"])
    @routes.doc(**openapi.submit_batch())
    def submit() -> Response:
        if isinstance(accepted := _take_in(intake), Response):
            return accepted
        batch, read = accepted
        with suppress(Unavailable):
            batch = find(batch.id, USUAL_WAIT)
        if batch.ended:
            return json_response(_envelope(batch) | read, 200, {"Location": _url(batch)})
        return json_response(_envelope(batch) | read, 202, come_back(_url(batch)))

    @routes.route("/<batch_id>")
    @routes.doc(**openapi.batch())
    def progress(batch_id: str) -> Response:
        batch = find(batch_id, 0)
        return json_response(_envelope(batch), 200, None if batch.ended else {"Retry-After": "1"})

    @routes.route("/<batch_id>", methods=["DELETE"])
    @routes.doc(**openapi.delete_batch())
    def delete(batch_id: str) -> Response:
        if not (batch := intake.store.batch(current_caller().name, batch_id)):
            raise NotFound(_MISSING)
        if batch.ended:
            intake.store.erase(batch.owner, batch.id)
            return Response(status=204)
        intake.store.cancel(batch.owner, batch.id)
        return json_response(_envelope(find(batch_id, 0)))

    @routes.route("/<batch_id>/results")
    @routes.doc(**openapi.batch_results())
    def results(batch_id: str) -> Response:
        query = _query(ResultsQuerySchema())
        if not (batch := find(batch_id, USUAL_WAIT)).ended:
            # Part of a table is too easily taken for the whole.
            raise Conflict(f"The batch is not finished. Poll {_url(batch)} until its status is done.")
        if query["format"] == "csv":
            stream, media_type = batches.csv_table(intake.store, batch, query["by"]), "text/csv; charset=utf-8"
        else:
            stream, media_type = batches.json_lines(intake.store, batch), "application/x-ndjson"
        disposition = f'attachment; filename="{batch.id}.{query["format"]}"'
        return Response(_started(stream), content_type=media_type, headers={"Content-Disposition": disposition})

    return routes


def _take_in(intake: Intake) -> _Accepted | Response:
    """The batch that the request's body made, or the report of a dry run."""
    query = _query(SubmitQuerySchema())

    def submit(given: batch_schemas.Batch) -> _Accepted | Response:
        if query["dry_run"]:
            most = min(DRY_RUN_ITEMS, math.ceil(DRY_RUN_DEFAULTS_BYTES / len(dumps(given.defaults))))
            return json_response(dry_run(given, most, query["show"]))
        return batches.submit(intake, given, current_caller()), {"reading": given.reading} if given.reading else {}

    if request.mimetype == "multipart/form-data":
        with uploaded_batch() as given:
            return submit(given)
    if not request.is_json:
        raise UnsupportedMediaType("Send JSON as application/json, or tables as multipart/form-data.")
    with parsing(len(text := json_bytes(BATCH_BYTES))):
        return submit(batch_schemas.BatchSchema().load(parse_json(text)))


def _started(stream: Iterator[bytes]) -> Iterator[bytes]:
    """Read the first piece while an error can still be answered. A later one breaks the connection."""
    return chain([next(stream, b"")], stream)


def _query(schema: Schema) -> dict[str, Any]:
    try:
        return schema.load(request.args)
    except ValidationError as error:
        name, messages = next(iter(error.normalized_messages().items()))
        known = ", ".join(schema.fields)
        raise BadRequest(f"The query's {name[:60]!r}: {messages[0]} This route takes {known}.") from None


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
