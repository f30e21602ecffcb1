"""The HTTP servers: waitress with its own workers when embedded, and gunicorn in front of Redis when deployed."""

import logging
import signal
import socket
import threading
from typing import Any

import click
import orjson

from service.access.policy import Policy
from service.app import create_app
from service.logs import GUNICORN_LOGS, configure_logging
from service.server_tuning import make_threads_light, read_refused_body
from workers.records import Lane
from workers.settings import BadSetting, Settings

EXAMPLE = {
    "timelines": [{"end": 12, "interventions": {"A": [1, 6]}, "events": {"B": [2.4, 7.7]}}],
    "hypotheses": {"nodes": ["A", "B"]},
    "model": {"delay": {"mean": 1.5, "sd": 0.5}, "strength": 0.9, "background": "none"},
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
    import waitress

    from service.waitress_errors import MOST_BUFFERED, ProblemChannel
    from workers.runners.local import LocalRunner

    def greet_when_ready() -> None:
        if not runner.ready.wait(5):
            click.echo("Compiling the kernels, which takes about a minute the first time.", err=True)
        runner.ready.wait()
        if not stopping.is_set():
            _greet(url, settings)

    stopping = threading.Event()
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    processes: dict[Lane, int] = {"live": settings.live_processes, "bulk": settings.bulk_processes}
    with LocalRunner(settings, version, processes, configure_logging) as runner:
        threading.Thread(target=greet_when_ready, daemon=True).start()
        try:
            server = waitress.create_server(
                create_app(runner.intake),
                sockets=[listener],
                threads=settings.web_threads,
                connection_limit=500,
                asyncore_use_poll=True,
                outbuf_high_watermark=2**20,
                clear_untrusted_proxy_headers=False,
                max_request_body_size=MOST_BUFFERED,
                ident="causaltime",
            )
            server.channel_class = ProblemChannel
            server.run()
        except KeyboardInterrupt:
            pass
        finally:
            stopping.set()


def _serve_deployed(settings: Settings, version: str, listener: socket.socket, url: str) -> None:
    from gunicorn.app.base import BaseApplication

    from workers.runners.celery import CeleryRunner

    CeleryRunner(settings, version)  # A bad URL is reported now, once, and not by each process.
    options = {
        "bind": f"fd://{listener.detach()}",
        "worker_class": "gthread",
        "workers": settings.web_processes,
        "threads": settings.web_threads,
        "keepalive": 75,
        "timeout": 120,
        "control_socket_disable": True,
        "loglevel": "warning",
        "post_request": read_refused_body,
        "when_ready": lambda _: _greet(url, settings),
    }

    class Server(BaseApplication):
        def load_config(self) -> None:
            for name, value in options.items():
                self.cfg.set(name, value)
            self.cfg.set("logconfig_dict", GUNICORN_LOGS)

        def load(self) -> Any:
            return create_app(CeleryRunner(settings, version).intake)

    Server().run()
