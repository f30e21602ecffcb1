"""Reading requests' bodies and queries, and writing JSON."""

import codecs
import gc
import threading
import traceback
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
import orjson
from flask import Response, request
from marshmallow import Schema, ValidationError
from werkzeug.exceptions import BadRequest, RequestEntityTooLarge, UnsupportedMediaType

from schemas.json_text import json_fault
from service.http.threads import LARGE_INPUTS
from workers.operations import dumps
from workers.settings import MEGABYTE

REQUEST_BYTES = 32 * MEGABYTE
BATCH_BYTES = 128 * MEGABYTE
PUBLIC_BYTES = 256 * 1024
CONTAINERS, BYTES_PER_CONTAINER = 3_000_000, 10
"""Objects and lists in a body; or one for each so many bytes, if that is more. Each `{},` takes 72 bytes once read."""

SMALL_BYTES = PUBLIC_BYTES
"""A larger body waits in a file, and is read in threads that live calls do not need."""

RECEIVE = "causaltime.receive"
"""Where a request's environ holds the server's way to fetch its body. Under plain WSGI, the body is already there."""

_large_body = threading.Lock()


def limit_body(limit: int) -> None:
    if (request.content_length or 0) > limit:
        raise too_large(limit)
    # One more, so that a body of no stated length is seen to pass the limit rather than cut off at it.
    request.max_content_length = limit + 1


def too_large(limit: int) -> RequestEntityTooLarge:
    if limit == PUBLIC_BYTES:
        return RequestEntityTooLarge(f"The body is over a public key's limit of {limit // 1024} kB.")
    return RequestEntityTooLarge(f"The body is over the limit of {limit // MEGABYTE} MB. Send it in parts.")


async def receive(limit: int) -> Executor | None:
    """Wait for the body, unless its stated length rules it out. Returns the threads that it should be read in."""
    limit_body(limit)
    fetch = request.environ.get(RECEIVE)
    if (size := await fetch(limit) if fetch else request.content_length or 0) > limit:
        raise too_large(limit)
    return LARGE_INPUTS if size > SMALL_BYTES else None


async def receive_json(limit: int) -> Executor | None:
    if not request.is_json:
        raise UnsupportedMediaType("Send JSON, with the header Content-Type: application/json.")
    if request.headers.get("Content-Encoding", "identity") != "identity":
        raise UnsupportedMediaType("Send the body uncompressed.")
    return await receive(limit)


def parsing(size: int) -> AbstractContextManager[Any]:
    """Large bodies are parsed one at a time: each takes many times its size, and threads would gain nothing."""
    return _parsing_alone() if size > MEGABYTE else nullcontext()


@contextmanager
def _parsing_alone() -> Iterator[None]:
    with _large_body:
        gc.disable()  # It would walk the millions of new lists again and again, and find no cycle.
        try:
            yield
        except ValidationError as error:
            traceback.clear_frames(error.__traceback__)  # They hold the error that holds them, and the whole body.
            raise
        finally:
            gc.enable()


def parse_json(text: bytes, what: str = "The body") -> Any:
    most = max(CONTAINERS, len(text) // BYTES_PER_CONTAINER)
    if len(text) > most and (containers := _containers(text)) > most:
        raise RequestEntityTooLarge(
            f"{what} has {containers:,} objects and lists, and at its size the limit is {most:,}. Send it in parts."
        )
    try:
        return orjson.loads(text.removeprefix(codecs.BOM_UTF8))
    except orjson.JSONDecodeError as error:
        if "memory" in error.msg:
            raise MemoryError from None
        raise BadRequest(f"{what} is not JSON: {json_fault(error)}") from None


def _containers(text: bytes) -> int:
    codes = np.frombuffer(text, np.uint8)
    pieces = np.array_split(codes, 1 + len(codes) // MEGABYTE)
    return sum(int(np.count_nonzero(piece == bracket)) for piece in pieces for bracket in b"[{")


def read_query(schema: Schema) -> dict[str, Any]:
    try:
        return schema.load(request.args)
    except ValidationError as error:
        name, messages = next(iter(error.normalized_messages().items()))
        known = ", ".join(schema.fields)
        raise BadRequest(f"The query's {name[:60]!r}: {messages[0]} This route takes {known}.") from None


def json_response(document: Any, status: int = 200, headers: Any = None) -> Response:
    return Response(dumps(document), status, headers, content_type="application/json")
