"""`causaltime score`, and a command for each operation."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from causaltime.model.question import Options
from schemas.tidy import TABLES
from service.score.offline import Offline
from service.score.study import Output, Tables, parse_json, read_json
from workers.operations import OPERATIONS, Operation
from workers.settings import CORES

if TYPE_CHECKING:
    from service.score.remote import Remote

_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
_TABLE_SUFFIXES = (".csv", ".tsv", ".xls", ".xlsx")


def _check_folder(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    if path and not path.exists() and not os.access(path.parent, os.W_OK):
        raise click.BadParameter(f"The folder {path.parent} does not exist or cannot be written to.")
    return None if path == Path("-") else path


def _common_options(command: Callable[..., None]) -> Callable[..., None]:
    destination = click.Path(dir_okay=False, writable=True, path_type=Path)
    for option in (
        click.option("--key", envvar="CAUSALTIME_KEY", show_envvar=True, help="The API key's secret, for --url."),
        click.option("--url", help="Send the work to this server, rather than doing it here."),
        click.option("--output", "-o", type=destination, callback=_check_folder, help="Write here, not to stdout."),
    ):
        command = option(command)
    return command


def _scorer(url: str | None, key: str | None, processes: int = CORES) -> "Offline | Remote":
    if not url:
        return Offline(processes)
    from service.score.remote import Remote

    return Remote(url, key)


def operation_command(operation: Operation) -> click.Command:
    @click.command(operation.name, help=f"{operation.summary}. FILE holds the body of POST /v1/{operation.name}.")
    @click.argument("file", type=_FILE)
    @_common_options
    def command(file: Path, output: Path | None, url: str | None, key: str | None) -> None:
        Output(output).write_document(_scorer(url, key).answer(operation, read_json(file)))

    return command


@click.command()
@click.argument("files", nargs=-1, required=True, type=_FILE)
@click.option("--request", help="For tables: the hypotheses, model and options, as JSON or a file of it.")
@click.option("--timelines", type=_FILE, help="For tables: the table of timelines.")
@click.option("--table", help="For tables: how to read their columns, as JSON or a file of it.")
@click.option("--format", "form", type=click.Choice(["csv", "jsonl"]), help="[default: as --output, or as the input]")
@click.option("--by", type=click.Choice(list(TABLES)), help="What a row of CSV stands for.  [default: link]")
@click.option("--dry-run", is_flag=True, help="Show how the input is read and what it would cost. Compute nothing.")
@click.option("--processes", type=click.IntRange(1), default=CORES, help="[default: one for each core]")
@_common_options
def score(
    files: tuple[Path, ...],
    request: str | None,
    timelines: Path | None,
    table: str | None,
    form: str | None,
    by: str | None,
    dry_run: bool,
    processes: int,
    output: Path | None,
    url: str | None,
    key: str | None,
) -> None:
    """Score a posterior request, a batch, or tables of events.

    FILES is one JSON file (- for stdin), or with --request, CSV or TSV files. The exit status is 1 if any item fails.
    """
    if (
        output
        and output.exists()
        and any(path.exists() and output.samefile(path) for path in (*files, timelines) if path)
    ):
        raise click.UsageError(f"--output would overwrite the input {output}.")
    scorer = _scorer(url, key, processes)
    study: Any
    if request:
        study = Tables(_document(request), _document(table) if table else {}, files, timelines)
    elif len(files) > 1 or timelines or table or files[0].suffix.lower() in _TABLE_SUFFIXES:
        raise click.UsageError("Tables need --request, which gives the hypotheses. JSON is scored one file at a time.")
    else:
        study = read_json(files[0])
    suffix = output.suffix.lower() if output else ""
    form = form or {".csv": "csv", ".jsonl": "jsonl"}.get(suffix) or ("csv" if by or request else None)
    if isinstance(study, dict) and study.keys().isdisjoint(("items", "defaults")):
        if not (form or dry_run):
            return Output(output).write_document(scorer.answer(OPERATIONS["posterior"], study))
        study = {"defaults": {"options": {"top": Options().top}}, "items": [study | {"id": files[0].stem}]}
    if dry_run:
        Output(None).write_document(report := scorer.dry_run(study))
        failed, total = report["invalid"], report["checked"]
    else:
        failed, total = scorer.score(study, Output(output, form or "jsonl", by or "link"))
    if failed:
        raise click.ClickException(f"{failed:,} of {total:,} items {'are invalid' if dry_run else 'failed'}.")


def _document(option: str) -> Any:
    if option.lstrip().startswith("{"):
        return parse_json(option.encode(errors="surrogateescape"), "The option")
    return read_json(_FILE(option))
