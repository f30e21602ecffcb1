"""A batch sent as multipart/form-data."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from flask import request
from werkzeug.exceptions import RequestEntityTooLarge

from schemas.batch import Batch
from schemas.problems import invalid, suggestion
from service.bodies import BATCH_BYTES, limit_body, parse_json, parsing
from workers.batches import read_tables
from workers.settings import MEGABYTE

MOST_PARTS = 20_000
_PARTS = ("operation", "request", "table", "events", "timelines")


@contextmanager
def uploaded_batch() -> Iterator[Batch]:
    from schemas.tables import Upload

    limit_body(BATCH_BYTES)
    request.max_form_memory_size, request.max_form_parts = BATCH_BYTES, MOST_PARTS
    try:
        # Clients differ in whether they send a part as a field or as a file, so either will do.
        parts = [(name, Upload(name, text.encode())) for name, text in request.form.items(multi=True)]
        parts += [(name, Upload(file.filename or name, file.read())) for name, file in request.files.items(multi=True)]
    except RequestEntityTooLarge:
        limit = f"{BATCH_BYTES // MEGABYTE} MB in {MOST_PARTS:,} files"
        raise RequestEntityTooLarge(f"The upload is over the limit of {limit}. Send it in parts.") from None
    for name, text in request.form.items(multi=True):
        if "\N{REPLACEMENT CHARACTER}" in text:  # Werkzeug has lost the bytes, and two names may have become one.
            raise invalid((name,), "This part is not UTF-8 text. Save it in UTF-8, or send it as a file with a name.")
    for name, _ in parts:
        if name not in _PARTS:
            raise invalid((name,), f"Unknown part. The parts are {', '.join(_PARTS)}.{suggestion(name, _PARTS)}")
    # A browser sends an empty part with no name for a file that was not chosen. A named one is a failed export.
    parts = [(name, upload) for name, upload in parts if upload.data or upload.name != name]
    sent = {name: [upload for part, upload in parts if part == name] for name in _PARTS}
    for name, uploads in sent.items():
        if not uploads and name == "events":
            raise invalid((name,), f"The upload needs a part named {name}, and it must not be empty.")
        if len(uploads) > 1 and name != "events":
            raise invalid((name,), f"Send only one part named {name}.")

    def document(name: str) -> Any:
        return parse_json(sent[name][0].data, f"The part named {name}") if sent[name] else {}

    operation = sent["operation"][0].data.decode(errors="replace").strip() if sent["operation"] else None
    timelines = next(iter(sent["timelines"]), None)
    with parsing(sum(len(upload.data) for _, upload in parts)):
        yield read_tables(operation, document("request"), document("table"), sent["events"], timelines)
