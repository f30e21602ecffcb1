"""Starting to serve: one process with its own workers when embedded, and several in front of Redis when deployed."""

import asyncio
import signal
import socket
import threading
from functools import partial

import click
import orjson

from service.access.policy import Policy
from service.http import loop
from service.http.threads import make_threads_light
from service.logs import configure_logging
from workers.records import Lane
from workers.settings import BadSetting, Settings

EXAMPLE = {
    "timelines": [{"end": 12, "interventions": {"A": [1, 6]}, "events": {"B": [2.4, 7.7]}}],
    "hypotheses": {"nodes": ["A", "B"]},
    "model": {"delay": {"mean": 1.5, "sd": 0.5}, "strength": 0.9, "background": {"rate": 0.05}},
}


def serve(settings: Settings, version: str, host: str, port: int) -> None:
    Policy.of(settings).check_listening(host)
    make_threads_light()
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise BadSetting(f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another port.") from None
    shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    url = f"http://{f'[{shown}]' if ':' in shown else shown}:{listener.getsockname()[1]}"
    (_serve_deployed if settings.redis_url else _serve_embedded)(settings, version, listener, url)


def _greet(url: str, settings: Settings) -> None:
    key = " -H 'Authorization: Bearer YOUR_KEY'" if settings.api_keys else ""
    click.echo(
        f"causaltime is at {url} (the API is described at {url}/docs). Try:\n\n"
        f"curl {url}/v1/posterior{key} -H 'Content-Type: application/json' -d '{orjson.dumps(EXAMPLE).decode()}'\n"
    )


def _serve_embedded(settings: Settings, version: str, listener: socket.socket, url: str) -> None:
    from workers.runners.local import LocalRunner

    def greet_when_ready() -> None:
        runner.answering.wait()
        if not stopping.is_set():
            _greet(url, settings)

    stopping = threading.Event()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: stopping.set())
    processes: dict[Lane, int] = {"live": settings.live_processes, "bulk": settings.bulk_processes}
    with LocalRunner(settings, version, processes, configure_logging, partial(click.echo, err=True)) as runner:
        threading.Thread(target=greet_when_ready, daemon=True).start()
        asyncio.run(loop.serve(runner.intake, listener, lambda: not stopping.is_set(), last_seconds=2))


def _serve_deployed(settings: Settings, version: str, listener: socket.socket, url: str) -> None:
    from service.http.gunicorn import Supervisor
    from workers.runners.celery import CeleryRunner

    CeleryRunner(settings, version)  # A bad URL is reported now, once, and not by each process.
    greet = partial(_greet, url, settings)
    Supervisor(lambda: CeleryRunner(settings, version).intake, listener, settings.web_processes, greet).run()
