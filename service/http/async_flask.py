"""Flask, with views that are awaited on the server's loop. Flask's own `async` support holds a thread for each."""

import asyncio
import inspect
from collections.abc import Callable, Iterable
from typing import Any

from flask import Flask, Response

HUNG_UP = 499
"""As nginx logs it."""


class AsyncFlask(Flask):
    """Views and hooks run on the loop, so they must hand whatever can block to a thread.

    Any view may be a coroutine, and so may the last `before_request` hook.
    """

    def ensure_sync(self, func: Callable[..., Any]) -> Callable[..., Any]:
        return func

    async def respond(self, environ: dict[str, Any]) -> Response:
        """As `full_dispatch_request`."""
        with self.request_context(environ):
            try:
                answer = await _awaited(self.preprocess_request())
                if answer is None:
                    answer = await _awaited(self.dispatch_request())
            except asyncio.CancelledError:
                self.finalize_request(Response(status=HUNG_UP))  # For the log and the metrics.
                raise
            except Exception as error:
                answer = self.handle_user_exception(error)
            return self.finalize_request(answer)

    def wsgi_app(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        """It is still a WSGI app, as Flask's test client needs."""
        return asyncio.run(self.respond(environ))(environ, start_response)


async def _awaited(answer: Any) -> Any:
    return await answer if inspect.isawaitable(answer) else answer
