"""What the OpenAPI document says of each route."""

from importlib import import_module
from typing import Any

from marshmallow import Schema, fields

from schemas.batch import BatchSchema
from service import envelopes
from service.problems import PROBLEM_JSON
from workers.operations import Operation

Doc = dict[str, Any]

SECURITY: Doc = {
    "security": [{"key": []}, {}],
    "components": {
        "securitySchemes": {"key": {"type": "http", "scheme": "bearer", "description": "If the service has keys."}}
    },
}

_PROBLEMS = {
    400: "The body is not JSON, or the query is wrong.",
    401: "The service needs a key, and none or an unknown one was sent.",
    403: "The host, the page's origin or a public key does not allow this.",
    404: "It does not exist, has expired, or belongs to another key.",
    409: "The batch has not finished, or the job was cancelled.",
    413: "The body is too large.",
    415: "The body is of the wrong type.",
    422: "The request is invalid, or no structure can explain the data.",
    429: "Your quota, or a public key's rate, is used up.",
    503: "The service is full, or its store is unavailable.",
}
_READING = (400, 401, 403, 413, 415, 422)
_SUBMISSION = (*_READING, 429, 503)
_PREFER = {
    "name": "Prefer",
    "in": "header",
    "description": "`wait=N` waits up to N seconds (60 at most) for the work to end; `respond-async` does not wait.",
    "schema": {"type": "string"},
}
_FILE = {"type": "string", "format": "binary"}
_FORM = {
    "type": "object",
    "required": ["events"],
    "properties": {
        "operation": {"type": "string", "description": "What to do with each timeline: `posterior` if left out."},
        "request": {"type": "string", "description": "JSON: a request for that operation, without its timelines."},
        "events": {"type": "array", "items": _FILE, "description": "CSV, JSON or workbooks of what happened."},
        "timelines": {**_FILE, "description": "CSV or TSV: timeline, end, start, and columns to pass through."},
        "table": {"type": "string", "description": "JSON: how to read tables that have other columns."},
    },
}


def schema_name(schema: Any) -> str:
    """Every operation has a `RequestSchema` and a `ResultSchema`, so those are named for their modules too."""
    kind = schema if isinstance(schema, type) else type(schema)
    name = kind.__name__.removesuffix("Schema")
    return kind.__module__.rpartition(".")[2].title() + name if name in ("Request", "Result") else name


def route(name: str, summary: str, answers: dict[int, Doc], *problems: int, **rest: Any) -> Doc:
    described = {str(status): answer for status, answer in answers.items()}
    described |= {str(status): content(_PROBLEMS[status], envelopes.ProblemSchema, PROBLEM_JSON) for status in problems}
    described["default"] = content("Any other problem.", envelopes.ProblemSchema, PROBLEM_JSON)
    return {"operationId": name, "summary": summary, "responses": described, **rest}


def content(description: str, schema: Any, media_type: str = "application/json") -> Doc:
    return {"description": description, "content": {media_type: {"schema": schema}}}


def operation(row: Operation) -> Doc:
    schemas = import_module(row.schemas)
    done = envelopes.JobSchema.from_dict(
        {"result": fields.Nested(schemas.ResultSchema, required=True)}, name=f"{row.name.title()}Job"
    )
    answers = {200: content("The finished job.", done), 202: content("Not finished yet.", envelopes.JobSchema)}
    media = {"schema": schemas.RequestSchema, "example": _example(schemas.RequestSchema())}
    body = {"required": True, "content": {"application/json": media}}
    return route(row.name, row.summary, answers, *_SUBMISSION, 409, requestBody=body, parameters=[_PREFER])


def _example(schema: Schema) -> Doc:
    """Only the fields that have an example. Left to itself, the page at /docs fills in the rest with "string"."""
    return {
        name: field.metadata["examples"][0] for name, field in schema.fields.items() if "examples" in field.metadata
    }


def job() -> Doc:
    answers = {200: content("The job, finished or not.", envelopes.JobSchema)}
    return route("job", "Poll a job", answers, 404, 503, parameters=[_PREFER])


def cancel_job() -> Doc:
    answers = {200: content("The job: cancelled, unless it had ended or others want it.", envelopes.JobSchema)}
    parameters = [_query(envelopes.CancelQuerySchema)]
    return route("cancel_job", "Cancel a job", answers, 400, 403, 404, 503, parameters=parameters)


def list_batches() -> Doc:
    answers = {200: content("A page of them.", envelopes.BatchListSchema)}
    return route("batches", "List your batches", answers, 400, 503, parameters=[_query(envelopes.ListQuerySchema)])


def submit_batch() -> Doc:
    media = {
        "application/json": {"schema": BatchSchema, "example": _example(BatchSchema())},
        "multipart/form-data": {"schema": _FORM},
    }
    ended = {"oneOf": [envelopes.BatchStateSchema, envelopes.DryRunSchema]}
    answers = {
        200: content("The finished batch, or the report of a dry run.", ended),
        202: content("Not finished yet.", envelopes.BatchStateSchema),
    }
    return route(
        "submit_batch",
        "Score many items, given as JSON or as tables",
        answers,
        *_SUBMISSION,
        requestBody={"required": True, "content": media},
        parameters=[_PREFER, _query(envelopes.SubmitQuerySchema)],
    )


def read_tables(answer: type[Schema]) -> Doc:
    body = {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}
    answers = {200: content("The batch that the tables make.", answer)}
    return route("read_tables", "Read tables into a batch, and score nothing", answers, *_READING, requestBody=body)


def preview_table(query: type[Schema], answer: type[Schema]) -> Doc:
    body = {"required": True, "content": {"application/octet-stream": {"schema": _FILE}}}
    answers = {200: content("Its columns.", answer)}
    summary = "Show the columns of one file"
    return route("preview_table", summary, answers, *_READING, requestBody=body, parameters=[_query(query)])


def batch() -> Doc:
    answers = {200: content("The batch, finished or not.", envelopes.BatchStateSchema)}
    return route("batch", "Poll a batch", answers, 404, 503, parameters=[_PREFER])


def delete_batch() -> Doc:
    answers = {200: content("Cancelled.", envelopes.BatchStateSchema), 204: {"description": "Erased."}}
    return route("delete_batch", "Cancel a running batch, or erase one that has ended", answers, 404, 503)


def batch_results() -> Doc:
    stream: Doc = {"description": "A line for each item, in input order: {id, result} or {id, error}. Or a table."}
    stream["content"] = {"application/x-ndjson": {}, "text/csv": {}}
    parameters = [_PREFER, _query(envelopes.ResultsQuerySchema)]
    return route("batch_results", "Fetch a batch's results", {200: stream}, 400, 404, 409, 503, parameters=parameters)


def _query(schema: type[Schema]) -> Doc:
    return {"in": "query", "schema": schema}
