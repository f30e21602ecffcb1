"""`causaltime score`, and a command for each operation."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from marshmallow import ValidationError

from causaltime.model.question import Options
from causaltime.schemes.table import SCHEMES
from schemas.batch import USUAL_OPERATION
from schemas.batching import Batching
from schemas.problems import faults
from schemas.values import lone
from service.score.offline import Offline
from service.score.plot import check_plot
from service.score.study import Output, Tables, parse_json, read_json, report_reading
from workers.operations import OPERATIONS, Operation, batching_of
from workers.settings import CORES

if TYPE_CHECKING:
    from service.score.remote import Remote

_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
_DESTINATION = click.Path(dir_okay=False, writable=True, path_type=Path)
_TABLE_SUFFIXES = (".csv", ".tsv", ".xls", ".xlsx", ".xlsm", ".xlsb", ".ods", ".gz", ".jsonl")
_ALONE = {"posterior": {"options": {"top": Options().top}}}
"""The defaults of a single request, where those of a batch differ."""


def _check_folder(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    if path and not path.exists() and not os.access(path.parent, os.W_OK):
        raise click.BadParameter(f"The folder {path.parent} does not exist or cannot be written to.")
    return None if path == Path("-") else path


def _common_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--key", envvar="CAUSALTIME_KEY", show_envvar=True, help="The API key's secret, for --url."),
        click.option("--url", help="Send the work to this server, rather than doing it here."),
        click.option("--output", "-o", type=_DESTINATION, callback=_check_folder, help="Write here, not to stdout."),
    ):
        command = option(command)
    return command


def _column_options(command: Callable[..., None]) -> Callable[..., None]:
    """Each sets the field of `table` with its name."""
    column: dict[str, Any] = {"metavar": "COLUMN"}
    options = (
        click.option("--time", **column, help="The times: numbers, hh:mm:ss or ISO 8601.  [default: time]"),
        click.option("--node", **column, help="What happened at each time.  [default: node]"),
        click.option("--kind", **column, help="Event, intervention or block; or none.  [default: kind]"),
        click.option("--timeline", **column, multiple=True, help="Names the trials; or none.  [default: timeline]"),
        click.option("--pool", "pool_by", flag_value="$file", help="Learn one graph from all the trials of a file."),
        click.option("--start", metavar="TIME", help="When the watch began: a time, a column, or first.  [default: 0]"),
        click.option("--end", metavar="TIME", help="When it ended: a time, a column, or last.  [default: end]"),
        click.option(
            "--intervention", "interventions", metavar="NODE", multiple=True, help="A node that was made to fire."
        ),
    )
    for option in reversed(options):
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
@click.option(
    "--request", help="For tables: hypotheses, model and options, as JSON or a file of it.  [default: any graph]"
)
@click.option("--operation", help="What to do with each item, such as interventions.  [default: posterior]")
@click.option("--scheme", type=click.Choice(list(SCHEMES)), help="For tables, over any in --request.  [default: event]")
@_column_options
@click.option("--timelines", type=_FILE, help="A table with a row for each timeline.")
@click.option("--table", help="All else on how to read the tables, as JSON or a file of it.")
@click.option("--format", "form", type=click.Choice(["csv", "jsonl"]), help="[default: as --output, or as the input]")
@click.option("--by", help="What a row of CSV stands for, such as structure.  [default: link, for posteriors]")
@click.option("--plot", type=_DESTINATION, callback=_check_folder, help="Also draw the graph, as PNG, SVG or PDF.")
@click.option("--dry-run", is_flag=True, help="Show how the input is read and what it would cost. Compute nothing.")
@click.option("--processes", type=click.IntRange(1), default=CORES, help="[default: one for each core]")
@_common_options
def score(
    files: tuple[Path, ...],
    request: str | None,
    operation: str | None,
    scheme: str | None,
    timelines: Path | None,
    table: str | None,
    form: str | None,
    by: str | None,
    plot: Path | None,
    dry_run: bool,
    processes: int,
    output: Path | None,
    url: str | None,
    key: str | None,
    **columns: Any,
) -> None:
    """Score tables of events, a request or a batch.

    FILES are CSV, TSV, workbooks or JSON exports, gzipped or not; or one JSON request or batch (- for stdin). The exit
    status is 1 if any item fails.

    \b
    For a log with one recording:
      causaltime score log.csv --time onset --node label --end 300
    """
    if (
        output
        and output.exists()
        and any(path.exists() and output.samefile(path) for path in (*files, timelines) if path)
    ):
        raise click.UsageError(f"--output would overwrite the input {output}.")
    scorer = _scorer(url, key, processes)
    study = _study(files, request, timelines, table, _layout(columns))
    if scheme and not isinstance(study, Tables):
        raise click.UsageError("--scheme is for tables. A request or a batch names its own `scheme`.")
    study = _with(study, scheme=scheme, operation=operation)
    batching, row = _batching(study, by)
    if plot:
        check_plot(plot, row)
    suffix = output.suffix.lower() if output else ""
    form = form or {".csv": "csv", ".jsonl": "jsonl"}.get(suffix) or ("csv" if by or type(study) is Tables else None)
    if isinstance(study, dict) and study.keys().isdisjoint(("items", "defaults")):
        study.pop("operation", None)
        if not (form or dry_run):
            return Output(output, plot=plot).write_document(scorer.answer(OPERATIONS[batching.operation], study))
        study = {
            "operation": batching.operation,
            "defaults": _ALONE.get(batching.operation, {}),
            "items": [study | {"id": files[0].stem}],
        }
    if dry_run:
        Output(None).write_document(report := scorer.dry_run(study))
        report_reading(report["reading"])
        if report["invalid"]:
            raise click.ClickException(f"{report['invalid']:,} of {report['checked']:,} items are invalid.")
    elif complaint := scorer.score(study, Output(output, form or "jsonl", row, plot)):
        raise click.ClickException(complaint)


def _study(
    files: tuple[Path, ...], request: str | None, timelines: Path | None, table: str | None, layout: dict[str, Any]
) -> Tables | Any:
    """Tables, unless this is one file of JSON with no option for them."""
    if not (request or timelines or table or layout or files[0].suffix.lower() in _TABLE_SUFFIXES):
        if len(files) > 1:
            raise click.UsageError("A request or a batch is scored one file at a time. For tables, give --end.")
        return read_json(files[0])
    given = _document(table) if table else {}
    return Tables(
        _document(request) if request else {}, given | layout if type(given) is dict else given, files, timelines
    )


def _with(study: Tables | Any, **options: str | None) -> Tables | Any:
    """The options that were given, laid over the JSON. What is not an object is left for its schema to refuse."""
    if isinstance(study, Tables):
        return replace(study, request=_with(study.request, **options))
    return study | {name: value for name, value in options.items() if value} if type(study) is dict else study


def _batching(study: Tables | Any, by: str | None) -> tuple[Batching, str]:
    """With the kind of row to write, which is checked before the work and not after it."""
    given = study.request if isinstance(study, Tables) else study
    try:
        batching = batching_of(
            lone(given.get("operation", USUAL_OPERATION)) if type(given) is dict else USUAL_OPERATION
        )
        return batching, batching.kind_of_row(by)
    except ValidationError as error:
        raise click.UsageError(faults(error)[0][1]) from None


def _layout(columns: dict[str, Any]) -> dict[str, Any]:
    """The fields of `table` that the plain options give."""
    layout = {name: value for name, value in columns.items() if value}
    layout |= {name: list(value) for name, value in layout.items() if type(value) is tuple}
    layout |= {"pool_by": [layout["pool_by"]]} if "pool_by" in layout else {}
    if layout.get("kind") == "none":
        layout["kind"] = None
    if layout.get("timeline") == ["none"]:
        layout["timeline"] = "$file"
    for bound in layout.keys() & {"start", "end"}:
        try:
            layout[bound] = float(layout[bound])
        except ValueError:
            layout[bound] = {"first": "$first", "last": "$last"}.get(layout[bound], layout[bound])
    return layout


def _document(option: str) -> Any:
    if option.lstrip().startswith("{"):
        return parse_json(option.encode(errors="surrogateescape"), "The option")
    return read_json(_FILE(option))
