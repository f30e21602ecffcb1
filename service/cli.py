"""The command line. Each command imports only what it needs, so that small jobs start quickly."""

import gc
import sys
from functools import partial

import click

from causaltime import __version__
from service.score.commands import operation_command, score
from workers.operations import OPERATIONS
from workers.records import LANES, Lane
from workers.runners.resources import allow_many_files
from workers.settings import BadSetting, Settings
from workers.stores.interface import Unavailable
from workers.version import engine_version


def _show_version(context: click.Context, _: click.Parameter, asked: bool) -> None:
    if asked:
        click.echo(f"causaltime {__version__}, engine {engine_version()}")
        context.exit()


@click.group()
@click.option("--version", is_flag=True, expose_value=False, callback=_show_version, help="Show the version and exit.")
def commands() -> None:
    """Say what caused what, from the timing of events."""


@commands.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535), help="0 picks a free one.")
def serve(host: str, port: int) -> None:
    """Serve the API. Without CAUSALTIME_REDIS_URL, it runs its own workers."""
    from service import logs, servers

    settings = Settings.from_environment()
    logs.configure_logging()
    servers.serve(settings, engine_version(), host, port)


@commands.command()
@click.option("--queue", required=True, type=click.Choice(LANES), help="The lane to work in.")
@click.option("--concurrency", type=click.IntRange(1), help="How many jobs to run at once.")
def worker(queue: Lane, concurrency: int | None) -> None:
    """Run jobs for the service whose Redis is at CAUSALTIME_REDIS_URL."""
    from service import logs
    from workers.runners.celery import work

    settings = Settings.from_environment()
    if not settings.redis_url:
        raise BadSetting("Set CAUSALTIME_REDIS_URL. Without Redis, `causaltime serve` runs its own workers.")
    logs.configure_logging()
    usual = settings.live_processes if queue == "live" else settings.bulk_processes
    if not work(settings, engine_version(), queue, concurrency or usual, logs.configure_logging):
        sys.exit("Error: the worker stopped without being told to. Its log has the cause.")


@commands.command("compile")
def compile_kernels() -> None:
    """Compile the kernels now, so that nothing has to wait for them later."""
    from causaltime.kernels import cache
    from service.logs import configure_logging
    from workers.runners.compiling import Compilers

    if not cache.is_writable():
        raise click.ClickException(f"{cache.folder()} is full or read-only. Set NUMBA_CACHE_DIR to another folder.")
    if not Compilers(configure_logging, partial(click.echo, err=True)).run():
        sys.exit(1)


commands.add_command(score)
for operation in OPERATIONS.values():
    commands.add_command(operation_command(operation))


def main() -> None:
    allow_many_files()
    try:
        commands()
    except (BadSetting, Unavailable) as error:
        sys.exit(f"Error: {error}")
    finally:
        gc.freeze()  # Or a short command spends a tenth of its time collecting what is about to go.
