"""The routes that read tables and score nothing, for a client that shows or edits a study before it sends a batch."""

from typing import Any

import webencodings
from flask import Response, request
from flask_smorest import Blueprint
from marshmallow import Schema, fields, validate
from werkzeug.exceptions import UnsupportedMediaType

from schemas.results import records, text
from service import openapi
from service.bodies import BATCH_BYTES, json_response, parsing, read_query, receive
from service.http.threads import LARGE_INPUTS, in_thread
from service.uploads import uploaded_batch

table_routes = Blueprint("tables", __name__, url_prefix="/v1/tables", description="Reading tables without scoring")


class ReadTablesSchema(Schema):
    batch = fields.Dict(required=True, metadata={"description": "As JSON, ready for POST /v1/batches."})
    reading = fields.Dict(required=True, metadata={"description": "What was read and left out."})


class PreviewQuerySchema(Schema):
    name = fields.String(load_default="The file", metadata={"description": "The file's name."})
    encoding = fields.String(
        load_default="utf-8",
        validate=validate.OneOf(webencodings.LABELS, error="Give an encoding such as windows-1252."),
        metadata={"description": "For text with no byte-order mark."},
    )


class ColumnSchema(Schema):
    name = text("Its title.")
    first = fields.List(fields.String(), required=True, metadata={"description": "Its first cells."})
    values = fields.List(
        fields.String(), required=True, allow_none=True, metadata={"description": "Its distinct values, if few."}
    )


class PreviewSchema(Schema):
    columns = records(ColumnSchema, "In the file's order.")


@table_routes.route("", methods=["POST"])
@table_routes.doc(**openapi.read_tables(ReadTablesSchema))
async def read() -> Response:
    if request.mimetype != "multipart/form-data":
        raise UnsupportedMediaType("Send tables as multipart/form-data.")
    await receive(BATCH_BYTES)
    return await in_thread(LARGE_INPUTS, _read)


@table_routes.route("/preview", methods=["POST"])
@table_routes.doc(**openapi.preview_table(PreviewQuerySchema, PreviewSchema))
async def preview() -> Response:
    query = read_query(PreviewQuerySchema())
    await receive(BATCH_BYTES)
    return await in_thread(LARGE_INPUTS, _preview, query)


def _read() -> Response:
    with uploaded_batch() as given:
        items = [{"id": item.id, "columns": item.columns, **item.fields} for item in given.items]
        batch = {"operation": given.batching.operation, "defaults": given.defaults, "items": items}
        return json_response({"batch": batch, "reading": given.reading})


def _preview(query: dict[str, Any]) -> Response:
    from schemas.tables import Upload
    from schemas.tables.preview import preview

    with parsing(len(data := request.get_data(cache=False))):
        return json_response(preview(Upload(query["name"], data), query["encoding"]))
