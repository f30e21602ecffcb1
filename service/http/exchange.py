"""One request and its answer, between aiohttp and Flask."""

import io
import sys
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile
from typing import Any, cast
from urllib.parse import unquote

from aiohttp import HttpVersion11, web
from flask import Response
from werkzeug.exceptions import BadRequest, ServiceUnavailable
from werkzeug.wsgi import FileWrapper

from service.bodies import RECEIVE, SMALL_BYTES
from service.http.async_flask import AsyncFlask
from service.http.connections import KEEP_ALIVE_SECONDS, PIECE_BYTES, Connection
from service.http.threads import DOWNLOADS, in_thread


class Exchange:
    def __init__(self, request: web.BaseRequest) -> None:
        self._request = request
        self._connection = cast(Connection, request.protocol)
        self._environ = _environ(request) | {RECEIVE: self._receive}
        self._files = ExitStack()

    async def answer(self, app: AsyncFlask) -> web.StreamResponse:
        self._connection.our_turn()
        try:
            with self._files:
                response = await app.respond(self._environ)
            with response:
                return await self._send(response)
        finally:
            del self._environ[RECEIVE]  # It makes a cycle.
            self._connection.peers_turn(patience=KEEP_ALIVE_SECONDS)

    async def _receive(self, most: int) -> int:
        """Take in the body, which no request gets to send until its route wants it. Stop once it passes `most`."""
        request, size = self._request, 0
        if request.headers.get("Expect", "").lower() == "100-continue" and request.version == HttpVersion11:
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            request.writer.output_size = 0
        body = self._environ["wsgi.input"] = self._files.enter_context(SpooledTemporaryFile(SMALL_BYTES))  # noqa: SIM115
        self._connection.peers_turn()
        try:
            while size <= most and (piece := await request.content.readany()):
                if (size + len(piece)) // PIECE_BYTES > size // PIECE_BYTES:
                    self._connection.peers_turn(held_bytes=size + len(piece) if size < SMALL_BYTES else 0)
                size += body.write(piece)
            body.seek(0)
        except web.RequestPayloadError:
            raise BadRequest("The body's chunks are malformed.") from None
        except OSError as error:
            raise ServiceUnavailable(f"The body could not be kept: {error.strerror}.") from None
        finally:
            self._connection.our_turn()
        return size

    async def _send(self, response: Response) -> web.StreamResponse:
        pieces, _, headers = response.get_wsgi_response(self._environ)
        headers.append(("Server", "causaltime"))
        at_once = response.is_sequence and (response.content_length or 0) <= PIECE_BYTES
        if at_once:
            sent: web.StreamResponse = web.Response(body=b"".join(pieces), status=response.status_code, headers=headers)
        else:
            sent = web.StreamResponse(status=response.status_code, headers=headers)
        if self._connection.connections.full:
            sent.force_close()  # Others are waiting to connect.
        if not at_once:
            await sent.prepare(self._request)
            while (piece := await in_thread(DOWNLOADS, next, pieces := iter(pieces), None)) is not None:
                for start in range(0, len(piece), PIECE_BYTES):
                    self._connection.peers_turn(held_bytes=len(piece))
                    await sent.write(piece[start : start + PIECE_BYTES])
                self._connection.our_turn()
        return sent


def _environ(request: web.BaseRequest) -> dict[str, Any]:
    own_address = request.protocol.sockname or ("", 0)
    environ: dict[str, Any] = {
        "REQUEST_METHOD": request.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": unquote(_latin(request.rel_url.raw_path), "latin-1"),
        "QUERY_STRING": _latin(request.rel_url.raw_query_string),
        "SERVER_NAME": own_address[0],
        "SERVER_PORT": str(own_address[1]),
        "SERVER_PROTOCOL": f"HTTP/{request.version.major}.{request.version.minor}",
        "REMOTE_ADDR": request.remote or "",
        "wsgi.url_scheme": "http",
        "wsgi.input": io.BytesIO(),
        "wsgi.input_terminated": True,
        "wsgi.errors": sys.stderr,
        "wsgi.file_wrapper": lambda file, _: FileWrapper(file, PIECE_BYTES),
    }
    for raw_name, raw_value in request.raw_headers:
        if b"_" not in raw_name:  # It would pass for the header with a hyphen, which a proxy vouches for.
            name, value = raw_name.decode("latin-1").upper().replace("-", "_"), raw_value.decode("latin-1").strip()
            name = name if name in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{name}"
            environ[name] = f"{environ[name]},{value}" if name in environ else value
    return environ


def _latin(text: str) -> str:
    """As WSGI wants it: a character for each byte."""
    return text.encode(errors="surrogateescape").decode("latin-1")
