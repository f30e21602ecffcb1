"""python -m reproduction STUDIES_FOLDER"""

import os
import signal
from contextlib import closing, nullcontext
from pathlib import Path

import click

from reproduction import active, bacteria, chain_fork, choices, delays, earthquake, prevention, virus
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
PARTS = (*STUDIES, "delays", "choices")
_FOLDERS = {**{name: name for name in STUDIES}, "choices": "active"}


@click.command()
@click.argument("studies_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--url", help="A running service, with any secret in CAUSALTIME_KEY. Left out, one is started.")
@click.option("--only", "parts", multiple=True, default=PARTS, type=click.Choice(PARTS), help="May be repeated.")
@click.option(
    "--experiment", default="1", type=click.Choice(list(choices.THESIS)), help="Of active learning, for `choices`."
)
@click.option(
    "--learners", default=30, type=click.IntRange(0), help="How many to simulate in each condition of `choices`."
)
def main(studies_folder: Path, url: str | None, parts: tuple[str, ...], experiment: str, learners: int) -> None:
    """Print the thesis's figures beside those that the service gives, as Markdown."""
    if missing := sorted(
        {name for part, name in _FOLDERS.items() if part in parts and not (studies_folder / name).is_dir()}
    ):
        raise click.UsageError(f"{studies_folder} has no folder {', '.join(missing)}. Choose studies with --only.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the service is stopped too.
    try:
        with (
            nullcontext(url) if url else embedded_service() as address,
            closing(Client(address, os.environ.get("CAUSALTIME_KEY") if url else None)) as client,
        ):
            tables = {name: study(client, studies_folder / name) for name, study in STUDIES.items()}
            tables["delays"] = delays.reproduce(client)
            tables["choices"] = choices.reproduce(client, studies_folder / "active", experiment, learners)
            for part in parts:
                for table in tables[part]:
                    click.echo(table.markdown())
    except (Failure, OSError) as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main(prog_name="python -m reproduction")
