"""Reading request bodies, and writing JSON."""

import codecs
import threading
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import orjson
from flask import Response, request
from werkzeug.exceptions import BadRequest, RequestEntityTooLarge, UnsupportedMediaType

from workers.operations import dumps
from workers.settings import MEGABYTE

REQUEST_BYTES = 32 * MEGABYTE
BATCH_BYTES = 128 * MEGABYTE
PUBLIC_BYTES = 256 * 1024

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


def json_bytes(limit: int) -> bytes:
    if not request.is_json:
        raise UnsupportedMediaType("Send JSON, with the header Content-Type: application/json.")
    if request.headers.get("Content-Encoding", "identity") != "identity":
        raise UnsupportedMediaType("Send the body uncompressed.")
    limit_body(limit)
    if len(body := request.get_data(cache=False)) > limit:
        raise too_large(limit)
    return body


def parsing(size: int) -> AbstractContextManager[Any]:
    """Large bodies are parsed one at a time: each takes many times its size, and threads would gain nothing."""
    return _large_body if size > MEGABYTE else nullcontext()


def parse_json(text: bytes, what: str = "The body") -> Any:
    try:
        return orjson.loads(text.removeprefix(codecs.BOM_UTF8))
    except orjson.JSONDecodeError as error:
        raise BadRequest(f"{what} is not JSON: {error}.") from None


def json_response(document: Any, status: int = 200, headers: Any = None) -> Response:
    return Response(dumps(document), status, headers, content_type="application/json")
