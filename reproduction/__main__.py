"""python -m reproduction STUDIES_FOLDER"""

import os
import signal
from contextlib import closing, nullcontext
from pathlib import Path

import click

from reproduction import active, bacteria, chain_fork, delays, earthquake, prevention, virus
from reproduction.client import Client, Failure, embedded_service

STUDIES = {
    "prevention": prevention.reproduce,
    "active": active.reproduce,
    "earthquake": earthquake.reproduce,
    "bacteria": bacteria.reproduce,
    "future_bacteria": bacteria.reproduce_future,
    "virus": virus.reproduce,
    "chain_fork": chain_fork.reproduce,
}
"""By the name of its folder."""
PARTS = (*STUDIES, "delays")


@click.command()
@click.argument("studies_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--url", help="A running service, with any secret in CAUSALTIME_KEY. Left out, one is started.")
@click.option("--only", "parts", multiple=True, default=PARTS, type=click.Choice(PARTS), help="May be repeated.")
def main(studies_folder: Path, url: str | None, parts: tuple[str, ...]) -> None:
    """Print the thesis's figures beside those that the service gives, as Markdown."""
    if missing := [part for part in parts if part in STUDIES and not (studies_folder / part).is_dir()]:
        raise click.UsageError(f"{studies_folder} has no folder {', '.join(missing)}. Choose studies with --only.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the service is stopped too.
    try:
        with (
            nullcontext(url) if url else embedded_service() as address,
            closing(Client(address, os.environ.get("CAUSALTIME_KEY") if url else None)) as client,
        ):
            for part in parts:
                tables = STUDIES[part](client, studies_folder / part) if part in STUDIES else delays.reproduce(client)
                for table in tables:
                    click.echo(table.markdown())
    except (Failure, OSError) as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main(prog_name="python -m reproduction")
