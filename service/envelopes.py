"""The shapes that the service itself gives to answers and queries, for the OpenAPI document."""

from typing import Any

from marshmallow import Schema, fields, validate

from workers.dry_run import SHOWN

_BEYOND_EVERY_SERIAL = 2**53


def _described(description: str, **options: Any) -> dict[str, Any]:
    return {"required": True, "metadata": {"description": description}, **options}


class FaultSchema(Schema):
    pointer = fields.String(**_described("A JSON Pointer to the part of the request at fault."))
    detail = fields.String(**_described("What is wrong, and what to change."))


class ProblemSchema(Schema):
    type = fields.String(required=True)
    title = fields.String(required=True)
    status = fields.Integer(required=True)
    detail = fields.String(required=True)
    errors = fields.List(fields.Nested(FaultSchema))

    class Meta:
        unknown = "include"


class JobSchema(Schema):
    id = fields.String(**_described("A hash of the resolved request, the engine's version and your key's name."))
    status = fields.String(required=True, validate=validate.OneOf(["queued", "running", "done", "failed", "cancelled"]))
    cached = fields.Boolean(**_described("Whether this call found the answer already there."))
    url = fields.String(**_described("Where to poll, and to cancel."))
    progress = fields.Float(**_described("While it runs: the share that is done, from 0 to 1.", required=False))
    result = fields.Dict(**_described("The operation's result, once done.", required=False))
    error = fields.Nested(ProblemSchema)


class ProgressSchema(Schema):
    total = fields.Integer(required=True)
    done = fields.Integer(**_described("Items that have a result."))
    failed = fields.Integer(**_described("Items that have an error."))


class BatchStateSchema(Schema):
    id = fields.String(required=True)
    status = fields.String(required=True, validate=validate.OneOf(["queued", "running", "done", "cancelled"]))
    cached = fields.Boolean(**_described("Always false, though items may come from the cache."))
    url = fields.String(**_described("Where to poll."))
    results_url = fields.String(required=True)
    progress = fields.Nested(ProgressSchema, required=True)
    expires_at = fields.DateTime(**_described("When the results will be erased. Put back when the batch ends."))
    reading = fields.Dict(**_described("In the answer to an upload: what was read and left out.", required=False))


class BatchListSchema(Schema):
    batches = fields.List(fields.Nested(BatchStateSchema), **_described("Newest first."))
    next = fields.String(**_described("Where to get the next page, if there is one.", allow_none=True))


class DryRunSchema(Schema):
    dry_run = fields.Boolean(required=True)
    total = fields.Integer(**_described("The number of items."))
    checked = fields.Integer(**_described("How many were checked: all, or an even sample of a large batch."))
    invalid = fields.Integer(**_described("How many of those would be refused."))
    expected_cpu_seconds = fields.Float(**_described("A rough forecast for the whole batch, on one core."))
    reading = fields.Dict(**_described("How the tables were read.", allow_none=True))
    settings = fields.List(fields.Dict(), **_described("The first distinct settings, with every default filled in."))
    first_items = fields.List(fields.Dict(), **_described("The first items, as the requests that would be scored."))
    errors = fields.List(fields.Dict(), **_described("The first invalid items, each with its problem."))


class SubmitQuerySchema(Schema):
    dry_run = fields.Boolean(
        load_default=False, metadata={"description": "Show how the input was read and its cost, and compute nothing."}
    )
    show = fields.Integer(
        load_default=SHOWN,
        validate=validate.Range(0, 5000),
        metadata={"description": "How many items a dry run lists in `first_items`."},
    )


class ListQuerySchema(Schema):
    limit = fields.Integer(load_default=50, validate=validate.Range(1, 500), metadata={"description": "For a page."})
    before = fields.Integer(
        load_default=_BEYOND_EVERY_SERIAL,
        validate=validate.Range(0, _BEYOND_EVERY_SERIAL),
        metadata={"description": "Where the page begins, as the last page's `next` gives it."},
    )


class CancelQuerySchema(Schema):
    ticket = fields.String(metadata={"description": "Which of the job's callers you are, as its `url` gives it."})
    everyone = fields.Boolean(
        load_default=False, metadata={"description": "Cancel it for all who share it. Not for a public key."}
    )


class ResultsQuerySchema(Schema):
    format = fields.String(load_default="jsonl", validate=validate.OneOf(["jsonl", "csv"]))
    by = fields.String(
        load_default=None,
        metadata={"description": "What a row of the CSV table stands for: `link` for posteriors, if left out."},
    )


class LaneSchema(Schema):
    waiting = fields.Integer(required=True)
    running = fields.Integer(required=True)
    workers = fields.Integer(required=True)
    warm_workers = fields.Integer(required=True)


class ReadinessSchema(Schema):
    status = fields.String(required=True)
    lanes = fields.Dict(fields.String(), fields.Nested(LaneSchema), required=True)


class InfoSchema(Schema):
    version = fields.String(**_described("A digest of the engine's source."))
    mode = fields.String(required=True, validate=validate.OneOf(["embedded", "deployed"]))
    schemes = fields.List(fields.String(), required=True)
    operations = fields.List(fields.String(), required=True)
    limits = fields.Dict(fields.String(), fields.Float(), required=True)
